// A newcomer starts in their browser's time zone, and can change it in their profile.
for (const field of document.querySelectorAll("[data-own-time-zone]")) {
  field.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
}

// The page behind a secret that is shown once is out of date, however its panel is closed.
const secretPanel = document.getElementById("panel");
let afterSecret;
secretPanel.addEventListener("htmx:afterSettle", () => (afterSecret = secretPanel.querySelector("[data-on-close]")?.href));
secretPanel.addEventListener("close", () => afterSecret && location.assign(afterSecret));
