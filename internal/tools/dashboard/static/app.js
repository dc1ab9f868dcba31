// @ts-check
// Starts what a page needs, and handles its forms. All HTML comes from the server's templates, which escape it.

import { follow, restoreFocus } from "./follow.js";
import "./keys.js";
import "./live.js";

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (!(form instanceof HTMLFormElement && form.method === "post" && submitter)) return;
  // Unlike `disabled`, these leave the button its focus.
  if (submitter.ariaDisabled === "true" || form.hasAttribute("data-sent")) return event.preventDefault();
  form.toggleAttribute("data-sent");
  if (!form.hasAttribute("data-follow-post")) return;
  event.preventDefault();
  follow(submitter.getAttribute("formaction") ?? form.action, "POST");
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

// Going back must not bring up a job or a question as it was before an action.
addEventListener("pageshow", (event) => event.persisted && location.reload());

const address = new URL(location.href);
if (address.searchParams.has("notice")) {
  address.searchParams.delete("notice");
  history.replaceState(null, "", address);
}
if (document.querySelector("[data-follow]")) follow(location.href, "GET");
else restoreFocus();
