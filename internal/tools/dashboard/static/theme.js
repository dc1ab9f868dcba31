// Runs before the first paint, so that a chosen theme never flashes.
document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
