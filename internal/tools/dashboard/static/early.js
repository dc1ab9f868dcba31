// Runs before the first paint.

// A chosen theme never flashes.
document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";

// The second half of a double click can land on the next page, on a control that was never meant.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("a, .button")) event.preventDefault();
}, { capture: true });
