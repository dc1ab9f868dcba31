// @ts-check
// Keeps a page's live regions up to date, and hides their figures as soon as it cannot.

import { parse, update } from "./update.js";

const POLL_MS = 1000;
const TIMEOUT_MS = 3000;
const STALE_MS = POLL_MS + TIMEOUT_MS;

const { body } = document;
const banner = /** @type {HTMLElement} */ (document.getElementById("offline"));
const loaded = Date.now();
let updated = loaded;

/** @param {string} cause */
function showTrouble(cause) {
  const since = new Date(updated).toLocaleTimeString("en-GB", { timeStyle: "long" });
  const text = `${cause} Nothing has been updated since ${since}, so the figures are hidden.`;
  if (banner.textContent !== text) banner.textContent = text;
  banner.hidden = false;
  body.classList.add("stale");
}

/** @param {string} url */
async function refresh(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (response.status === 401) return location.reload(); // The session has ended.
  const page = parse(await response.text());
  if (body.hasAttribute("data-recovers")) {
    if (response.ok) return location.reload();
  } else if (!response.ok) {
    return showTrouble([...page.querySelectorAll("#result :is(h2, p)")].map((part) => part.textContent).join(". "));
  }
  for (const region of document.querySelectorAll("[data-live]")) {
    const model = page.getElementById(region.id);
    if (model) update(region, model);
  }
  document.dispatchEvent(new Event("drover:update"));
  updated = Date.now();
  banner.hidden = true;
  body.classList.remove("stale");
}

/** @param {string} url */
async function poll(url) {
  if (!document.hidden) {
    await refresh(url).catch(() => showTrouble("The dashboard has stopped answering. Is it still running?"));
  }
  setTimeout(poll, POLL_MS, url);
}

// A tab that was hidden, or a machine that slept, has old figures before any request has failed.
function showAge() {
  if (Date.now() - updated > STALE_MS) body.classList.add("stale");
  const minutes = Math.floor((Date.now() - loaded) / 60_000);
  const age = document.getElementById("age");
  if (age && minutes) age.textContent = `, ${minutes} min ago`;
}

if (body.dataset.poll) {
  setTimeout(poll, POLL_MS, body.dataset.poll);
  setInterval(showAge, POLL_MS);
  document.addEventListener("visibilitychange", showAge);
}
