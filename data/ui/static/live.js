// Keeps the page up to date, and says so when it cannot. It asks again and again and holds no connection open,
// because all tabs share the six that a browser allows to one address.

import { byID, Refusal, request, setPill, setText } from "./common.js";
import { keepFocus } from "./focus.js";
import { morph, parse } from "./morph.js";

/**
 * What has changed since the last update.
 * @typedef {object} Update
 * @property {string} frame what the page shows once it has this update
 * @property {string} title
 * @property {string} phase
 * @property {string} revision
 * @property {boolean} canInstall
 * @property {string} [cancellable] the attempt that can be cancelled
 * @property {string[]} [fragments] elements, each to replace the one with its ID
 * @property {string[]} [order] the IDs of all rows, when they have changed
 */

const interval = 500;
const retryDelay = 2000;
/** A cut cable shows only as silence. */
const silenceLimit = 10_000;

let following = true;
let connected = true;

/** Whether the service answered when it was last asked. */
export function isConnected() {
  return connected;
}

export function stopFollowing() {
  following = false;
}

/** @param {Update} update */
function apply(update) {
  const rows = byID("rows");
  for (const fragment of (update.fragments ?? []).map(parse)) {
    const current = document.getElementById(fragment.id);
    if (current) morph(current, fragment);
    else rows.append(fragment);
  }
  document.title = update.title;
  document.body.dataset.phase = update.phase;
  setText(byID("announce"), byID("headline").textContent ?? "");
}

/** Words the loss of the connection, which at the end of an install is no fault. */
function showLoss() {
  const { phase, mode } = document.body.dataset;
  const expected = phase === "handover" || phase === "done";
  let text = "The connection is lost, so this page may be out of date. It keeps trying.";
  if (expected) {
    text = "The rendezvous host no longer answers, as expected when it reboots. This page shows its last word.";
  } else if (phase === "installing" && mode !== "os") {
    text += " If the rendezvous host has rebooted, follow the rest with: agentgen wait-for " + (document.body.dataset.mode === "nodes" ? "nodes" : "install-complete");
  }
  const tone = expected ? "busy" : "warn";
  byID("offline").className = `banner ${tone}`;
  setText(byID("offline"), text);
  setPill(byID("connection"), "Offline", expected ? "idle" : tone);
}

/**
 * @param {string} frame
 * @returns {Promise<Update | undefined>} nothing when the service gives none
 */
async function fetchUpdate(frame) {
  try {
    return JSON.parse(await request("GET", `/ui/update?since=${frame}`, { timeout: silenceLimit }));
  } catch (error) {
    if (error instanceof Refusal && error.status === 401) location.reload();
  }
}

/**
 * Follows the service for as long as the page is open.
 * @param {(update: Update) => void} changed is called after each change to the page
 * @param {(askedAt: number) => void} heard is called after each answer, with the time of the question
 */
export async function follow(changed, heard) {
  for (let frame = ""; following; ) {
    const askedAt = performance.now();
    const update = await fetchUpdate(frame);
    if (!following) return;
    connected = update !== undefined;
    if (update) {
      setText(byID("offline"), "");
      setPill(byID("connection"), "Live", "good");
      if (update.frame !== frame) {
        keepFocus(() => apply(update));
        changed(update);
      }
      frame = update.frame;
      heard(askedAt);
    } else {
      showLoss();
    }
    await new Promise((resolve) => setTimeout(resolve, connected ? interval : retryDelay));
  }
}
