// Keeps the keyboard's place on a page that changes under it.

/**
 * Focuses the first thing in an element that can take the focus, and reports whether there was one.
 * @param {Element} element
 * @param {FocusOptions} [options]
 */
export function focusWithin(element, options) {
  for (const candidate of element.querySelectorAll("a[href], button, input, select, summary, [tabindex]")) {
    if (candidate instanceof HTMLElement) candidate.focus(options);
    if (candidate === document.activeElement) return true;
  }
  return false;
}

/**
 * Makes a change. If that removes or moves what had the focus, the nearest thing that stays gets it.
 * @param {() => void} change
 */
export function keepFocus(change) {
  const focused = document.activeElement;
  const around = [];
  for (let parent = focused?.parentElement; parent && parent !== document.body; parent = parent.parentElement) around.push(parent);
  change();
  if (!(focused instanceof HTMLElement) || focused === document.activeElement) return;
  const options = { preventScroll: true };
  if (focused.isConnected) focused.focus(options);
  else around.some((parent) => focusWithin(parent, options));
}
