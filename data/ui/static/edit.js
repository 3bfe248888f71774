// Editing in place: a field is saved when it changes, and Escape takes back what was typed.

import { byID, messageOf, request } from "./common.js";
import { held, revert } from "./morph.js";

/** @typedef {HTMLInputElement | HTMLSelectElement} Field */

/** @type {Promise<unknown>} */
let queue = Promise.resolve();
let toastTimer = 0;

/**
 * Shows a short notice. An empty text hides it.
 * @param {string} text
 * @param {"bad" | ""} [tone]
 */
export function toast(text, tone = "") {
  const element = byID("toast");
  // Only what is inside an open dialog can be seen above it.
  const parent = document.querySelector("dialog[open]") ?? document.body;
  if (element.parentElement !== parent) parent.append(element);
  element.className = tone;
  element.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.textContent = ""), tone ? 12_000 : 3000);
}

/** Resolves once the service has answered every change made so far. */
export function saved() {
  return queue;
}

/**
 * Sends changes one at a time, so that the last one made is the one that stands.
 * @param {string} path
 * @param {object} body
 */
function patch(path, body) {
  const answer = queue.then(() => request("PATCH", path, { body }));
  queue = answer.catch(() => {});
  return answer;
}

/**
 * Returns the ID of the host that an element is about.
 * @param {Element} element
 */
export function hostOf(element) {
  return element.closest("[data-host]")?.getAttribute("data-host") ?? "";
}

/**
 * @param {Element} element
 * @param {object} body
 */
export function patchHost(element, body) {
  return patch(`/api/agentgen/v1/hosts/${hostOf(element)}`, body);
}

/** @returns {HTMLInputElement[]} */
function vipFields() {
  return [byID("api-vips"), byID("ingress-vips")];
}

/** Sends both VIP fields together, since the two are only valid as a pair. */
function patchVIPs() {
  const lists = vipFields().map((field) => [field.dataset.field, field.value.split(/[\s,]+/).filter(Boolean).map((ip) => ({ ip }))]);
  return patch(document.body.dataset.clusterPath ?? "", Object.fromEntries(lists));
}

/** @param {Field} field */
function release(field) {
  held.delete(field);
  field.ariaInvalid = null;
}

/** @param {Field} field */
async function save(field) {
  const { value } = field;
  const isVIP = !hostOf(field);
  held.add(field);
  try {
    await (isVIP ? patchVIPs() : patchHost(field, { [field.dataset.field ?? ""]: value.trim() }));
    if (field.value === value) (isVIP ? vipFields() : [field]).forEach(release);
    if (field.value === "") revert(field);
    toast("Saved.");
  } catch (error) {
    toast(`Not saved. ${messageOf(error)}`, "bad");
    if (field instanceof HTMLSelectElement) discard(field);
    else field.ariaInvalid = "true";
  }
}

/** @param {Field} field */
function discard(field) {
  release(field);
  revert(field);
}

/**
 * @template {"input" | "change" | "keydown" | "focusout"} K
 * @param {K} type
 * @param {(field: Field, event: DocumentEventMap[K]) => void} handle
 */
function onField(type, handle) {
  document.addEventListener(type, (event) => {
    const field = event.target;
    if ((field instanceof HTMLInputElement || field instanceof HTMLSelectElement) && field.dataset.field) handle(field, event);
  });
}

export function enableEditing() {
  onField("input", (field) => held.add(field));
  onField("change", save);
  onField("focusout", (field) => {
    if (field instanceof HTMLInputElement && field.value === field.defaultValue) release(field);
  });
  onField("keydown", (field, event) => {
    if (event.key === "Escape") discard(field);
    // A browser reports no change for a value that it has reported before.
    else if (event.key === "Enter" && field.ariaInvalid) save(field);
  });
}
