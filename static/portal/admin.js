// A double click sends a form once.
let sent;
document.addEventListener("submit", (event) => (sent === event.target ? event.preventDefault() : (sent = event.target)));
addEventListener("pageshow", () => (sent = null));
