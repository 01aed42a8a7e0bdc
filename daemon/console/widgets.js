// The pieces that pages are made of. widgets.css has their looks.
import { h } from "./dom.js";
import { capital, count, words } from "./format.js";

/** @import { Attributes, Child, Children } from "./dom.js" */
/** @typedef {"plain" | "good" | "bad" | "warn" | "busy"} Tone */

/**
 * @param {string} title
 * @param {Child} aside what stands opposite the title
 * @param {Children} body
 */
export function card(title, aside, ...body) {
  return h("section", { class: "card" }, h("header", {}, h("h2", {}, title), aside), body);
}

/**
 * @param {Child} title
 * @param {Child} subtitle
 */
export function heading(title, subtitle) {
  return h("header", { class: "heading" }, h("h1", {}, title), h("p", {}, subtitle));
}

/**
 * @param {Child} content
 * @param {() => unknown} click
 * @param {Attributes} [attributes]
 */
export function button(content, click, attributes) {
  return h("button", { type: "button", click, ...attributes }, content);
}

/** @param {Children} controls */
export function toolbar(...controls) {
  return h("div", { class: "toolbar" }, controls);
}

/**
 * @param {string} text
 * @param {Tone} tone
 */
export function badge(text, tone = "plain") {
  return h("span", { class: `badge ${tone}` }, text);
}

/** @param {v1.Label} label */
export function labelBadge(label) {
  /** @type {Record<v1.Answer, Tone>} */
  const tones = { benign: "good", attack: "bad", unsure: "plain" };
  return label !== "unspecified" && badge(words(label), tones[label]);
}

/** @param {Children} content */
export function quiet(...content) {
  return h("span", { class: "quiet" }, content);
}

/** @param {Children} content */
export function note(...content) {
  return h("p", { class: "quiet" }, content);
}

/** @param {Child} content */
export function mono(content) {
  return h("span", { class: "mono" }, content);
}

/**
 * @param {Tone} tone
 * @param {Children} content
 */
export function callout(tone, ...content) {
  return h("div", { class: `callout ${tone}` }, content);
}

/**
 * @param {string} title
 * @param {Child} explanation
 */
export function empty(title, explanation) {
  return h("div", { class: "empty" }, h("strong", {}, title), note(explanation));
}

/**
 * One of the daemon's messages, in which commands stand between backquotes.
 * @param {string} text
 */
export function prose(text) {
  return text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

/** @param {string} text */
export function sentence(text) {
  return prose(`${capital(text)}.`);
}

/**
 * Names and their values. Those without a value are left out.
 * @param {[string, Child][]} pairs
 */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value);
  return h(
    "dl",
    { class: "facts" },
    given.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}

/**
 * @param {string} name
 * @param {number} share from 0 to 1
 * @param {string} figure
 */
export function bar(name, share, figure) {
  return h(
    "div",
    { class: "bar" },
    h("span", {}, name),
    quiet(figure),
    h("progress", { value: share || 0, "aria-label": name }),
  );
}

/**
 * @param {string} name
 * @param {v1.LabelProgress | undefined} labels
 */
export function labelProgress(name, labels) {
  if (!labels?.needed) return undefined;
  return bar(
    name,
    labels.answered / labels.needed,
    `${count(labels.answered)} of ${count(labels.needed)}`,
  );
}

/**
 * @template Item
 * @typedef {[title: string, cell: (item: Item) => Child, kind?: "number" | "wrap" | "controls" | "tick"]} Column
 */

/**
 * On a narrow screen each row becomes a block, whose cells are named by `data-title`.
 * @template Item
 * @param {Column<Item>[]} columns
 * @param {Item[]} items
 * @param {object} [rows]
 * @param {(item: Item) => Child} [rows.detail] shown across the table, below the item's row
 * @param {(item: Item) => string} [rows.look] its classes
 */
export function table(columns, items, { detail, look } = {}) {
  const titles = columns.map(([title, , kind]) =>
    h("th", { scope: "col", class: kind }, h("span", {}, title)),
  );
  const rows = items.map((item) => {
    const cells = columns.map(([title, cell, kind]) =>
      h("td", { class: kind, "data-title": title }, cell(item)),
    );
    const more = detail?.(item);
    return [
      h("tr", { class: look?.(item) }, cells),
      more && h("tr", { class: "detail" }, h("td", { colspan: columns.length }, more)),
    ];
  });
  return h(
    "div",
    { class: "scroller" },
    h("table", { class: "list" }, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, rows)),
  );
}

/**
 * A value, and a quieter line below it.
 * @param {Child} first
 * @param {Child} below
 */
export function twoLines(first, below) {
  return h("div", { class: "two-lines" }, h("div", {}, first), below && quiet(below));
}

/**
 * A row of headline figures.
 * @param {[name: string, value: Child, remark?: Child][]} entries
 */
export function figures(entries) {
  return h(
    "dl",
    { class: "card figures" },
    entries.map(([name, value, remark]) =>
      h("div", {}, h("dt", {}, name), h("dd", {}, twoLines(value, remark))),
    ),
  );
}

/**
 * A card that opens on a click. It must stand outside what `fill` replaces, or it would shut.
 * @param {string} title
 * @param {Children} body
 */
export function folded(title, ...body) {
  return h(
    "details",
    { class: "card" },
    h("summary", {}, title),
    h("div", { class: "stack" }, body),
  );
}
