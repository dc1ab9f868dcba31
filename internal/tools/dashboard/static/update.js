// @ts-check

/**
 * Changes only what differs, so that focus, hover and a click under way survive an update.
 * @param {Element} target
 * @param {Element} model
 */
export function update(target, model) {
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
    for (const name of node.getAttributeNames()) if (!next.hasAttribute(name) && name !== "data-sent") node.removeAttribute(name);
    for (const { name, value } of next.attributes) node.setAttribute(name, value);
    update(node, next);
  });
}

/** @param {string} html */
export const parse = (html) => new DOMParser().parseFromString(html, "text/html");
