// Answering the daemon's questions, one at a time. No verdict, score or running decision is
// shown here: an analyst who knows what a model said is no independent judge of it.
import { activityView } from "./activity_view.js";
import { askForAnswer } from "./answers.js";
import { post } from "./api.js";
import { fill, h } from "./dom.js";
import { conversation, featureList, flowFacts } from "./flow_view.js";
import { counted } from "./format.js";
import { activityHours } from "./history.js";
import { hostFlows } from "./host_flows.js";
import { keyButton } from "./keys.js";
import { attempt, clearAnnouncement } from "./notices.js";
import { QuestionQueue } from "./question_queue.js";
import { askForRule } from "./rules.js";
import { disagreementCard, holdCard } from "./teamwork.js";
import {
  button,
  callout,
  empty,
  folded,
  heading,
  labelBadge,
  labelProgress,
  note,
  quiet,
  toolbar,
} from "./widgets.js";

/** @import { Hour } from "./history.js" */
/** @import { Keys } from "./keys.js" */
/** @import { Answered } from "./question_queue.js" */
/** @import { Context, Page } from "./shell.js" */

const PURPOSES = {
  probe: "Your answer helps to decide between two models. Neither one's verdict is shown.",
  training: "Your answer acts at once, and teaches the next model.",
  health: "Drawn at random, to estimate how well the serving model does.",
};

/**
 * @param {v1.LabelRequest} request
 * @param {v1.DaemonStatus} status
 */
function progressOf({ purpose, proposal_id: id }, { proposal, on_probation: trial }) {
  if (purpose === "probe" && id === trial?.id)
    return labelProgress("Probation", trial.probation?.labels);
  if (id !== proposal?.id) return undefined;
  return labelProgress(
    `Proposal ${id}`,
    purpose === "probe" ? proposal.probe_labels : proposal.training_labels,
  );
}

/**
 * @param {Answered} earlier
 * @param {Keys} keys
 */
function revisitNotice({ label, rule }, keys) {
  const text = h(
    "span",
    {},
    "You answered ",
    h("b", {}, label),
    ". That stands until you give another answer.",
    rule !== undefined && ` Rule ${rule} stays in force until you retract it under Decisions.`,
  );
  return callout("busy", text, keyButton(keys, "escape", "small"));
}

/**
 * @param {Context} context
 * @returns {Page}
 */
