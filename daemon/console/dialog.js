// Modal forms and messages.
import { fill, h } from "./dom.js";
import { announce, explain } from "./notices.js";
import { button, callout, note, toolbar } from "./widgets.js";

/** @import { Attributes, Child } from "./dom.js" */
/** @typedef {(name: string) => string} Values gives a field's trimmed value */

/**
 * @param {string} title
 * @param {Attributes} attributes of the input
 */
export function field(title, attributes) {
  return h(
    "label",
    { class: "field" },
    h("span", {}, title),
    h("input", { autocomplete: "off", spellcheck: "false", ...attributes }),
  );
}

/**
 * @param {string} title
 * @param {string} name
 * @param {[value: string, text: string][]} options
 * @param {string} [chosen] Without it, the empty value asks for a choice.
 */
export function choice(title, name, options, chosen) {
  const select = h(
    "select",
    { name, required: chosen === undefined },
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
  return h("label", { class: "field" }, h("span", {}, title), select);
}

/**
 * Free text that the daemon records.
 * @param {string} title
 * @param {string} name
 */
export function remarkField(title, name) {
  return h("div", { class: "whole" }, field(title, { name, maxlength: 1024, spellcheck: "true" }));
}

/**
 * Shows a form until it is cancelled or `submit` succeeds. A failure is shown in it, and what was
 * typed is kept.
 * @param {object} form
 * @param {string} form.title
 * @param {string} form.explanation
 * @param {Child} [form.fields]
 * @param {string} form.verb
 * @param {boolean} [form.grave] whether it takes something away
 * @param {(values: Values) => Promise<string | void>} form.submit gives what to announce, if anything
 * @returns {Promise<void>} settled once the form has closed
 */
export function ask({ title, explanation, fields, verb, grave, submit }) {
  const dialog = h("dialog", { "aria-labelledby": "dialog-title" });
  const problem = h("div", { role: "alert" });
  const confirm = h("button", { class: grave ? "primary grave" : "primary" }, verb);
  const form = h(
    "form",
    {},
    h("h2", { id: "dialog-title" }, title),
    note(explanation),
    fields && h("div", { class: "fields" }, fields),
    problem,
    toolbar(
      button("Cancel", () => dialog.close()),
      confirm,
    ),
  );
  dialog.append(form);

  let sending = false;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (sending) return;
    sending = true;
    const data = new FormData(form);
    try {
      const outcome = await submit((name) => String(data.get(name) ?? "").trim());
      if (outcome) announce(outcome);
      dialog.close();
    } catch (error) {
      fill(problem, callout("bad", h("span", {}, explain(error))));
    }
    sending = false;
  });

  return showModal(dialog);
}

/**
 * Shows something to read.
 * @param {string} title
 * @param {Child} content
 */
export function tell(title, content) {
  const dialog = h("dialog", { "aria-labelledby": "dialog-title", class: "wide" });
  const done = button("Done", () => dialog.close(), { autofocus: true });
  dialog.append(
    h(
      "div",
      { class: "stack" },
      h("header", {}, h("h2", { id: "dialog-title" }, title), done),
      content,
    ),
  );
  void showModal(dialog);
}

/**
 * @param {HTMLDialogElement} dialog
 * @returns {Promise<void>} settled once it has closed
 */
function showModal(dialog) {
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve();
    });
  });
}
