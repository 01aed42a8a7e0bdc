// The only way in which the console makes elements. A string is always a text node, so nothing
// that the daemon stores can become markup.

/** @typedef {Node | string | false | undefined | Children} Child */
/** @typedef {Child[]} Children */
/**
 * A function is a listener, under its event's name. False and undefined leave an attribute out.
 * @typedef {Record<string, string | number | boolean | undefined | (() => unknown)>} Attributes
 */

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  return child ? [child] : [];
}

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {Children} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  element.append(...flatten(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Children} children
 */
export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Children} children
 */
export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {kit.Spec} spec */
export function chart(spec) {
  return h("driftgate-chart", { "data-spec": JSON.stringify(spec), "aria-hidden": "true" });
}

/** @param {Element} control */
function identity(control) {
  return (
    ["href", "aria-label"].map((name) => control.getAttribute(name)).find(Boolean) ??
    control.textContent
  );
}

/**
 * Replaces the children of `parent`, unless they would look the same: polling then disturbs neither
 * a selection nor a screen reader. Focus moves to the new control of the same name.
 * @param {Element} parent
 * @param {Children} children
 */
export function fill(parent, ...children) {
  const next = /** @type {Element} */ (parent.cloneNode());
  next.append(...flatten(children));
  if (next.isEqualNode(parent)) return;
  const focused = document.activeElement;
  const name = focused && parent.contains(focused) && identity(focused);
  parent.replaceChildren(...next.childNodes);
  if (!name) return;
  const controls = /** @type {NodeListOf<HTMLElement>} */ (
    parent.querySelectorAll("a, button, input")
  );
  [...controls].find((control) => identity(control) === name)?.focus({ preventScroll: true });
}
