// The sign-in page.

import { byID, probe, Refusal, request, sessionPath, setPill, takeToken } from "./common.js";

/** @type {HTMLInputElement} */
const field = byID("secret");

/** @param {string} secret */
async function signIn(secret) {
  try {
    await request("POST", sessionPath, { body: { secret } });
    location.reload();
  } catch (error) {
    byID("signin-error").textContent = error instanceof Refusal ? error.message : "The rendezvous host does not answer.";
    field.ariaInvalid = "true";
    field.select();
  }
}

function signInByLink() {
  const token = takeToken();
  if (token) signIn(token);
}

// A browser holds the cookie back when a link on another site leads here, but sends it with this request.
async function followPhase() {
  const phase = await probe();
  if (phase?.signedIn) return location.reload();
  setPill(byID("phase"), phase?.label ?? "No connection", phase?.tone ?? "warn");
  setTimeout(followPhase, 3000);
}

byID("signin").addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(field.value);
});
field.addEventListener("input", () => (field.ariaInvalid = null));
addEventListener("hashchange", signInByLink);
signInByLink();
followPhase();