export function questionsPage(context) {
  // An incident's Undo button would seem to be for the answer just given.
  clearAnnouncement();
  const queue = new QuestionQueue();
  const hosts = hostFlows();
  const top = h("header");
  const subject = h("div", { class: "stack", "aria-live": "polite" });
  const controls = h("div", { class: "answers" });
  const [disputes, holds, particulars] = [0, 1, 2].map(() => h("div", { class: "stack" }));
  const flowCard = folded("Details of the flow", particulars);
  flowCard.hidden = true;
  /** @type {v1.DaemonStatus | undefined} */
  let status;
  /** @type {v1.Teamwork | undefined} */
  let teamwork;
  /** @type {v1.LabelRequest | undefined} */
  let shown;
  /** @type {string | undefined} The question that `teamwork.is_open` is about. */
  let polled;
  /** @type {{id?: string, hours: Hour[]}} Of the activity on the screen. */
  let past = { hours: [] };
  let busy = false;

  /**
   * Drops keys that are pressed while an answer is on its way: they were not meant for the next
   * question.
   * @param {() => Promise<unknown> | void} action
   */
  async function alone(action) {
    if (busy) return;
    busy = true;
    controls.ariaBusy = "true";
    await attempt(async () => action());
    await context.refresh();
    busy = false;
    controls.ariaBusy = "false";
    draw();
  }

  /** @param {v1.Answer} label */
  const answer = (label) => () => alone(() => queue.answer(label));
  const makeRule = () =>
    shown?.flow.src_ip
      ? askForRule(shown.flow, (label, rule) => queue.answer(label, { scope: "flow", rule }))
      : undefined;
  const widen = () =>
    shown?.activity &&
    askForAnswer(
      shown.activity,
      (label, scope) => queue.answer(label, { scope }),
      shown.activity.name ? "name" : "peer",
    );
  /** @type {Keys} */
  const keys = {
    b: ["Benign", answer("benign")],
    a: ["Attack", answer("attack")],
    u: ["Unsure", answer("unsure")],
    s: ["Skip", () => alone(() => queue.skip())],
    w: ["Answer for all hosts", () => alone(widen)],
    r: ["Make a rule", () => alone(makeRule)],
    z: ["Undo", () => alone(() => queue.undo())],
    escape: ["Keep it", () => alone(() => queue.resume())],
  };

  function drawControls() {
    if (!context.may.label)
      return fill(
        controls,
        shown && note("Your token may only read. To answer, ask an operator for an analyst's."),
      );
    const { previous } = queue;
    fill(
      controls,
      shown &&
        toolbar(
          keyButton(keys, "b", "answer benign"),
          keyButton(keys, "a", "answer attack"),
          keyButton(keys, "u", "answer"),
          !queue.revisited && keyButton(keys, "s", "answer"),
          shown.activity?.peer && keyButton(keys, "w", "answer"),
          shown.flow.src_ip && keyButton(keys, "r", "answer"),
        ),
      previous &&
        toolbar(quiet("Last answer"), labelBadge(previous.label), keyButton(keys, "z", "small")),
    );
  }

  /** @param {v1.LabelRequest} request */
  function overtakenNotice({ flow_id: id }) {
    if (!context.may.label || id !== polled || !teamwork) return undefined;
    const holder =
      teamwork.holds.find(({ request }) => request.flow_id === id)?.analyst ?? context.me;
    if (teamwork.is_open && holder === context.me) return undefined;
    const text = teamwork.is_open
      ? `This question has been handed to ${holder} since it was given to you.`
      : "This question has been answered or withdrawn since it was given to you.";
    return callout("warn", text, keyButton(keys, "s", "small"));
  }

  /** @param {number} open */
  function nothingToAnswer(open) {
    if (open === 0)
      return empty(
        "Nothing to answer",
        "The daemon asks a few questions at a time, through the day. New ones appear here by themselves.",
      );
    const again = () => alone(() => queue.forgetSkipped());
    return queue.skipped > 0
      ? empty("You have skipped the rest", button("Show them again", again, { class: "small" }))
      : empty(
          "Others hold the rest",
          "A question that is left unanswered comes free after five minutes.",
        );
  }

  function draw() {
    if (!status || busy) return;
    const { current: request, revisited } = queue;
    // Of an activity that the daemon no longer remembers, it knows only the ends.
    const activity = request?.activity?.flows ? request.activity : undefined;
    if (request?.flow_id !== shown?.flow_id) {
      // A flow model's proposal asks about one flow, which is judged beside the host's others.
      hosts.show(activity && request?.proposal_id === 0 ? undefined : request);
      // A table's row may have nothing else to be judged by.
      if (request && !request.flow.src_ip) flowCard.open = true;
    }
    shown = request;
    fill(
      top,
      request && [
        quiet(PURPOSES[request.purpose]),
        progressOf(request, status) ??
          quiet(`${counted(status.open_label_requests, "question")} open`),
      ],
    );
    const flow = request && [
      conversation(request.flow),
      h("div", { class: "halves" }, flowFacts(request.flow, request.flow_id)),
    ];
    fill(
      subject,
      request
        ? [
            revisited ? revisitNotice(revisited, keys) : overtakenNotice(request),
            request.asked_again &&
              callout("busy", `A second opinion is wanted: ${request.asked_again}.`),
            activity ? activityView(activity, past.id === activity.id ? past.hours : []) : flow,
          ]
        : nothingToAnswer(status.open_label_requests),
    );
    subject.dataset.question = request?.flow_id ?? "";
    fill(particulars, activity && flow, request && featureList(request.flow, status.schema));
    flowCard.hidden = !particulars.hasChildNodes();
    fill(disputes, teamwork && disagreementCard(context, teamwork));
    fill(holds, teamwork && holdCard(context, teamwork));
    drawControls();
  }

  return {
    element: h(
      "div",
      { class: "stack" },
      heading("Questions", "What the daemon most wants judged. Each analyst gets a different one."),
      h("section", { class: "card request", "aria-label": "Question" }, top, subject, controls),
      disputes,
      holds,
      hosts.element,
      flowCard,
    ),
    keys: context.may.label ? keys : {},
    question: () => (polled = shown?.flow_id),
    leave() {
      if (context.may.label)
        post("label-requests/release", {}).catch(() => "The hold lapses by itself.");
    },
    async update(latest, team) {
      [status, teamwork] = [latest, team];
      if (!context.may.label) await queue.peek();
      // A tab that nobody is looking at must not keep a question from others.
      else if (!document.hidden) await queue.claim();
      const id = queue.current?.activity?.id;
      // Before the question is drawn, lest its buttons move. It can be answered without.
      if (id && id !== past.id) past = { id, hours: await activityHours({ id }).catch(() => []) };
      draw();
    },
  };
}
