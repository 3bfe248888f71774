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

/** An answer that is not a success. After any other error, nobody knows whether the service acted. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status
   * @param {string | null} field the one of a form that is at fault
   */
  constructor(message, status, field) {
    super(message);
    this.status = status;
    this.field = field;
  }
}

/**
 * @typedef {object} Options
 * @property {object} [body]
 * @property {Record<string, string>} [headers]
 * @property {number} [timeout] in milliseconds
 */

/**
 * Calls the service. The error that it throws has a message for the operator.
 * @param {string} method
 * @param {string} path
 * @param {Options} [options]
 * @returns {Promise<Blob>} the answer
 */
export async function send(method, path, { body, headers, timeout = 20_000 } = {}) {
  let response, refusal;
  try {
    response = await fetch(path, {
      method,
      headers: { "Content-Type": "application/json", ...headers },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(timeout),
    });
    if (response.ok) return await response.blob();
    refusal = response.headers.get("Content-Type") === "application/json" ? await response.json() : {};
  } catch {
    throw new Error(method === "GET" ? "The rendezvous host does not answer." : "No answer came, so this may or may not have been done.");
  }
  const reason = refusal.reason ?? refusal.message ?? `The service answered ${response.status}.`;
  throw new Refusal(reason, response.status, response.headers.get("Agentgen-Field"));
}

/**
 * Is send, for an answer that is text.
 * @param {string} method
 * @param {string} path
 * @param {Options} [options]
 */
export async function request(method, path, options) {
  return (await send(method, path, options)).text();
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
