// @ts-check
// Keeps pages up to date. All HTML comes from the server's templates, which escape it.

const POLL_MS = 1000;

/** @param {boolean} offline */
function showOffline(offline) {
  document.getElementById("offline")?.toggleAttribute("hidden", !offline);
}

/**
 * Changes only what differs, so that focus, hover and a click under way survive an update.
 * @param {Element} target
 * @param {Element} model
 */
function update(target, model) {
  const wanted = [...model.childNodes];
  for (const extra of [...target.childNodes].slice(wanted.length)) extra.remove();
  wanted.forEach((next, i) => {
    const node = target.childNodes[i];
    if (!node) return target.append(next);
    if (node.isEqualNode(next)) return;
    // A link or form that now leads elsewhere must not inherit a click that was meant for the old one.
    const alike = node instanceof Element && next instanceof Element && node.tagName === next.tagName &&
      ["href", "action"].every((name) => node.getAttribute(name) === next.getAttribute(name));
    if (!alike) return node.replaceWith(next);
    for (const name of node.getAttributeNames()) if (!next.hasAttribute(name)) node.removeAttribute(name);
    for (const { name, value } of next.attributes) node.setAttribute(name, value);
    update(node, next);
  });
}

async function poll() {
  if (!document.hidden) {
    try {
      const response = await fetch(location.href);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      // An error page replaces this one, and so does the real page once the error has passed.
      if (response.ok !== Boolean(document.querySelector("[data-poll]"))) return location.reload();
      for (const region of document.querySelectorAll("[data-live]")) {
        const model = page.getElementById(region.id);
        if (model) update(region, model);
      }
      document.dispatchEvent(new Event("drover:update"));
      showOffline(false);
    } catch {
      showOffline(true);
    }
  }
  setTimeout(poll, POLL_MS);
}

let following = new AbortController();

/**
 * Shows a long answer as it grows. Each line is the HTML of the result so far, as JSON.
 * @param {string} url
 * @param {string} method
 */
async function follow(url, method) {
  following.abort();
  const { signal } = (following = new AbortController());
  const result = /** @type {Element} */ (document.getElementById("result"));
  result.setAttribute("aria-busy", "true");
  try {
    const response = await fetch(url, { method, signal, headers: { Accept: "application/x-ndjson" } });
    const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
    let partial = "";
    for (let chunk = await reader.read(); !chunk.done && !signal.aborted; chunk = await reader.read()) {
      const lines = (partial + chunk.value).split("\n");
      partial = lines.pop() ?? "";
      const newest = lines.pop();
      if (newest) update(result, new DOMParser().parseFromString("<body>" + JSON.parse(newest), "text/html").body);
    }
  } catch {
    if (!signal.aborted) showOffline(true);
  }
  if (!signal.aborted) result.removeAttribute("aria-busy");
}

/** @param {number} step */
function focusRow(step) {
  const rows = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("a.row")]);
  const current = rows.findIndex((row) => row.closest("tr")?.contains(document.activeElement));
  rows[Math.max(0, Math.min(rows.length - 1, current + step))]?.focus();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target instanceof HTMLInputElement) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (event.key === "j" || event.key === "k") return focusRow(event.key === "j" ? 1 : -1);
  const target = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (!(target instanceof HTMLElement)) return;
  event.preventDefault();
  if (target instanceof HTMLInputElement) target.focus();
  else target.click();
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement && form.hasAttribute("data-follow-post"))) return;
  event.preventDefault();
  event.submitter?.setAttribute("disabled", "");
  follow(form.action, "POST");
});

document.getElementById("theme")?.addEventListener("click", () => {
  const root = document.documentElement.style;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const chosen = (root.colorScheme || system) === "dark" ? "light" : "dark";
  // Choosing the system's own theme goes back to following it.
  root.colorScheme = chosen === system ? "" : chosen;
  localStorage.setItem("theme", root.colorScheme);
  document.dispatchEvent(new Event("drover:update"));
});

addEventListener("pagehide", () => following.abort());
if (document.querySelector("[data-follow]")) follow(location.href, "GET");
if (document.querySelector("[data-poll], [data-poll-error]")) setTimeout(poll, POLL_MS);
