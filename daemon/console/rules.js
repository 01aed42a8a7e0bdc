// Label rules: making one from a flow, listing them and retracting them.
import { list, post } from "./api.js";
import { ask, choice, field, remarkField } from "./dialog.js";
import { count, counted, hasPorts, protocol } from "./format.js";
import { Pager } from "./pager.js";
import { HOUR_MS, minute } from "./time.js";
import { badge, button, labelBadge, note, table, twoLines } from "./widgets.js";

/** @import { Context } from "./shell.js" */

/**
 * @param {v1.Flow} flow
 * @param {import("./dialog.js").Values} values
 */
function ruleFrom(flow, values) {
  /** @param {string} name */
  const several = (name) =>
    values(name)
      .split(/[\s,]+/)
      .filter(Boolean);
  const hours = Number(values("hours"));
  /** @param {number} sign */
  const edge = (sign) =>
    flow.start && hours ? new Date(Date.parse(flow.start) + sign * hours * HOUR_MS) : undefined;
  return {
    label: values("label"),
    src: several("src"),
    dest: several("dest"),
    dest_ports: several("dest_ports"),
    proto: values("proto") === "this" ? flow.proto : undefined,
    from: edge(-1),
    until: edge(+1),
    note: values("note"),
  };
}

/**
 * Asks for a rule, starting from one that fits `flow` narrowly.
 * @param {v1.Flow} flow
 * @param {(label: v1.Answer, rule: number) => Promise<void>} answer labels the flow itself, as a
 *     rule answers no request. If that fails, trying again finds the same rule.
 */
export function askForRule(flow, answer) {
  return ask({
    title: "Label all like this, for training",
    explanation:
      "This flow gets the label, and a rule gives it to retained and future flows that meet every " +
      "condition. Widen one to a network or a range of ports, or clear it to match anything. A rule changes no verdict.",
    verb: "Make the rule",
    fields: [
      choice("Label", "label", [
        ["", "Choose…"],
        ["benign", "Benign"],
        ["attack", "Attack"],
      ]),
      flow.start &&
        choice("Time", "hours", [
          ["1", "Within an hour of this flow"],
          ["24", "Within a day of this flow"],
          ["0", "Always"],
        ]),
      field("Source", { name: "src", value: flow.src_ip, placeholder: "Any" }),
      field("Destination", { name: "dest", value: flow.dest_ip, placeholder: "Any" }),
      flow.proto !== undefined &&
        choice("Protocol", "proto", [
          ["this", protocol(flow.proto)],
          ["any", "Any"],
        ]),
      field("Destination ports", {
        name: "dest_ports",
        value: hasPorts(flow) && flow.dest_port,
        placeholder: "Any",
      }),
      remarkField("Note", "note"),
    ],
    async submit(values) {
      /** @type {v1.LabelRule} */
      const rule = await post("label-rules", { rule: ruleFrom(flow, values) });
      await answer(/** @type {v1.Answer} */ (rule.label), rule.id);
      return `Labelled this flow, and made rule ${rule.id} for the others.`;
    },
  });
}

/** @param {v1.LabelRule} rule */
function conditions(rule) {
  /** @type {(lead: string, values: (string | number)[]) => string | false} */
  const part = (lead, values) => values.length > 0 && `${lead} ${values.join(", ")}`;
  const what = [
    rule.proto === undefined ? "Flows" : protocol(rule.proto),
    part("from", rule.src),
    part("from port", rule.src_ports),
    part("to", rule.dest),
    part("on port", rule.dest_ports),
    part("with signature", rule.signature_ids),
  ];
  const when = [
    rule.from && ["from ", minute(rule.from), " "],
    rule.until && ["until ", minute(rule.until)],
  ];
  return twoLines(what.filter(Boolean).join(" "), when);
}

/** @param {Context} context */
export function ruleList(context) {
  /** @param {v1.LabelRule} rule */
  async function retract({ id, flows }) {
    await ask({
      title: `Retract rule ${id}`,
      explanation: `The rule ends, and the labels that it gave to ${counted(flows, "flow")} are taken back. The answer to the question that it was made from stays.`,
      verb: "Retract",
      grave: true,
      async submit() {
        /** @type {v1.Retraction} */
        const { labels, includes_incumbent: served } = await post(`label-rules/${id}/retract`, {});
        return `Took back ${counted(labels, "label")}.${served ? " The serving model trained on some of them." : ""}`;
      },
    });
    await context.refresh();
  }

  /** @param {v1.LabelRule} rule */
  function control(rule) {
    if (rule.retract_time)
      return twoLines(badge("Retracted"), [`by ${rule.retracted_by}, `, minute(rule.retract_time)]);
    return (
      context.may.label &&
      button("Retract", () => retract(rule), {
        class: "small",
        "aria-label": `Retract rule ${rule.id}`,
      })
    );
  }

  return new Pager(
    (token) => list("label-rules", "rules", { page_size: 10, page_token: token }),
    (rules) =>
      rules.length === 0
        ? note("None yet. “Make a rule”, below a question, labels many flows for training.")
        : table(
            [
              ["Rule", ({ id }) => String(id)],
              ["Label", ({ label }) => labelBadge(label)],
              ["Matches", conditions, "wrap"],
              ["Note", (rule) => rule.note, "wrap"],
              ["Made by", (rule) => twoLines(rule.author, minute(rule.create_time)), "wrap"],
              ["Flows labelled", ({ flows }) => count(flows), "number"],
              ["Actions", control, "controls"],
            ],
            rules,
          ),
  );
}
