// The host's details, all events, and the question before a cancel.

import { byID, request } from "./common.js";
import { keepFocus } from "./focus.js";
import { morph, parse } from "./morph.js";

/** @type {HTMLDialogElement} */
const detail = byID("detail");
/** @type {HTMLDialogElement} */
const cancel = byID("cancel");
/** @type {HTMLDialogElement} */
const allEvents = byID("history");

/** The attempt that the cancel dialog asks about. */
let cancelling = "";
let detailPath = "";
let refreshing = false;
let detailStale = false;

/** @param {string} hostID */
export async function openDetail(hostID) {
  detailPath = `/ui/hosts/${hostID}`;
  detail.firstElementChild?.replaceWith(parse(await request("GET", detailPath)));
  detail.showModal();
}

/** Fetches the open host again, with one request at a time. */
async function refreshDetail() {
  detailStale = true;
  if (refreshing) return;
  refreshing = true;
  while (detailStale && detail.open) {
    detailStale = false;
    const path = detailPath;
    const html = await request("GET", path).catch(() => "");
    const sheet = detail.firstElementChild;
    if (html && path === detailPath && sheet) keepFocus(() => morph(sheet, parse(html)));
  }
  refreshing = false;
}

export async function openHistory() {
  allEvents.firstElementChild?.replaceWith(parse(await request("GET", "/ui/events")));
  allEvents.showModal();
}

/** @param {Element} button */
export function openCancel(button) {
  cancelling = button.getAttribute("data-attempt") ?? "";
  cancel.showModal();
}

export function confirmCancel() {
  cancel.close();
  return request("POST", `${document.body.dataset.clusterPath}/actions/cancel?exclude-hosts=true&attempt=${cancelling}`);
}

/** @param {import("./live.js").Update} update */
export function updateDialogs(update) {
  refreshDetail();
  if (cancel.open && update.cancellable !== cancelling) {
    cancel.close();
    byID("headline").focus();
  }
}
