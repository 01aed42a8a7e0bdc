// Where a proposal stands, in plain words.
import { decimal, words } from "./format.js";
import { badge } from "./widgets.js";

/** @type {Record<string, string | undefined>} */
const TRIGGERS = {
  drift: "The traffic drifted",
  operator: "An operator asked",
  import: "A model was imported",
  errors: "The incumbent's errors rose",
  random: "Opened at random",
  labels: "Labels contradicted the incumbent",
  no_model: "There was no model",
  features: "Another feature set was asked for",
};

/** @param {v1.Proposal} proposal */
export function triggerName({ trigger, incumbent_version: old }) {
  if (trigger === "no_model" && old > 0) return "The baseline of usual traffic was due for renewal";
  return TRIGGERS[trigger] ?? words(trigger);
}

/** @param {v1.Proposal} proposal */
export function triggerDetail({ trigger, drift, opened_by: actor }) {
  if (actor) return actor.reason ? `${actor.name}: ${actor.reason}` : actor.name;
  return (
    trigger === "drift" &&
    drift &&
    `Score ${decimal(drift.score)}, over the threshold of ${decimal(drift.threshold)}`
  );
}

/** @param {v1.Proposal} proposal */
export function stateBadge({ state, probation }) {
  if (state === "committed")
    return probation?.state === "running"
      ? badge("On probation", "busy")
      : badge("Committed", "good");
  if (state === "rolled_back") return badge(words(state), "bad");
  if (state === "awaiting_approval") return badge(words(state), "warn");
  return badge(words(state), state === "rejected" || state === "expired" ? "plain" : "busy");
}

/** @param {v1.Proposal} proposal */
export function summary({ state, decision, incumbent_version: old, challenger_version: fresh }) {
  const kept = old ? `Model ${old} was kept` : "No model was made";
  switch (state) {
    case "collecting":
      return "Labels are being collected, to train a challenger on.";
    case "training":
      return "A challenger is being trained.";
    case "probing":
      return `Model ${fresh} is being tested against model ${old}.`;
    case "awaiting_approval":
      return decision?.ruling === "commit"
        ? `Model ${fresh} has passed the gate, and waits for an operator's approval.`
        : `The gate leaves model ${fresh} to an operator's judgement.`;
    case "committed":
      return old
        ? `Model ${fresh} replaced model ${old}.`
        : `Model ${fresh} became the first to serve.`;
    case "rejected":
      return fresh
        ? `${kept}, and model ${fresh} was turned down.`
        : `${kept}, and no challenger was tried.`;
    case "expired":
      return `${kept}, because time ran out.`;
    case "rolled_back":
      return `Model ${fresh} replaced model ${old}, and was later rolled back.`;
  }
}

/**
 * How far the gate's ruling can be trusted.
 * @param {v1.Proposal} proposal
 */
export function assurance({ decision, probe }) {
  if (decision?.vetoed) return "A veto stopped it, whatever the probe might have shown.";
  if (decision?.certified)
    return "Certified: a test at the proposal's error level gave this ruling. That concerns the probe, and not future traffic.";
  if (decision?.ruling === "commit" && probe?.contested)
    return "Provisional: the ruling rests on an estimate, and carries no error bound.";
  return undefined;
}

/**
 * What the reader can do about it, where that is not plain.
 * @param {v1.Proposal} proposal
 * @param {boolean} mayOperate
 */
export function nextStep({ state, incumbent_version: old, challenger_version: fresh }, mayOperate) {
  if (state === "awaiting_approval")
    return mayOperate
      ? `Approve it to serve model ${fresh}, or reject it. Nothing changes until you do, and a model can be rolled back.`
      : "Only an operator can approve or reject it. Nothing changes until one does.";
  if (state === "rolled_back")
    return `Nothing needs doing: model ${old} took over again. If wrong answers misled model ${fresh}, retract them under Decisions, so that the next model does not learn them.`;
  return undefined;
}

/**
 * Whether it only knows what is usual, and has learnt from no label.
 * @param {v1.ModelInfo | undefined} model
 */
export function isBaseline(model) {
  return model?.manifest.learner === "novelty";
}
