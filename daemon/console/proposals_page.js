// Each attempt to replace the incumbent: its decision, its evidence and its audit.
import { get, getProposal, hasCode, list } from "./api.js";
import { auditCard } from "./audit.js";
import { fill, h } from "./dom.js";
import { probeEvidence } from "./evidence.js";
import { count, counted, words } from "./format.js";
import { learningOf, learningSection } from "./learning.js";
import { approveButton, rejectButton, rollBackButton } from "./operator.js";
import { assurance, nextStep, stateBadge, summary, triggerDetail, triggerName } from "./outcome.js";
import { Pager } from "./pager.js";
import { currentRoute } from "./route.js";
import { minute } from "./time.js";
import {
  badge,
  callout,
  card,
  empty,
  facts,
  folded,
  heading,
  labelProgress,
  note,
  prose,
  sentence,
  toolbar,
  twoLines,
} from "./widgets.js";

/** @import { Context, Page } from "./shell.js" */

/**
 * @param {Context} context
 * @param {v1.Proposal} proposal
 * @param {v1.DaemonStatus} status
 */
function actions(context, proposal, status) {
  const { id, state, challenger_version: version } = proposal;
  if (id === status.proposal?.id)
    return [version > 0 && approveButton(context, proposal), rejectButton(context, proposal)];
  const canUndo =
    state === "committed" &&
    version === status.incumbent?.version &&
    proposal.incumbent_version > 0;
  return canUndo && rollBackButton(context, version);
}

/** @param {v1.Proposal} proposal */
function plainEvidence({ decision, probe }) {
  const { compared, challenger_only: fresh, incumbent_only: old } = probe?.contested ?? {};
  const contested = (fresh?.flows ?? 0) + (old?.flows ?? 0);
  const answers = decision ? decision.benign + decision.attack + decision.unsure : 0;
  const parts = [
    Boolean(compared) &&
      `The two models disagreed on ${count(contested)} of ${counted(compared ?? 0, "flow")}. `,
    answers > 0 && `They were tested on ${counted(answers, "answer")}. `,
    decision?.reason && sentence(decision.reason),
  ];
  return parts.some(Boolean) && parts;
}

/** @param {v1.Contributors} contributors */
function whoAnswered({ training, probe }) {
  /** @type {(lead: string, people: v1.Contributor[]) => HTMLElement | false} */
  const line = (lead, people) =>
    people.length > 0 &&
    h(
      "p",
      {},
      lead,
      people.map(({ analyst, answers }) => `${analyst} (${count(answers)})`).join(", "),
    );
  return (
    training.length + probe.length > 0 && [
      line("To train it: ", training),
      line("To test it: ", probe),
    ]
  );
}

/**
 * @param {Context} context
 * @param {v1.Proposal} proposal
 * @param {v1.DaemonStatus} status
 * @param {v1.Contributors} contributors
 */
function decisionCard(context, proposal, status, contributors) {
  const { id, decision, outcome, deadline, close_time: closed, closed_by: closer } = proposal;
  const awaited = id === status.proposal?.id && proposal.state !== "awaiting_approval";
  const advice = nextStep(proposal, context.may.operate);
  return card(
    `Proposal ${id}, for the flow model`,
    stateBadge(proposal),
    h("p", { class: "lead strong" }, summary(proposal)),
    outcome && outcome !== decision?.reason && h("p", {}, sentence(outcome)),
    awaited && h("p", {}, "Waiting for ", prose(status.waiting_for), "."),
    advice && callout(proposal.state === "rolled_back" ? "warn" : "busy", advice),
    facts([
      ["What prompted it", twoLines(triggerName(proposal), triggerDetail(proposal))],
      ["The evidence", plainEvidence(proposal)],
      ["Who answered", whoAnswered(contributors)],
      ["Decided by", closer && twoLines(closer.name, closer.reason)],
      ["Opened", minute(proposal.create_time)],
      ["Expires", deadline && minute(deadline)],
      ["Closed", closed && minute(closed)],
    ]),
    toolbar(actions(context, proposal, status)),
  );
}

