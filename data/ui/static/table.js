// Which rows the host table shows, and in what order.

import { byID, setText } from "./common.js";
import { focusWithin, keepFocus } from "./focus.js";

/** @type {HTMLInputElement} */
const filter = byID("filter");
/** @type {HTMLInputElement} */
const attention = byID("attention");
const body = byID("rows");

/** A longer table is slow to lay out after each update, and buries the events and downloads. */
let rowLimit = 100;
/** The rows in the service's order. */
let rows = [...body.querySelectorAll("tr")];

/** @param {HTMLElement} row */
function urgency(row) {
  return Number(row.dataset.attention ?? 0);
}

/**
 * A MAC is found however its digits are grouped: switches and BMCs print it with dots, hyphens or nothing.
 * @param {HTMLElement} row
 * @param {string} text
 */
function holds(row, text) {
  const isAddress = /^\d{0,3}(\.\d{0,3})+$/.test(text);
  const digits = isAddress ? "" : text.replace(/[\s:.-]/g, "");
  return row.dataset.search?.includes(text) || (digits.length >= 4 && row.dataset.macs?.includes(digits));
}

/** @param {HTMLElement[]} wanted */
function arrange(wanted) {
  const kept = new Set(/** @type {Element[]} */ (wanted));
  for (const row of [...body.children]) {
    if (!kept.has(row)) row.remove();
  }
  let next = body.firstElementChild;
  for (const row of wanted) {
    if (row === next) next = row.nextElementSibling;
    else body.insertBefore(row, next);
  }
}

/**
 * Hides the rows that the filters leave out, but never the one that is being edited. The limit cuts off the least
 * urgent ones.
 * @param {string[]} [order] the IDs of all rows, if they have changed
 */
export function layOut(order) {
  if (order) rows = order.map((id) => /** @type {HTMLTableRowElement} */ (byID(id)));
  const text = filter.value.trim().toLowerCase();
  const urgentFirst = [...rows].sort((a, b) => urgency(b) - urgency(a));
  keepFocus(() => arrange(attention.checked ? urgentFirst : rows));
  const matches = urgentFirst.filter((row) => holds(row, text) && (!attention.checked || urgency(row) > 0));
  const shown = new Set(matches.slice(0, rowLimit));
  for (const row of rows) {
    const hidden = !shown.has(row) && !row.contains(document.activeElement);
    if (row.hidden !== hidden) row.hidden = hidden;
  }
  byID("no-rows").hidden = rows.some((row) => !row.hidden);
  setText(byID("no-rows"), rows.length ? "No host matches." : "No host has reported yet.");
  byID("more-rows").hidden = matches.length <= rowLimit;
  setText(byID("show-all"), `Show all ${matches.length} hosts`);
}

/** Lifts the limit, and takes the focus from the button to the first row that it adds. */
export function showAll() {
  const hidden = [...body.querySelectorAll("tr")].filter((row) => row.hidden);
  rowLimit = Infinity;
  layOut();
  const first = hidden.find((row) => !row.hidden);
  if (first) goTo(first);
}

/** @param {HTMLElement} row */
function goTo(row) {
  row.hidden = false;
  row.scrollIntoView({ block: "center" });
  if (focusWithin(row)) return;
  // A missing host's row has no control. Its heading takes the focus.
  const heading = /** @type {HTMLElement} */ (row.firstElementChild);
  heading.tabIndex = -1;
  heading.focus();
}

/**
 * Goes to the row that a link names, whatever the filters are.
 * @param {Element} link
 */
export function locate(link) {
  const row = document.getElementById(decodeURIComponent(link.getAttribute("href") ?? "").slice(1));
  link.closest("dialog")?.close();
  if (row) goTo(row);
}

export function enableFilters() {
  filter.addEventListener("input", () => layOut());
  attention.addEventListener("change", () => layOut());
  layOut();
}
