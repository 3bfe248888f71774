// The short notice at the foot of the window.

import { byID } from "./common.js";

let timer = 0;

/**
 * Shows a notice. An empty text hides it, and a busy one stays until the next.
 * @param {string} text
 * @param {"bad" | "busy" | ""} [tone]
 */
export function toast(text, tone = "") {
  const element = byID("toast");
  if (!element) return; // Signing out has cleared the page.
  // Only what is inside an open dialog can be seen above it.
  const parent = document.querySelector("dialog[open]") ?? document.body;
  if (element.parentElement !== parent) parent.append(element);
  element.className = tone;
  element.textContent = text;
  clearTimeout(timer);
  if (tone !== "busy") timer = setTimeout(() => (element.textContent = ""), tone ? 12_000 : 3000);
}
