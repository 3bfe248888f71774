// The main page.

import { byID, messageOf, takeToken } from "./common.js";
import { confirmCancel, openCancel, openDetail, openHistory, updateDialogs } from "./dialogs.js";
import { enableEditing, hostOf, patchHost, settleEdits } from "./edit.js";
import { include } from "./include.js";
import { follow } from "./live.js";
import { decide, install, openReview, updateReview } from "./review.js";
import { download, signOut } from "./session.js";
import { openSettings } from "./settings.js";
import { enableFilters, layOut, locate, showAll } from "./table.js";
import { toast } from "./toast.js";

/**
 * What a click does, by the element's data-action.
 * @type {Record<string, (element: Element) => unknown>}
 */
const actions = {
  detail: (element) => openDetail(hostOf(element)),
  include,
  exclude: (element) => patchHost(element, { included: false }),
  settings: openSettings,
  review: openReview,
  clear: (element) => decide(element, true),
  keep: (element) => decide(element, false),
  install,
  cancel: openCancel,
  "confirm-cancel": confirmCancel,
  history: openHistory,
  close: (element) => element.closest("dialog")?.close(),
  download,
  logs: () => download(byID("logs")),
  locate,
  "show-all": showAll,
  "sign-out": signOut,
};

document.addEventListener("click", async (event) => {
  const { target } = event;
  if (target instanceof HTMLDialogElement && target.matches(".drawer")) return target.close();
  const element = target instanceof Element && target.closest("[data-action]");
  if (!element) return;
  if (element instanceof HTMLAnchorElement) event.preventDefault();
  try {
    await actions[element.getAttribute("data-action") ?? ""](element);
  } catch (error) {
    toast(messageOf(error), "bad");
  }
});
addEventListener("hashchange", takeToken);

takeToken();
enableEditing();
enableFilters();
follow((update) => {
  layOut(update.order);
  updateDialogs(update);
  updateReview(update);
}, settleEdits);
