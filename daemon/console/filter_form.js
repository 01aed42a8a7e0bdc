import { h } from "./dom.js";
import { href } from "./route.js";

/** @import { Child } from "./dom.js" */
/** @import { Route } from "./route.js" */

/**
 * The conditions of a list, as the address gives them. One that is absent is empty.
 * @template {string} Name
 * @param {Route} route
 * @param {Name[]} names
 */
export function readFilter({ query }, names) {
  return /** @type {Record<Name, string>} */ (
    Object.fromEntries(names.map((name) => [name, query.get(name) ?? ""]))
  );
}

/**
 * Keeps `filter` and the address up to date with the fields, so that a list can be shared as a link.
 * @param {Route} route
 * @param {Record<string, string>} filter
 * @param {Child} fields
 * @param {() => unknown} changed
 */
export function filterForm(route, filter, fields, changed) {
  const form = h("form", { class: "filters", "aria-label": "Filter" }, fields);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("change", () => {
    for (const [name, value] of new FormData(form)) filter[name] = String(value).trim();
    history.pushState(null, "", href(route.name || "incidents", route.id, filter));
    changed();
  });
  return form;
}
