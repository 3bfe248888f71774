// The main page.

import { byID, messageOf, request, sessionPath, setText, takeToken } from "./common.js";
import { install, openDetail, openReview, updateDialogs } from "./dialogs.js";
import { enableEditing, hostOf, patchHost, toast } from "./edit.js";
import { follow } from "./live.js";

/** @type {HTMLDialogElement} */
const cancelDialog = byID("cancel");
/** @type {HTMLInputElement} */
const filter = byID("filter");
/** @type {HTMLInputElement} */
const attention = byID("attention");

/** A longer table is slow to lay out after each update, and buries the events and downloads. */
let rowLimit = 100;

/**
 * What a click does, by the element's data-action.
 * @type {Record<string, (element: Element) => unknown>}
 */
const actions = {
  detail: (element) => openDetail(hostOf(element)),
  include: (element) => patchHost(element, { included: true }),
  exclude: (element) => patchHost(element, { included: false }),
  review: openReview,
  install,
  cancel: () => cancelDialog.showModal(),
  close: (element) => element.closest("dialog")?.close(),
  logs: () => toast("Collecting the hosts' journals. The download starts when they are in."),
  "show-all": () => {
    rowLimit = Infinity;
    applyFilters();
  },
  "confirm-cancel": () => {
    cancelDialog.close();
    return request("POST", `${document.body.dataset.clusterPath}/actions/cancel?exclude-hosts=true`);
  },
  "sign-out": async () => {
    await request("DELETE", sessionPath);
    location.reload();
  },
};

/** Hides the rows that the filters leave out, but never the one that is being edited. */
function applyFilters() {
  const text = filter.value.trim().toLowerCase();
  const rows = [...byID("rows").querySelectorAll("tr")];
  const matches = rows.filter((row) => row.dataset.search?.includes(text) && (!attention.checked || "attention" in row.dataset));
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

document.addEventListener("click", async ({ target }) => {
  if (target === byID("detail")) return actions.close(byID("detail"));
  const element = target instanceof Element && target.closest("[data-action]");
  try {
    if (element) await actions[element.getAttribute("data-action") ?? ""](element);
  } catch (error) {
    toast(messageOf(error), "bad");
  }
});
filter.addEventListener("input", applyFilters);
attention.addEventListener("change", applyFilters);
addEventListener("hashchange", takeToken);

takeToken();
enableEditing();
applyFilters();
follow((update) => {
  applyFilters();
  updateDialogs(update);
});
