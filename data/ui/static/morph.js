// Brings the page into line with new HTML while keeping its elements, and with them focus, scrolling and typing.

/**
 * The fields whose value is the operator's for now: being typed, being saved, or refused.
 * @type {WeakSet<Element>}
 */
export const held = new WeakSet();

/**
 * Parses one element that the service rendered.
 * @param {string} html
 */
export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return /** @type {HTMLElement} */ (template.content.firstElementChild);
}

/**
 * Makes current look like wanted, whose nodes it may take.
 * @param {Element} current
 * @param {Element} wanted
 */
export function morph(current, wanted) {
  const valueChanged = current.getAttribute("value") !== wanted.getAttribute("value");
  copyAttributes(current, wanted);
  morphChildren(current, wanted);
  if (!held.has(current) && (valueChanged || current instanceof HTMLSelectElement)) revert(current);
}

/**
 * Shows in a field the value that the service last sent.
 * @param {Element} field
 */
export function revert(field) {
  if (field instanceof HTMLInputElement && field.value !== field.defaultValue) field.value = field.defaultValue;
  if (field instanceof HTMLSelectElement && field.value !== field.dataset.value) field.value = field.dataset.value ?? "";
}

/** The attributes that the browser or a script sets, and the service knows nothing of. */
const localAttributes = new Set(["open", "hidden", "aria-invalid", "aria-describedby", "tabindex"]);

/**
 * @param {Element} current
 * @param {Element} wanted
 */
function copyAttributes(current, wanted) {
  for (const name of current.getAttributeNames()) {
    if (!wanted.hasAttribute(name) && !localAttributes.has(name)) current.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
}

/** @param {Node} node */
function keyOf(node) {
  return node instanceof Element ? `${node.nodeName}#${node.id}` : node.nodeName;
}

/**
 * Pairs children by tag and ID. Those that stay are never moved, since moving an element takes its focus away.
 * @param {Element} current
 * @param {Element} wanted
 */
function morphChildren(current, wanted) {
  let next = current.firstChild;
  for (const child of [...wanted.childNodes]) {
    // Text pairs only with the very next node, or it would take the place of text beyond an element that stays.
    let match = next;
    while (match && keyOf(match) !== keyOf(child)) match = child instanceof Element ? match.nextSibling : null;
    if (!match) {
      current.insertBefore(child, next);
      continue;
    }
    removeUntil(next, match);
    next = match.nextSibling;
    if (match instanceof Element && child instanceof Element) morph(match, child);
    else if (match.nodeValue !== child.nodeValue) match.nodeValue = child.nodeValue;
  }
  removeUntil(next, null);
}

/**
 * @param {ChildNode | null} node
 * @param {ChildNode | null} end
 */
function removeUntil(node, end) {
  while (node && node !== end) {
    const following = node.nextSibling;
    node.remove();
    node = following;
  }
}
