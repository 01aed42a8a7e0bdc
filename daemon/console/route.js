// The console's addresses, such as #/incidents/12 and #/incidents?host=10.0.0.5.
import { h } from "./dom.js";

/** @import { Child } from "./dom.js" */
/** @typedef {{name: string, id: string, query: URLSearchParams}} Route */

/** @returns {Route} */
export function currentRoute() {
  const [, name = "", id = "", query] =
    /^#\/([a-z]+)(?:\/([^?]*))?(?:\?(.*))?$/.exec(location.hash) ?? [];
  // Unlike decodeURIComponent, this takes a stray % as it is.
  return {
    name,
    id: new URLSearchParams(`id=${id}`).get("id") ?? "",
    query: new URLSearchParams(query),
  };
}

/**
 * @param {string} name
 * @param {string | number} [id]
 * @param {Record<string, string>} [query] empty values are left out
 */
export function href(name, id = "", query = {}) {
  const given = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  const item = encodeURIComponent(id).replaceAll("%3A", ":");
  return `#/${name}${item && `/${item}`}${given && `?${given}`}`;
}

/** @param {string} address */
export function hostLink(address) {
  return h("a", { class: "mono", href: href("hosts", address) }, address);
}

/**
 * Leads to the console's page about a name or an address, and never to that site.
 * @param {string} peer
 */
export function peerLink(peer) {
  return h("a", { class: "mono", href: href("peers", peer) }, peer);
}

/**
 * For an address that may be at home or not.
 * @param {string} address
 */
export function addressLink(address) {
  return h("a", { class: "mono", href: href("search", address) }, address);
}

/** @param {number} id */
export function incidentLink(id) {
  return h("a", { href: href("incidents", id) }, `Incident ${id}`);
}

/**
 * @param {number} id
 * @param {Child} [text]
 */
export function proposalLink(id, text = `Proposal ${id}`) {
  return h("a", { href: href("proposals", id) }, text);
}
