// The form for a host's network, and the one for the settings of all hosts.

import { byID, messageOf, Refusal, request, setText } from "./common.js";
import { hostOf } from "./edit.js";
import { parse } from "./morph.js";

/** @type {HTMLDialogElement} */
const dialog = byID("network");

/**
 * Opens the form of the host that an element is about, or else that of all hosts.
 * @param {Element} element
 */
export async function openSettings(element) {
  const host = hostOf(element);
  dialog.firstElementChild?.replaceWith(parse(await request("GET", host ? `/ui/hosts/${host}/network` : "/ui/settings")));
  dialog.showModal();
}

dialog.addEventListener("submit", async (event) => {
  event.preventDefault();
  /** @type {NodeListOf<HTMLInputElement | HTMLSelectElement>} */
  const fields = dialog.querySelectorAll("[data-was]");
  // Only what was changed is sent: a proxy's login is not on the page, and others may have edited the rest.
  const changed = [...fields].filter((field) => field.value.trim() !== field.dataset.was);
  if (changed.length === 0) return dialog.close();
  const values = Object.fromEntries(changed.map((field) => [field.name, field.value]));
  try {
    await request("PATCH", "/api/agentgen/v1/settings", { body: { host: hostOf(changed[0]), values } });
    for (const open of document.querySelectorAll("dialog")) open.close();
    byID("settings-title").focus();
  } catch (error) {
    setText(byID("network-fault"), messageOf(error));
    for (const field of fields) {
      const faulty = error instanceof Refusal && error.field === field.name;
      field.ariaInvalid = faulty ? "true" : null;
      if (faulty) field.focus();
    }
  }
});