/** @param {v1.Proposal} proposal */
function evidenceCard(proposal) {
  const caveat = assurance(proposal);
  const parts = [
    caveat && note(caveat),
    facts([
      ["Policy", proposal.policy],
      ["Moved most", proposal.drift?.moved_features.map(({ name }) => name).join(", ")],
    ]),
    labelProgress("Labels to check the incumbent", proposal.check_labels),
    labelProgress("Training labels", proposal.training_labels),
    ...probeEvidence(
      proposal.probe_labels,
      proposal.probe?.contested,
      proposal.decision,
      proposal.probe?.alpha,
    ),
  ];
  return card("Evidence", undefined, parts);
}

/** @param {v1.Proposal} proposal */
function probationCard({ probation }) {
  if (!probation) return undefined;
  const { state, outcome, deadline } = probation;
  /** @type {Record<typeof state, import("./widgets.js").Tone>} */
  const tones = { running: "busy", kept: "good", rolled_back: "bad" };
  return card(
    "Probation",
    badge(words(state), tones[state]),
    h(
      "p",
      {},
      outcome
        ? sentence(outcome)
        : [
            "Until ",
            minute(deadline),
            " at the latest, a second probe of later traffic can roll the commit back.",
          ],
    ),
    probeEvidence(probation.labels, probation.contested, probation.decision),
  );
}

/**
 * @param {Context} context
 * @returns {Page}
 */
export function proposalsPage(context) {
  /** @type {number | undefined} Once chosen it stays, so that a new one cannot slip under a click. */
  let selected;
  const index = new Pager(
    (token) => list("proposals", "proposals", { page_size: 12, page_token: token }),
    (proposals) =>
      h(
        "ul",
        { class: "index" },
        proposals.map((proposal) =>
          h(
            "li",
            {},
            h(
              "a",
              {
                href: `#/proposals/${proposal.id}`,
                "aria-current": proposal.id === selected && "true",
              },
              twoLines(`Proposal ${proposal.id}`, minute(proposal.create_time)),
              stateBadge(proposal),
            ),
          ),
        ),
      ),
  );
  const indexCard = card("History", undefined, index.element);
  indexCard.hidden = true;
  const detail = h("div", { class: "stack" });
  const statistics = h("div", { class: "stack" });
  const statisticsCard = folded("Statistics", statistics);
  statisticsCard.hidden = true;
  const learnt = learningSection(context);

  /** @param {number} id */
  function find(id) {
    const listed = index.items.find((proposal) => proposal.id === id);
    return (
      listed ??
      getProposal(id).catch((error) =>
        hasCode(error, "not_found") ? undefined : Promise.reject(error),
      )
    );
  }

  return {
    element: h(
      "div",
      { class: "stack" },
      heading(
        "Model changes",
        "Each attempt to replace a serving model, and the evidence that decided it.",
      ),
      learnt.element,
      h(
        "div",
        { class: "columns" },
        h("div", { class: "stack" }, detail, statisticsCard),
        indexCard,
      ),
    ),
    async update(status) {
      const { id } = currentRoute();
      if (/^\d{1,15}$/.test(id)) selected = Number(id);
      // A link to a proposal is to one of the flow model's.
      const learning = id ? undefined : learningOf(status);
      learnt.element.hidden = !learning;
      if (learning) await learnt.update(learning);
      await index.reload();
      selected ??= index.items[0]?.id;
      index.draw();
      indexCard.hidden = index.items.length === 0;
      const proposal = selected === undefined ? undefined : await find(selected);
      statisticsCard.hidden = !proposal;
      if (proposal) {
        const contributors = await get(`proposals/${proposal.id}/contributors`);
        fill(detail, decisionCard(context, proposal, status, contributors));
        fill(statistics, evidenceCard(proposal), probationCard(proposal), auditCard(proposal));
      } else {
        const title =
          selected === undefined
            ? "No proposal yet for the flow model"
            : `There is no proposal ${selected}`;
        fill(
          detail,
          h(
            "div",
            { class: "card" },
            empty(
              title,
              "One opens when the traffic drifts, when labels contradict the serving model, or when an operator asks.",
            ),
          ),
        );
      }
    },
  };
}
