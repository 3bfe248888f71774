// Editing in place: a field is saved when it changes, and Escape takes back what was typed.

import { byID, messageOf, Refusal, request } from "./common.js";
import { held, revert } from "./morph.js";
import { toast } from "./toast.js";

/** @typedef {HTMLInputElement | HTMLSelectElement} Field */

/** @type {Promise<unknown>} */
let queue = Promise.resolve();

/**
 * A change that the service has not confirmed.
 * @typedef {object} Edit
 * @property {string} value
 * @property {string} before the service's value when it was sent
 * @property {HTMLElement} note says beside the field how it stands
 * @property {boolean} refused
 * @property {number} [unansweredAt] when the page gave up on the answer
 */

/** @type {Map<Field, Edit>} */
const edits = new Map();
let notesMade = 0;

/** How far the service's updates may lag behind a change, in milliseconds. */
const updateLag = 1000;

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

/** @param {Field} field */
function servedValue(field) {
  return field instanceof HTMLInputElement ? field.defaultValue : (field.dataset.value ?? "");
}

/** @param {string} value */
function wordsOf(value) {
  return value.split(/[\s,]+/).filter(Boolean);
}

/** @param {Field[]} fields */
function patchVIPs(fields) {
  const lists = fields.map((field) => [field.dataset.field, wordsOf(field.value).map((ip) => ({ ip }))]);
  return patch(document.body.dataset.clusterPath ?? "", Object.fromEntries(lists));
}

/**
 * Saves a VIP. Some changes, such as a swap, are valid only as a pair, so a refused one in the other field is tried
 * with it first.
 * @param {Field} field
 */
async function saveVIP(field) {
  /** @type {Field} */
  const other = byID(field.id === "api-vips" ? "ingress-vips" : "api-vips");
  if (edits.get(other)?.refused) {
    try {
      await patchVIPs([field, other]);
      return release(other);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
  }
  await patchVIPs([field]);
}

/** @param {Field} field */
function release(field) {
  held.delete(field);
  edits.get(field)?.note.remove();
  edits.delete(field);
  field.ariaInvalid = null;
  field.removeAttribute("aria-describedby");
}

/**
 * Starts on a change, in place of any earlier one in its field.
 * @param {Field} field
 */
function begin(field) {
  release(field);
  held.add(field);
  const note = Object.assign(document.createElement("span"), { id: `note-${++notesMade}`, className: "field-note" });
  /** @type {Edit} */
  const edit = { value: field.value, before: servedValue(field), note, refused: false };
  edits.set(field, edit);
  field.after(note);
  field.setAttribute("aria-describedby", note.id);
  toast("Saving…", "busy");
  return edit;
}

/**
 * @param {Field} field
 * @param {Edit} edit
 */
function accept(field, edit) {
  release(field);
  if (field.value !== edit.value) held.add(field); // The typing has gone on.
  else if (field.value === "") revert(field);
  const refused = [...edits.values()].filter((other) => other.refused).length;
  toast(refused ? `Saved, but ${refused === 1 ? "an earlier change is" : `${refused} earlier changes are`} not.` : "Saved.");
}

/**
 * @param {Field} field
 * @param {Edit} edit
 * @param {string} reason
 */
function refuse(field, edit, reason) {
  Object.assign(edit, { refused: true, unansweredAt: undefined });
  edit.note.className = "field-note error";
  edit.note.textContent = `Not saved. ${reason}`;
  toast(edit.note.textContent, "bad");
  if (field instanceof HTMLInputElement) {
    field.ariaInvalid = "true";
  } else {
    held.delete(field);
    revert(field);
  }
}

/** @param {Field} field */
async function save(field) {
  const edit = begin(field);
  try {
    await (hostOf(field) ? patchHost(field, { [field.dataset.field ?? ""]: edit.value.trim() }) : saveVIP(field));
    if (edits.get(field) === edit) accept(field, edit);
  } catch (error) {
    if (edits.get(field) !== edit) return;
    if (error instanceof Refusal) return refuse(field, edit, messageOf(error));
    edit.unansweredAt = performance.now();
    edit.note.textContent = "No answer came, so this may or may not be saved. The page will tell once it is connected.";
    toast(edit.note.textContent);
  }
}

/**
 * Holds each open change against what the service says, which also tells what became of one whose answer was lost.
 * @param {number} askedAt when the page asked for what it shows
 */
export function settleEdits(askedAt) {
  for (const [field, edit] of edits) {
    const served = servedValue(field);
    const same = String(wordsOf(served)).toLowerCase() === String(wordsOf(edit.value)).toLowerCase();
    // An emptied field goes back to a default that only the service knows.
    const arrived = !edit.refused && served !== edit.before && (same || edit.value === "");
    const overdue = askedAt > (edit.unansweredAt ?? Infinity) + updateLag;
    if (arrived || ((edit.refused || overdue) && served === edit.value)) accept(field, edit);
    else if (overdue) refuse(field, edit, "It did not reach the rendezvous host. Try again.");
    // A field goes when edits are locked. A change that is still on its way gets its answer all the same.
    if (!field.isConnected && edit.refused) release(field);
    if (edits.has(field) && field.isConnected && !edit.note.isConnected) field.after(edit.note);
  }
}

/** @param {Field} field */
function discard(field) {
  if (edits.has(field)) toast("");
  release(field);
  revert(field);
}

/**
 * @template {"input" | "change" | "keydown" | "keypress" | "focusout"} K
 * @param {K} type
 * @param {(field: Field, event: DocumentEventMap[K]) => void} handle
 */
function onField(type, handle) {
  document.addEventListener(type, (event) => {
    const field = event.target;
    if ((field instanceof HTMLInputElement || field instanceof HTMLSelectElement) && field.dataset.field) handle(field, event);
  });
}

/** Is set while a key is being handled. On a closed list, each arrow or letter changes the value at once. */
let stepping = false;

/**
 * The lists that the keyboard has moved through. They are saved on Enter or when the focus leaves.
 * @type {WeakSet<Field>}
 */
const browsed = new WeakSet();

/** @param {Field} field */
function finishBrowsing(field) {
  if (!browsed.delete(field)) return;
  if (field.value === servedValue(field)) release(field);
  else save(field);
}

/**
 * @param {Field} field
 * @param {KeyboardEvent} event
 */
function browse(field, event) {
  if (!(field instanceof HTMLSelectElement)) return;
  if (event.key === "Escape") browsed.delete(field);
  if (event.type === "keypress" && event.key === "Enter" && browsed.has(field)) {
    event.preventDefault();
    finishBrowsing(field);
  }
  stepping = true;
  setTimeout(() => (stepping = false));
}

/** @param {Field} field */
function change(field) {
  browsed.delete(field);
  if (!stepping || !(field instanceof HTMLSelectElement)) return save(field);
  browsed.add(field);
  toast("Enter saves this choice, and Escape takes it back.");
}

export function enableEditing() {
  onField("keydown", browse);
  onField("keypress", browse);
  onField("focusout", finishBrowsing);
  onField("input", (field) => held.add(field));
  onField("change", change);
  onField("focusout", (field) => {
    if (field instanceof HTMLInputElement && field.value === field.defaultValue && edits.get(field)?.refused !== false) release(field);
  });
  onField("keydown", (field, event) => {
    if (event.key === "Escape") discard(field);
    // A browser reports no change for a value that it has reported before.
    else if (event.key === "Enter" && field.ariaInvalid) save(field);
  });
}
