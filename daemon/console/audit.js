// The comparability audit: how the two models were built, side by side.
import { h } from "./dom.js";
import { count, percent, UNKNOWN } from "./format.js";
import { minute } from "./time.js";
import { badge, callout, card, note, sentence, twoLines } from "./widgets.js";

/** @param {v1.ClassEvidence | undefined} rows */
function classRows(rows) {
  if (!rows?.rows) return "0";
  return twoLines(
    count(rows.rows),
    `${count(rows.distinct_vectors)} distinct, ${count(rows.fresh_rows)} fresh`,
  );
}

/** @type {[string, (manifest: v1.Manifest) => import("./dom.js").Child][]} */
const ROWS = [
  ["Learner", (m) => m.learner],
  ["Preprocessing", (m) => (m.own_preprocessing ? "Its own" : "The first model's")],
  ["Benign rows", (m) => classRows(m.benign)],
  ["Attack rows", (m) => classRows(m.attack)],
  ["Fresh share", (m) => percent(m.fresh_share)],
  ["Earliest flow", (m) => minute(m.earliest)],
  ["Latest flow", (m) => minute(m.latest)],
  [
    "Labels from",
    (m) =>
      m.label_sources.map(({ source, rows }) => `${source} ${count(rows)}`).join(", ") || UNKNOWN,
  ],
];

/** @param {v1.Proposal} proposal */
export function auditCard({ audit, decision, incumbent_version: old, challenger_version: fresh }) {
  if (!audit) return undefined;
  /** @type {(name: string, cells: import("./dom.js").Child[]) => HTMLElement} */
  const row = (name, cells) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, name),
      cells.map((cell) => h("td", {}, cell)),
    );
  const titles = [twoLines("Incumbent", `model ${old}`), twoLines("Challenger", `model ${fresh}`)];
  const validation = [audit.incumbent, audit.challenger].map((m) => m.validation_balanced_accuracy);
  const probed =
    decision && decision.ruling !== "undecided" && decision.benign + decision.attack > 0;
  return card(
    "Comparability audit",
    audit.comparable ? badge("Comparable", "good") : badge("Not comparable", "warn"),
    note(
      audit.comparable
        ? "The two were built alike, so a difference between them can be put down to the traffic."
        : "A difference between the two may come from how they were built, and not from the traffic.",
    ),
    audit.findings.map((finding) => callout("warn", h("span", {}, sentence(finding)))),
    h(
      "table",
      { class: "compare" },
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          h("td"),
          titles.map((title) => h("th", { scope: "col" }, title)),
        ),
      ),
      h(
        "tbody",
        {},
        ROWS.map(([name, cell]) => row(name, [cell(audit.incumbent), cell(audit.challenger)])),
        validation.some((accuracy) => accuracy !== undefined) &&
          row("Balanced accuracy in validation", validation.map(percent)),
        probed &&
          row("Probe flows like a training row", [
            count(audit.probe_vectors_in_incumbent),
            count(audit.probe_vectors_in_challenger),
          ]),
      ),
    ),
  );
}
