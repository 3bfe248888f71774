// The host's details, all events, the review that leads to the install, and the question before a cancel.

import { byID, messageOf, request, setText } from "./common.js";
import { saved } from "./edit.js";
import { keepFocus } from "./focus.js";
import { morph, parse } from "./morph.js";

/** @type {HTMLDialogElement} */
const detail = byID("detail");
/** @type {HTMLDialogElement} */
const review = byID("review");
/** @type {HTMLDialogElement} */
const cancel = byID("cancel");
/** @type {HTMLDialogElement} */
const allEvents = byID("history");

/** @type {import("./live.js").Update | undefined} */
let latest;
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

/** Shows the disks as they are now. The list then stands still: what was read is what gets confirmed. */
export async function openReview() {
  await saved();
  review.firstElementChild?.replaceWith(parse(await request("GET", "/ui/review")));
  review.close();
  review.showModal();
  const { revision = "", canInstall } = reviewed();
  judgeReview(revision, canInstall !== undefined);
}

function reviewed() {
  return /** @type {HTMLElement} */ (review.firstElementChild).dataset;
}

/**
 * @param {string} revision
 * @param {boolean} canInstall
 */
function judgeReview(revision, canInstall) {
  const changed = revision !== reviewed().revision;
  /** @type {HTMLButtonElement} */
  const button = byID("install");
  button.disabled = changed || !canInstall;
  byID("review-again").hidden = !changed;
  let note = "";
  if (changed) note = "Something has changed since this list was made.";
  else if (!canInstall) note = "The install cannot start yet.";
  setText(byID("review-note"), note);
}

export async function install() {
  try {
    await request("POST", `${document.body.dataset.clusterPath}/actions/install?exclude-hosts=true`, {
      headers: { "If-Match": `"${reviewed().revision}"` },
    });
    review.close();
    byID("headline").focus();
  } catch (error) {
    setText(byID("review-note"), messageOf(error));
  }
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
  const moved = update.revision !== latest?.revision || update.canInstall !== latest.canInstall;
  latest = update;
  refreshDetail();
  if (cancel.open && update.cancellable !== cancelling) {
    cancel.close();
    byID("headline").focus();
  }
  if (!review.open) return;
  if (!document.getElementById("start")) review.close();
  else if (moved) judgeReview(update.revision, update.canInstall);
}
