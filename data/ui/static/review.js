// The review that leads to the install.

import { byID, messageOf, request, setText } from "./common.js";
import { patchHost, saved } from "./edit.js";
import { focusWithin } from "./focus.js";
import { parse } from "./morph.js";

/** @type {HTMLDialogElement} */
const review = byID("review");

/** @type {import("./live.js").Update | undefined} */
let latest;
/** Counts the questions about what has changed, so that only the last answer is shown. */
let asked = 0;

function reviewed() {
  return /** @type {HTMLElement} */ (review.firstElementChild).dataset;
}

/** Fetches the review of the present, with what has changed since the open one. */
async function fetchReview() {
  return parse(await request("GET", `/ui/review?since=${review.open ? reviewed().revision : ""}`));
}

/** Shows the disks as they are now. The list then stands still: what was read is what gets confirmed. */
export async function openReview() {
  await saved();
  const sheet = await fetchReview();
  asked++;
  review.firstElementChild?.replaceWith(sheet);
  review.close();
  review.showModal();
  const { revision = "", canInstall } = reviewed();
  judgeReview(revision, canInstall !== undefined);
}

/**
 * Says whether a disk that holds another system is cleared. Nothing is written before the install is confirmed.
 * @param {Element} button
 * @param {boolean} clear
 */
export async function decide(button, clear) {
  const host = button.closest("[data-host]")?.getAttribute("data-host") ?? "";
  const disk = button.closest("[data-disk]")?.getAttribute("data-disk") ?? "";
  await patchHost(button, { clear: { [disk]: clear } });
  await openReview();
  const effect = review.querySelector(`[data-host="${CSS.escape(host)}"] [data-disk="${CSS.escape(disk)}"]`);
  if (effect) focusWithin(effect);
}

/** Marks, in the list that stands still, what has changed since it was made. */
async function markChanges() {
  const question = ++asked;
  const sheet = await fetchReview().catch(() => undefined);
  const changes = sheet?.querySelector("#review-changes");
  if (!changes || question !== asked) return;
  byID("review-changes").replaceWith(changes);
  const hosts = new Set([...changes.querySelectorAll("li")].map((item) => item.dataset.changed));
  for (const row of review.querySelectorAll("tr")) row.classList.toggle("changed", hosts.has(row.dataset.host));
}

/**
 * @param {string} revision
 * @param {boolean} canInstall
 */
function judgeReview(revision, canInstall) {
  const changed = revision !== reviewed().revision;
  /** @type {HTMLButtonElement} */
  const button = byID("install");
  if (changed || !byID("review-again").hidden) markChanges();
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

/** @param {import("./live.js").Update} update */
export function updateReview(update) {
  const moved = update.revision !== latest?.revision || update.canInstall !== latest.canInstall;
  latest = update;
  if (!review.open) return;
  if (!document.getElementById("start")) review.close();
  else if (moved) judgeReview(update.revision, update.canInstall);
}
