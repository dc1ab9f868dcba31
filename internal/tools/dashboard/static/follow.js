// @ts-check
// Shows a long answer as it grows.

import { parse, update } from "./update.js";

let following = new AbortController();
addEventListener("pagehide", () => following.abort());

/**
 * Each line of the answer is the HTML of the result so far, as JSON.
 * @param {string} url
 * @param {"GET" | "POST"} method
 */
export async function follow(url, method) {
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
      if (newest) update(result, parse("<body>" + JSON.parse(newest)).body);
    }
  } catch {
    const cutShort = /** @type {HTMLTemplateElement} */ (document.getElementById(`cut-short-${method}`));
    if (!signal.aborted) result.replaceChildren(cutShort.content.cloneNode(true));
  }
  if (signal.aborted) return;
  result.removeAttribute("aria-busy");
  restoreFocus();
}

/** Puts the keyboard back where it was before an action, unless it is in use elsewhere. */
export function restoreFocus() {
  const id = /** @type {HTMLElement | null} */ (document.querySelector("[data-focus]"))?.dataset.focus;
  if (!id || !document.activeElement?.matches("body, main")) return;
  (document.getElementById(id) ?? /** @type {HTMLElement[]} */ ([...document.querySelectorAll("a.row")]).at(-1))?.focus();
}
