// Suppressions: making one from an alert, listing them and ending them.
import { list, post } from "./api.js";
import { ask, choice, field, remarkField } from "./dialog.js";
import { hasPorts } from "./format.js";
import { kindName } from "./kinds.js";
import { attempt, announce } from "./notices.js";
import { Pager } from "./pager.js";
import { clock, HOUR_MS, minute } from "./time.js";
import { button, mono, note, quiet, table } from "./widgets.js";

/** @import { Context } from "./shell.js" */

/**
 * Starts from what all of the alert's flows have in common.
 * @param {v1.Alert} alert
 */
export function askToSuppress({
  flow,
  grouping,
  flows,
  dest_hosts: hosts,
  dest_ports: ports,
  incident,
}) {
  const kind = incident?.finding.kind;
  return ask({
    title: "Suppress alerts like this",
    explanation:
      "Flows that meet every condition make no finding and raise no alert until it expires. They are still scored, and the model learns nothing from this.",
    verb: "Suppress",
    fields: [
      field("Source", {
        name: "src",
        value: (grouping === "source" || flows === 1) && flow.src_ip,
        placeholder: "Any",
      }),
      field("Destination", {
        name: "dest",
        value: hosts <= 1 && flow.dest_ip,
        placeholder: "Any",
      }),
      field("Destination port", {
        name: "port",
        type: "number",
        min: 0,
        max: 65535,
        value: ports <= 1 && hasPorts(flow) && flow.dest_port,
        placeholder: "Any",
      }),
      choice("For", "hours", [
        ["24", "A day"],
        ["1", "An hour"],
        ["168", "A week"],
        ["720", "30 days"],
      ]),
      kind &&
        choice(
          "Finding",
          "kind",
          [
            [kind, kindName(kind)],
            ["", "Any"],
          ],
          kind,
        ),
      remarkField("Reason", "reason"),
    ],
    async submit(values) {
      /** @type {v1.Suppression} */
      const made = await post("suppressions", {
        suppression: {
          src: values("src"),
          dest: values("dest"),
          dest_port: values("port") ? Number(values("port")) : undefined,
          expire_time: new Date(Date.now() + HOUR_MS * Number(values("hours"))),
          kind: values("kind"),
          reason: values("reason"),
        },
      });
      return `Suppressed until ${clock(made.expire_time).slice(0, 16)}.`;
    },
  });
}

/** @param {Context} context */
export function suppressionList(context) {
  /** @param {number} id */
  async function end(id) {
    await post(`suppressions/${id}/end`, {});
    announce("The suppression has ended.");
    await context.refresh();
  }
  /** @param {string | undefined} value */
  const orAny = (value) => (value ? mono(value) : quiet("Any"));
  return new Pager(
    (token) => list("suppressions", "suppressions", { page_size: 10, page_token: token }),
    (suppressions) =>
      suppressions.length === 0
        ? note("None is in force. “Suppress” makes one from an alert.")
        : table(
            [
              ["Source", ({ src }) => orAny(src)],
              ["Destination", ({ dest }) => orAny(dest)],
              ["Port", ({ dest_port: port }) => orAny(port?.toString())],
              ["Finding", ({ kind }) => (kind ? kindName(kind) : quiet("Any"))],
              ["Expires", ({ expire_time: time }) => minute(time)],
              ["Made by", ({ author }) => author, "wrap"],
              ["Reason", ({ reason }) => reason, "wrap"],
              [
                "Actions",
                ({ id }) =>
                  context.may.label &&
                  button("End", () => attempt(() => end(id)), {
                    class: "small",
                    "aria-label": `End suppression ${id}`,
                  }),
                "controls",
              ],
            ],
            suppressions,
          ),
  );
}
