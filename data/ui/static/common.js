// What the sign-in page and the main page share.

export const sessionPath = "/api/agentgen/v1/session";

/**
 * Returns an element that the page is known to have.
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @returns {T}
 */
export function byID(id) {
  return /** @type {T} */ (document.getElementById(id));
}

/**
 * Calls the service. The error that it throws has a message for the operator.
 * @param {string} method
 * @param {string} path
 * @param {{body?: object, headers?: Record<string, string>}} [options]
 * @returns {Promise<string>} the answer's text
 */
export async function request(method, path, { body, headers } = {}) {
  let response, text;
  try {
    response = await fetch(path, {
      method,
      headers: { "Content-Type": "application/json", ...headers },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(20_000),
    });
    text = await response.text();
  } catch {
    throw new Error("The rendezvous host does not answer.");
  }
  if (response.ok) return text;
  const refusal = response.headers.get("Content-Type") === "application/json" ? JSON.parse(text) : {};
  throw new Error(refusal.reason ?? refusal.message ?? `The service answered ${response.status}.`);
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Asks for what anyone may know.
 * @returns {Promise<{label: string, tone: string, signedIn: boolean} | null>} null when there is no answer
 */
export function probe() {
  return request("GET", "/ui/phase").then(JSON.parse, () => null);
}

/**
 * @param {HTMLElement} pill
 * @param {string} label
 * @param {string} tone
 */
export function setPill(pill, label, tone) {
  pill.className = `pill ${tone}`;
  setText(pill, label);
}

/**
 * Leaves equal text alone, so that a screen reader does not repeat it.
 * @param {HTMLElement} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Takes the sign-in link's token out of the address bar and the history, and returns it. */
export function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token !== null) history.replaceState(null, "", location.pathname);
  return token;
}
