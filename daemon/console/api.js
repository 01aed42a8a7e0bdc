// Calls to the daemon that served the page.
import { token } from "./session.js";

const TIMEOUT_MS = 20_000;

/** @typedef {Record<string, string | number | boolean | undefined>} Query */

export class ApiError extends Error {
  /**
   * @param {string} code one of the API's, or "unreachable"
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * @param {unknown} error
 * @param {string} code
 */
export function hasCode(error, code) {
  return error instanceof ApiError && error.code === code;
}

/**
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
async function call(path, body) {
  const secret = token() ?? "";
  // fetch would throw on such a header, as if the network were down.
  if (!/^[!-~]+$/.test(secret)) throw new ApiError("unauthenticated", "that is not a token");
  const response = await fetch(`v1/${path}`, {
    method: body ? "POST" : "GET",
    headers: {
      Authorization: `Bearer ${secret}`,
      ...(body && { "Content-Type": "application/json" }),
    },
    body: body && JSON.stringify(body),
    cache: "no-store",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => undefined);
  const reply = await response?.json().catch(() => undefined);
  if (response?.ok && reply) return reply;
  if (reply?.error) throw new ApiError(reply.error.code, reply.error.message);
  const cause = response ? `gave an unreadable reply (HTTP ${response.status})` : "does not answer";
  throw new ApiError("unreachable", `the daemon at ${location.host} ${cause}`);
}

/**
 * @param {string} path below /v1/
 * @param {Query} [query]
 */
export function get(path, query = {}) {
  const given = Object.entries(query).flatMap(([name, value]) =>
    value || value === 0 ? [[name, String(value)]] : [],
  );
  return call(given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path);
}

/**
 * @param {string} path below /v1/
 * @param {object} body
 */
export function post(path, body) {
  return call(path, body);
}

/**
 * One page of a list.
 * @template {keyof v1.Lists} Key
 * @param {string} path
 * @param {Key} key
 * @param {Query & {page_size: number}} query
 * @returns {Promise<{items: v1.Lists[Key][], next: string}>}
 */
export async function list(path, key, query) {
  const reply = await get(path, query);
  return { items: reply[key], next: reply.next_page_token };
}

/**
 * @param {{all_sensors?: boolean}} [query]
 * @returns {Promise<v1.DaemonStatus>}
 */
export function getStatus(query) {
  return get("status", query);
}

/**
 * @param {number} id
 * @returns {Promise<v1.Proposal>}
 */
export function getProposal(id) {
  return get(`proposals/${id}`);
}

/**
 * The daemon records the token's name as the author.
 * @param {string} flowId
 * @param {v1.Answer} label
 * @param {v1.Scope} [scope] how far the answer reaches, if beyond the flow
 */
export function submitLabel(flowId, label, scope) {
  return post("labels", { labels: [{ flow_id: flowId, label, scope }] });
}
