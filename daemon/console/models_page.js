// The registry: every model that was made, and what became of it.
import { getProposal, hasCode, list } from "./api.js";
import { h } from "./dom.js";
import { bytes, count, percent } from "./format.js";
import { promoteButton, rollBackButton } from "./operator.js";
import { stateBadge } from "./outcome.js";
import { Pager } from "./pager.js";
import { proposalLink } from "./route.js";
import { minute } from "./time.js";
import { badge, card, empty, heading, mono, quiet, table, twoLines } from "./widgets.js";

/** @import { Context, Page } from "./shell.js" */
/** @import { Column } from "./widgets.js" */
/** @typedef {v1.ModelInfo & {proposal?: v1.Proposal}} Entry */

/** @type {Column<Entry>} */
const VALIDATION_COLUMN = [
  "Validation accuracy",
  ({ manifest }) => percent(manifest.validation_balanced_accuracy),
  "number",
];

/** @param {Entry} model */
function wasValidated({ manifest }) {
  return manifest.validation_balanced_accuracy !== undefined;
}

/**
 * @param {v1.ModelInfo} model
 * @returns {Promise<Entry>}
 */
async function withProposal(model) {
  if (model.proposal_id === 0) return model;
  try {
    return { ...model, proposal: await getProposal(model.proposal_id) };
  } catch (error) {
    if (hasCode(error, "not_found")) return model;
    throw error;
  }
}

/** @param {Entry} model */
function fate({ serving, proposal, proposal_id: id }) {
  if (serving) return badge("Serving", "good");
  if (id === 0 || proposal?.state === "committed") return badge("Replaced");
  return proposal && stateBadge(proposal);
}

/**
 * @param {Context} context
 * @returns {Page}
 */
export function modelsPage(context) {
  /** @param {Entry} model */
  function control({ serving, version }) {
    return serving
      ? version > 1 && rollBackButton(context, version, "small")
      : promoteButton(context, version);
  }

  const models = new Pager(
    async (token) => {
      const { items, next } = await list("models", "models", { page_size: 10, page_token: token });
      return { items: await Promise.all(items.map(withProposal)), next };
    },
    (items) =>
      items.length === 0
        ? empty(
            "No model yet",
            "Incidents are found without one. Models are learnt from your traffic and your answers.",
          )
        : table(
            [
              [
                "Model",
                (model) =>
                  twoLines(h("b", {}, `Model ${model.version}`), mono(model.checksum.slice(0, 10))),
              ],
              ["State", fate],
              [
                "Registered",
                (model) =>
                  twoLines(
                    minute(model.create_time),
                    model.proposal_id ? proposalLink(model.proposal_id) : quiet("The first model"),
                  ),
              ],
              ["Learner", (model) => twoLines(model.manifest.learner, bytes(model.size_bytes))],
              ["Benign rows", ({ manifest }) => count(manifest.benign?.rows), "number"],
              ["Attack rows", ({ manifest }) => count(manifest.attack?.rows), "number"],
              ["Fresh", ({ manifest }) => percent(manifest.fresh_share), "number"],
              ...(items.some(wasValidated) ? [VALIDATION_COLUMN] : []),
              ["Actions", control, "controls"],
            ],
            items,
          ),
  );

  let loadedFor = "";
  return {
    element: h(
      "div",
      { class: "stack" },
      heading(
        "Models",
        "Every flow model that has served or challenged, and the rows that it was trained on.",
      ),
      card("History", undefined, models.element),
    ),
    async update({ incumbent, proposal, windows, labels }) {
      const state = [incumbent?.version, proposal?.id, proposal?.state, windows, labels].join();
      if (state === loadedFor) return;
      await models.reload();
      loadedFor = state;
    },
  };
}
