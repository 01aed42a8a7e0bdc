// Who holds which question, and where analysts disagree.
import { submitLabel } from "./api.js";
import { h } from "./dom.js";
import { service, UNKNOWN } from "./format.js";
import { attempt } from "./notices.js";
import { addressLink } from "./route.js";
import { minute } from "./time.js";
import {
  button,
  card,
  labelBadge,
  mono,
  note,
  quiet,
  table,
  toolbar,
  twoLines,
} from "./widgets.js";

/** @import { Context } from "./shell.js" */

/**
 * Those in which the analyst has a part.
 * @param {v1.Teamwork | undefined} teamwork
 * @param {string} me
 */
export function disagreementsOf(teamwork, me) {
  return (
    teamwork?.disagreements.filter(({ opinions }) =>
      opinions.some(({ analyst }) => analyst === me),
    ) ?? []
  );
}

/** @param {{flow: v1.Flow, flow_id: string}} question */
function about({ flow, flow_id: id }) {
  if (!flow.src_ip && !flow.dest_ip) return ["Flow ", mono(id)];
  const end = (/** @type {string | undefined} */ address) =>
    address ? addressLink(address) : "many addresses";
  return twoLines(
    [end(flow.src_ip), quiet(" to "), end(flow.dest_ip)],
    service(flow) !== UNKNOWN && service(flow),
  );
}

/**
 * @param {Context} context
 * @param {v1.Teamwork} teamwork
 */
export function holdCard({ me }, { holds }) {
  const others = holds.filter(({ analyst }) => analyst !== me);
  if (others.length === 0) return undefined;
  return card(
    "Who holds what",
    undefined,
    table(
      [
        ["Analyst", ({ analyst }) => analyst],
        ["Question", ({ request }) => about(request), "wrap"],
        ["Held until", ({ expire_time: time }) => minute(time)],
      ],
      others,
    ),
  );
}

/**
 * @param {Context} context
 * @param {v1.Teamwork} teamwork
 */
export function disagreementCard(context, { disagreements }) {
  if (disagreements.length === 0) return undefined;

  /** @param {v1.Disagreement} disagreement */
  function controls({ flow_id: id, flow, opinions }) {
    const own = opinions.find(({ analyst }) => analyst === context.me);
    if (!own || !context.may.label) return undefined;
    if (!id) return quiet("Answer on the host's page");
    const others = new Set(
      opinions.map(({ label }) => label).filter((label) => label !== own.label),
    );
    // As the answer that it replaces.
    const scope = flow.src_ip || flow.dest_ip ? "activity" : undefined;
    const agree = (/** @type {v1.Answer} */ label) => () =>
      attempt(() => submitLabel(id, label, scope).then(context.refresh));
    return toolbar(
      [...others].map((label) =>
        button(`Change mine to ${label}`, agree(label), { class: "small" }),
      ),
    );
  }

  return card(
    "Disagreements",
    undefined,
    note("The later answer is in force. Talk it over: the line goes once you answer alike."),
    table(
      [
        ["Question", about, "wrap"],
        [
          "Answers",
          ({ opinions }) =>
            opinions.map(({ analyst, label, time }, index) =>
              h(
                "p",
                { class: "opinion" },
                labelBadge(label),
                ` ${analyst} `,
                quiet(minute(time), index === 0 && ", in force"),
              ),
            ),
          "wrap",
        ],
        ["Actions", controls, "controls"],
      ],
      disagreements,
    ),
  );
}
