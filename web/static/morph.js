// Makes a part of the page match a newer rendering of it, and keeps what the person has done to it:
// focus, selection, scrolling, open folds and typed text.

/**
 * @param {Element} current
 * @param {Element} next
 * @param {boolean} takeValues whether the newer rendering knows what the controls should hold, as the answer to a post does
 */
export function morph(current, next, takeValues) {
  copyAttributes(current, next);
  if (isTextControl(current) && isTextControl(next)) {
    if (takeValues) copyValue(current, next);
    return;
  }
  const chooser = takeValues ? next : current;
  const chosen = chooser instanceof HTMLSelectElement ? chooser.value : "";
  morphChildren(current, next, takeValues);
  if (current instanceof HTMLSelectElement && current.value !== chosen) current.value = chosen;
}

/** @param {Node} node @returns {node is HTMLInputElement | HTMLTextAreaElement} */
function isTextControl(node) {
  return node instanceof HTMLInputElement || node instanceof HTMLTextAreaElement;
}

/** @param {Element} current @param {Element} next */
function copyAttributes(current, next) {
  // Whether a fold is open is the person's choice, unless the service insists because of a message inside.
  const theirs = (/** @type {string} */ name) => name !== "open" || next.hasAttribute("data-insist");
  for (const name of current.getAttributeNames()) {
    if (!next.hasAttribute(name) && theirs(name)) current.removeAttribute(name);
  }
  for (const name of next.getAttributeNames()) {
    const value = next.getAttribute(name) ?? "";
    if (current.getAttribute(name) !== value && theirs(name)) current.setAttribute(name, value);
  }
}

/** @param {HTMLInputElement | HTMLTextAreaElement} current @param {HTMLInputElement | HTMLTextAreaElement} next */
function copyValue(current, next) {
  if (current instanceof HTMLInputElement && next instanceof HTMLInputElement && current.type === "checkbox") {
    current.checked = next.checked;
  } else if (!current.hasAttribute("data-secret") && current.value !== next.value) {
    current.value = next.value; // a secret never comes back, so the browser's copy is the only one
  }
}

/** @param {Node} node */
function idOf(node) {
  return node instanceof Element ? node.getAttribute("id") : null;
}

/** @param {Node} a @param {Node} b */
function alike(a, b) {
  // A text box that was given several lines is still the same field.
  return idOf(a) === idOf(b) && (a.nodeName === b.nodeName || (idOf(a) !== null && a instanceof HTMLTextAreaElement && isTextControl(b)));
}

/** @param {Element} current @param {Element} next @param {boolean} takeValues */
function morphChildren(current, next, takeValues) {
  const unmatched = [...current.childNodes];
  const wanted = [...next.childNodes].map((node) => {
    const found = unmatched.findIndex((old) => alike(old, node));
    if (found < 0) return node;
    const [old] = unmatched.splice(found, 1);
    if (old instanceof Element && node instanceof Element) morph(old, node, takeValues);
    else if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
    return old;
  });
  unmatched.forEach((node) => node.remove());
  // Moving an element would take the focus from it, so whatever is in its way moves instead.
  wanted.forEach((node, i) => {
    while (node.contains(document.activeElement) && current.childNodes[i] !== node) current.append(current.childNodes[i]);
    if (current.childNodes[i] !== node) current.insertBefore(node, current.childNodes[i] ?? null);
  });
}
