// The model that is learnt from answers about activities, and what became of its challengers.
import { getStatus, list, post } from "./api.js";
import { ask } from "./dialog.js";
import { fill, h } from "./dom.js";
import { count, counted } from "./format.js";
import { Pager } from "./pager.js";
import { DAY_MS, minute } from "./time.js";
import { badge, button, callout, card, facts, note, prose, sentence, toolbar } from "./widgets.js";

/** @import { Child } from "./dom.js" */
/** @import { Context } from "./shell.js" */

const ANSWERS_READ = 200;

/** @type {Record<string, [verb: string, explanation: string, done: string]>} */
const CHANGES = {
  promote: ["Approve", "The challenger will serve at once.", "The challenger is serving."],
  reject: ["Reject", "The serving model stays, and so do the answers.", "It is rejected."],
  rollback: [
    "Roll back",
    "The model before it serves again, or none. Scans, beacons and the other behaviours are found as before.",
    "It is rolled back. If wrong answers misled it, retract them under Decisions.",
  ],
};

/** @param {v1.LearningStatus | undefined} learning */
function standing(learning) {
  return [learning?.model_version, learning?.awaits_approval, learning?.last_outcome].join();
}

/**
 * @param {Context} context
 * @param {v1.LearningStatus} learning
 * @param {"promote" | "reject" | "rollback"} change
 */
function changeButton(context, learning, change) {
  const [verb, explanation, done] = CHANGES[change];
  const title = `${verb} the ${change === "rollback" ? "activity model" : "challenger"}`;
  async function submit() {
    if (standing((await getStatus()).learning) !== standing(learning))
      throw new Error("the daemon has moved on since this form was opened; cancel, and look again");
    await post("activity-model/change", { change });
    return done;
  }
  const open = () =>
    ask({ title, explanation, verb, grave: change !== "promote", submit }).then(context.refresh);
  return button(verb, open, {
    class: change === "promote" ? "primary" : undefined,
    "aria-label": title,
  });
}

/**
 * @param {v1.LearningStatus} learning
 * @param {Child} more
 */
export function learningCard(learning, more) {
  const { model_version: version, attack_answers: attacks, benign_answers: benign } = learning;
  return card(
    version > 0 ? `Activity model ${version} is serving` : "No activity model yet",
    learning.awaits_approval && badge("Awaiting approval", "warn"),
    note(
      "It learns from your answers, to find the same attacks on other hosts. ",
      `In force: ${counted(attacks, "attack")} and ${count(benign)} benign.`,
    ),
    !learning.awaits_approval && h("p", {}, "Waiting for ", prose(learning.waiting_for), "."),
    more,
  );
}

/**
 * "kim (3), lee (1)".
 * @param {v1.ActivityAnswer[]} answers
 * @param {number} from
 * @param {number} until
 */
function authors(answers, from, until) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const { author, create_time: time } of answers) {
    if (Date.parse(time) > from && Date.parse(time) <= until)
      counts.set(author, (counts.get(author) ?? 0) + 1);
  }
  return [...counts].map(([author, given]) => `${author} (${count(given)})`).join(", ");
}

/**
 * @param {v1.Proposal} proposal
 * @param {number} serving
 * @param {v1.ActivityAnswer[]} answers the latest
 */
function entry(proposal, serving, answers) {
  const { challenger_version: version, state, outcome, close_time: closed } = proposal;
  const trained = Date.parse(proposal.create_time);
  const earliest = Date.parse(answers[ANSWERS_READ - 1]?.create_time);
  /** @type {(lead: string, from: number, until: number) => Child} */
  const who = (lead, from, until) => {
    const names = !(earliest > from) && authors(answers, from, until);
    return names && h("p", {}, lead, names);
  };
  const people = [
    who("In the day before it was trained: ", trained - DAY_MS, trained),
    who("While it was tested: ", trained, Date.parse(closed ?? "")),
  ];
  const fate =
    state !== "committed"
      ? badge("Not promoted")
      : version === serving
        ? badge("Serving", "good")
        : badge(version > serving ? "Rolled back" : "No longer serving");
  return h(
    "div",
    { class: "stack tight change" },
    h("div", { class: "title" }, h("h3", {}, `Activity model ${version}`), fate, minute(closed)),
    facts([
      ["What prompted it", "New answers showed that the serving model could do better."],
      ["The evidence", sentence(outcome)],
      ["Who answered", people.some(Boolean) && people],
    ]),
  );
}

/** @param {Context} context */
export function learningSection(context) {
  const element = h("div", { class: "stack" });
  const summary = h("div");
  /** @type {v1.ActivityAnswer[]} */
  let answers = [];
  let serving = 0;
  let loadedFor = "";
  const changes = new Pager(
    (token) => list("activity-model/proposals", "proposals", { page_size: 3, page_token: token }),
    (proposals) => proposals.map((proposal) => entry(proposal, serving, answers)),
  );
  const changesCard = card("Its challengers", undefined, changes.element);
  changesCard.hidden = true;
  element.append(summary, changesCard);

  /** @param {v1.LearningStatus} learning */
  function controls(learning) {
    const { operate } = context.may;
    const advice = operate
      ? "Approve it or reject it. Nothing changes until you do."
      : "Only an operator can approve or reject it.";
    /** @type {Parameters<typeof changeButton>[2][]} */
    const offered = learning.awaits_approval ? ["promote", "reject"] : [];
    if (learning.model_version > 0) offered.push("rollback");
    return [
      learning.awaits_approval && callout("busy", `A challenger has passed its test. ${advice}`),
      operate && toolbar(offered.map((change) => changeButton(context, learning, change))),
    ];
  }

  return {
    element,
    /** @param {v1.LearningStatus} learning */
    async update(learning) {
      fill(summary, learningCard(learning, controls(learning)));
      if (standing(learning) === loadedFor) return;
      serving = learning.model_version;
      if (learning.last_outcome)
        answers = (await list("answers", "answers", { page_size: ANSWERS_READ })).items;
      await changes.reload();
      changesCard.hidden = changes.items.length === 0;
      loadedFor = standing(learning);
    },
  };
}

/**
 * The status, unless the site has no use for an activity model.
 * @param {v1.DaemonStatus} status
 */
export function learningOf({ learning }) {
  return learning?.enabled || learning?.model_version ? learning : undefined;
}
