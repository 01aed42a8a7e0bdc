// What a probe has shown so far.
import { chart, h } from "./dom.js";
import { count, counted, decimal, percent, signed } from "./format.js";
import { bar, facts, labelProgress, note, quiet } from "./widgets.js";

// Of a two-sided 90% interval, as the daemon's other estimates have.
const Z = 1.645;

/**
 * An interval on a scale that has "no difference" in its middle.
 * @param {number} low
 * @param {number} high
 * @param {number} [estimate]
 */
function gauge(low, high, estimate) {
  const reach = 1.15 * Math.max(Math.abs(low), Math.abs(high)) || 1;
  return h(
    "div",
    { class: "gauge", "aria-hidden": "true" },
    chart({
      height: 28,
      margins: [0, 0],
      x: { min: -reach, max: reach },
      layers: [
        { shape: "span", colour: "--line", size: 1, points: [{ x: -reach }, { x: reach }] },
        { shape: "span", colour: "--accent", size: 4, points: [{ x: low }, { x: high }] },
        { shape: "rules", colour: "--edge", points: [{ x: 0 }] },
        {
          shape: "dots",
          colour: "--accent",
          points: estimate === undefined ? [] : [{ x: estimate }],
        },
      ],
    }),
    h("div", {}, quiet("Challenger worse"), quiet("Same"), quiet("Challenger better")),
  );
}

/** @param {v1.Decision} decision */
function gain({
  gain: mean,
  gain_standard_error: error = 0,
  lower_bound: low,
  upper_bound: high,
  benign,
  attack,
}) {
  if (mean !== undefined && benign + attack > 0) {
    const [from, to] = [mean - Z * error, mean + Z * error];
    return [
      gauge(from, to, mean),
      note(
        "The estimated gain is ",
        h("b", {}, signed(1000 * mean)),
        ` for each 1,000 flows (${signed(1000 * from)} to ${signed(1000 * to)}, a rough 90% interval). `,
        "It counts the false alerts saved, and a miss as several of them.",
      ),
    ];
  }
  if (low === undefined) return undefined;
  if (high === undefined)
    return note(`The gain in accuracy is at least ${signed(100 * low)} points.`);
  return [
    gauge(low, high),
    note(
      `The gain in accuracy lies between ${signed(100 * low)} and ${signed(100 * high)} points.`,
    ),
  ];
}

/** @param {v1.ContestedProbe | undefined} probe */
function disagreement(probe) {
  if (!probe?.compared) return undefined;
  const [fresh, old] = [probe.challenger_only?.flows ?? 0, probe.incumbent_only?.flows ?? 0];
  return facts([
    ["Both scored", counted(probe.compared, "flow")],
    ["Only one alerted", `The incumbent on ${count(old)}, the challenger on ${count(fresh)}`],
  ]);
}

/**
 * @param {v1.LabelProgress | undefined} labels
 * @param {v1.ContestedProbe | undefined} contested
 * @param {v1.Decision | undefined} decision
 * @param {number} [alpha]
 */
export function probeEvidence(labels, contested, decision, alpha) {
  const gathered = [labelProgress("Probe labels", labels), disagreement(contested)];
  if (!decision) return gathered.filter(Boolean);
  const { benign, attack, unsure, p_value: p, gain_e_value: e } = decision;
  const answered = benign + attack + unsure > 0;
  /** @type {(name: string, accuracy?: number) => HTMLElement | false} */
  const accuracyBar = (name, accuracy) =>
    accuracy !== undefined && bar(`${name}'s accuracy`, accuracy, percent(accuracy));
  return [
    ...gathered,
    answered &&
      facts([
        ["Answers", `${count(benign)} benign, ${count(attack)} attack, ${count(unsure)} unsure`],
        ["p-value", p !== undefined && decimal(p)],
        [
          "E-value of a gain",
          e !== undefined &&
            `${decimal(e)}${alpha ? `; certifying takes ${decimal(1 / alpha)}` : ""}`,
        ],
      ]),
    accuracyBar("Incumbent", decision.incumbent_accuracy),
    accuracyBar("Challenger", decision.challenger_accuracy),
    gain(decision),
  ].filter(Boolean);
}
