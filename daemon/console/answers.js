// Answers about activities: giving one with its reach, listing them and retracting them.
import { otherEnd } from "./activity_view.js";
import { list, post } from "./api.js";
import { ask, choice } from "./dialog.js";
import { h } from "./dom.js";
import { capital, service, UNKNOWN, words } from "./format.js";
import { Pager } from "./pager.js";
import { hostLink, incidentLink, peerLink } from "./route.js";
import { minute } from "./time.js";
import { badge, button, labelBadge, note, quiet, table, twoLines } from "./widgets.js";

/** @import { Context } from "./shell.js" */

/** @param {v1.Activity} activity */
function titleOf(activity) {
  const { host, peer, name } = activity;
  return `Answer for ${host} and ${name ?? peer ?? "many addresses"}, ${service(activity)}`;
}

/**
 * @param {v1.Activity} activity
 * @param {(label: v1.Answer, scope: v1.Scope) => Promise<unknown>} answer
 * @param {v1.Scope} chosen at first
 */
export function askForAnswer(activity, answer, chosen = "activity") {
  const { host, peer, name } = activity;
  /** @type {[v1.Scope, string][]} */
  const scopes = [["activity", `${host} alone`]];
  if (peer) scopes.push(["peer", `Every host's traffic with ${peer}`]);
  if (name) scopes.push(["name", `Every host's traffic with ${name}`]);
  return ask({
    title: titleOf(activity),
    explanation:
      "From the next flow on, an attack raises an incident, and benign traffic makes no finding. It can be retracted under Decisions.",
    verb: "Answer",
    fields: [
      choice("It is", "label", [
        ["", "Choose…"],
        ["benign", "Benign"],
        ["attack", "Attack"],
      ]),
      h("div", { class: "whole" }, choice("That holds for", "scope", scopes, chosen)),
    ],
    async submit(values) {
      const label = /** @type {v1.Answer} */ (values("label"));
      await answer(label, /** @type {v1.Scope} */ (values("scope")));
      return `Answered ${label}.`;
    },
  });
}

/**
 * For an activity that the daemon has not asked about.
 * @param {v1.Activity} activity
 * @param {() => unknown} after
 */
export function answerButton(activity, after) {
  const open = () =>
    askForAnswer(activity, (label, scope) =>
      post("answers", { activity_id: activity.id, label, scope }),
    );
  return button("Answer", () => open().then(after), {
    class: "small",
    "aria-label": titleOf(activity),
  });
}

/** @param {v1.ActivityAnswer} answer */
function reach({ scope, activity }) {
  const wide = scope === "name" ? activity.name : scope === "peer" && activity.peer;
  if (wide)
    return twoLines(["Every host with ", peerLink(wide)], ["Seen on ", hostLink(activity.host)]);
  return h(
    "div",
    {},
    hostLink(activity.host),
    service(activity) !== UNKNOWN && quiet(` ${service(activity)}`),
    otherEnd(activity),
  );
}

/** @param {v1.ActivityAnswer} answer */
function isInForce({ state }) {
  return state === "in_force" || state === "doubted";
}

/** @param {v1.ActivityAnswer} answer */
function effect(answer) {
  const { label, scope, state, why } = answer;
  if (!isInForce(answer)) return twoLines(badge(words(state)), capital(why));
  const does =
    label === "unsure"
      ? "Decides nothing"
      : scope === "flow"
        ? "Only teaches the model"
        : label === "attack"
          ? "Its flows alert"
          : "Its flows make no finding";
  return twoLines(does, state === "doubted" && `Will be asked again: ${why}`);
}

/** @param {Context} context */
export function answerList(context) {
  /** @param {v1.ActivityAnswer} answer */
  async function retract({ id, incident_id: incident }) {
    await ask({
      title: `Retract answer ${id}`,
      explanation: `The detectors judge its flows again, and the next model does not learn it.${incident ? ` Incident ${incident} stays as it is.` : ""}`,
      verb: "Retract",
      grave: true,
      async submit() {
        await post(`answers/${id}/retract`, {});
        return `Retracted answer ${id}.`;
      },
    });
    await context.refresh();
  }

  return new Pager(
    (token) => list("answers", "answers", { page_size: 10, page_token: token }),
    (items) =>
      items.length === 0
        ? note("None yet. Answering a question makes one, as does judging an incident.")
        : table(
            [
              ["Answer", ({ id, label }) => twoLines(labelBadge(label), `#${id}`)],
              ["About", reach, "wrap"],
              ["Effect", effect, "wrap"],
              [
                "Given by",
                ({ author, incident_id: incident, create_time: time }) =>
                  twoLines(
                    [author, incident !== undefined && [", on ", incidentLink(incident)]],
                    minute(time),
                  ),
                "wrap",
              ],
              [
                "Actions",
                (answer) =>
                  context.may.label &&
                  isInForce(answer) &&
                  button("Retract", () => retract(answer), {
                    class: "small",
                    "aria-label": `Retract answer ${answer.id}`,
                  }),
                "controls",
              ],
            ],
            items,
          ),
  );
}
