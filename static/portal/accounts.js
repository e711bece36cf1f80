// A newcomer starts in their browser's time zone, and can change it in their profile.
for (const field of document.querySelectorAll("[data-own-time-zone]")) {
  field.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
}
