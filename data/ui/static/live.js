// Keeps the page up to date, and says so when it cannot.

import { byID, probe, setPill, setText } from "./common.js";
import { morph, parse } from "./morph.js";

/**
 * What has changed since the last update.
 * @typedef {object} Update
 * @property {string} title
 * @property {string} phase
 * @property {string} revision
 * @property {boolean} canInstall
 * @property {string[]} [fragments] elements, each to replace the one with its ID
 * @property {string[]} [order] the IDs of all rows, when they have changed
 */

/** The service sends something every five seconds. A cut cable shows only as silence. */
const silenceLimit = 15_000;
const retryDelay = 2000;

/** @param {Update} update */
function apply(update) {
  const rows = byID("rows");
  for (const fragment of (update.fragments ?? []).map(parse)) {
    const current = document.getElementById(fragment.id);
    if (current) morph(current, fragment);
    else rows.append(fragment);
  }
  if (update.order) arrange(rows, update.order);
  document.title = update.title;
  document.body.dataset.phase = update.phase;
  setText(byID("announce"), byID("headline").textContent ?? "");
}

/**
 * @param {HTMLElement} rows
 * @param {string[]} order
 */
function arrange(rows, order) {
  const wanted = new Set(order);
  for (const row of [...rows.children]) {
    if (!wanted.has(row.id)) row.remove();
  }
  let next = rows.firstElementChild;
  for (const row of order.map((id) => byID(id))) {
    if (row === next) next = row.nextElementSibling;
    else rows.insertBefore(row, next);
  }
}

/** Words the loss of the connection, which at the end of an install is no fault. */
function showLoss() {
  const { phase, mode } = document.body.dataset;
  const expected = phase === "handover" || phase === "done";
  let text = "The connection is lost, so this page may be out of date. It keeps trying.";
  if (expected) {
    text = "The rendezvous host no longer answers, as expected when it reboots. This page shows its last word.";
  } else if (phase === "installing" && mode !== "os") {
    text += " If the rendezvous host has rebooted, follow the rest with: agentgen wait-for install-complete";
  }
  const tone = expected ? "busy" : "warn";
  byID("offline").className = `banner ${tone}`;
  setText(byID("offline"), text);
  setPill(byID("connection"), "Offline", expected ? "idle" : tone);
}

/**
 * Follows the service for as long as the page is open.
 * @param {(update: Update) => void} updated is called after each change to the page
 */
export function follow(updated) {
  const stream = new EventSource("/ui/stream");
  let watchdog = setTimeout(lost, silenceLimit);

  function alive() {
    clearTimeout(watchdog);
    watchdog = setTimeout(lost, silenceLimit);
    setText(byID("offline"), "");
    setPill(byID("connection"), "Live", "good");
  }

  async function lost() {
    clearTimeout(watchdog);
    stream.close();
    showLoss();
    if ((await probe())?.signedIn === false) location.reload();
    else setTimeout(follow, retryDelay, updated);
  }

  stream.addEventListener("error", lost);
  stream.addEventListener("alive", alive);
  stream.addEventListener("message", (event) => {
    const update = JSON.parse(event.data);
    alive();
    apply(update);
    updated(update);
  });
}
