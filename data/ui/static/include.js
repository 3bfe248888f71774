// Including a host, and asking which listed one it replaces.

import { byID, messageOf, request } from "./common.js";
import { hostOf, patchHost } from "./edit.js";
import { parse } from "./morph.js";
import { toast } from "./toast.js";

/** @type {HTMLDialogElement} */
const dialog = byID("include");

/** @param {Element} element */
export async function include(element) {
  const question = await request("GET", `/ui/hosts/${hostOf(element)}/include`);
  if (!question) return patchHost(element, { included: true });
  dialog.firstElementChild?.replaceWith(parse(question));
  dialog.showModal();
}

dialog.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  try {
    await patchHost(form, { included: true, replaces: new FormData(form).get("replaces") });
    dialog.close();
    // The button that opened the question is about to go.
    if (!document.querySelector("dialog[open]")) document.getElementById(`details-${hostOf(form)}`)?.focus();
  } catch (error) {
    toast(messageOf(error), "bad");
  }
});
