// Downloads and signing out, which both must say when the service cannot be reached.

import { byID, messageOf, Refusal, request, send, sessionPath } from "./common.js";
import { isConnected, stopFollowing } from "./live.js";
import { toast } from "./toast.js";

/** Collecting the journals of hundreds of hosts takes minutes. */
const downloadLimit = 10 * 60_000;

/**
 * Fetches a link's file whole before the browser saves it, so that the page knows how it went.
 * @param {Element} link
 */
export async function download(link) {
  const name = link.getAttribute("download") ?? "";
  try {
    if (!isConnected()) throw new Error("The rendezvous host does not answer.");
    toast(link.getAttribute("data-wait") ?? "", "busy");
    const file = await send("GET", link.getAttribute("href") ?? "", { timeout: downloadLimit });
    const href = URL.createObjectURL(file);
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(URL.revokeObjectURL, 60_000, href);
    toast(`${name} has arrived.`);
  } catch (error) {
    toast(`Not downloaded. ${messageOf(error)}`, "bad");
  }
}

/** Reaches the other tabs, which share the session and may not hear from the service that it has ended. */
const signingOut = new BroadcastChannel("sign-out");
signingOut.addEventListener("message", leave);

export function signOut() {
  signingOut.postMessage(null);
  return leave();
}

/** Clears the screen at once. Only the service can end the session, so the page asks until it has. */
async function leave() {
  signingOut.close();
  stopFollowing();
  document.title = "Signing out · agentgen";
  document.body.replaceChildren(/** @type {HTMLTemplateElement} */ (byID("leaving")).content);
  byID("leaving-title").focus();
  for (;;) {
    try {
      await request("DELETE", sessionPath, { timeout: 5000 });
      break;
    } catch (error) {
      if (error instanceof Refusal && error.status === 401) break;
      byID("leaving-fault").textContent = error instanceof Refusal ? error.message : "The rendezvous host does not answer.";
    }
    await new Promise((resolve) => setTimeout(resolve, 2000));
  }
  location.reload();
}
