// Keyboard shortcuts, and the list of them that ? shows.
import { tell } from "./dialog.js";
import { h } from "./dom.js";
import { words } from "./format.js";
import { button } from "./widgets.js";

/** @typedef {Record<string, [what: string, action: () => unknown]>} Keys by their lower-case names */

/** @param {string} key */
function cap(key) {
  return key === "escape" ? "Esc" : words(key);
}

/**
 * @param {KeyboardEvent} event
 * @param {Keys} keys
 */
export function handleKey(event, keys) {
  // A key that is held down must not decide what nobody has seen.
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (document.querySelector("dialog[open], select:focus, input:not([type=checkbox]):focus"))
    return;
  const action = event.key === "?" ? () => listKeys(keys) : keys[event.key?.toLowerCase()]?.[1];
  if (!action) return;
  event.preventDefault();
  action();
}

/** @param {Keys} keys */
function listKeys(keys) {
  const lines = Object.entries(keys).map(([key, [what]]) =>
    h("li", {}, h("kbd", {}, cap(key)), what),
  );
  tell("Keys on this page", h("ul", { class: "keys" }, lines));
}

/**
 * A button that does what one of `keys` does, and shows that key.
 * @param {Keys} keys
 * @param {string} key
 * @param {string} [look]
 * @param {string} [title] what it means
 */
export function keyButton(keys, key, look, title) {
  const [what, action] = keys[key];
  return button([what, h("kbd", { "aria-hidden": "true" }, cap(key))], action, {
    class: look,
    title,
    "aria-keyshortcuts": words(key),
  });
}
