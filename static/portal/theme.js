// Loaded before the page is drawn, so that a dark page never flashes white.
(() => {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (system.matches ? "dark" : "light");
  const root = document.documentElement;

  function apply() {
    root.dataset.bsTheme = localStorage.getItem("theme") ?? systemTheme();
    document.dispatchEvent(new Event("theme-changed"));
  }

  document.addEventListener("click", (event) => {
    if (!event.target.closest("[data-switch-theme]")) return;
    const wanted = root.dataset.bsTheme === "dark" ? "light" : "dark";
    // Switching back to what the system shows means following the system again.
    if (wanted === systemTheme()) localStorage.removeItem("theme");
    else localStorage.setItem("theme", wanted);
    apply();
  });
  system.addEventListener("change", apply);
  apply();
})();
