// What people have told the daemon, what each has decided, and how to take it back.
import { answerList } from "./answers.js";
import { h } from "./dom.js";
import { indicatorList } from "./indicators.js";
import { ruleList } from "./rules.js";
import { suppressionList } from "./suppressions.js";
import { card, heading } from "./widgets.js";

/** @import { Context, Page } from "./shell.js" */

/**
 * @param {Context} context
 * @returns {Page}
 */
export function decisionsPage(context) {
  const lists = {
    Answers: answerList(context),
    Indicators: indicatorList(context),
    Rules: ruleList(context),
    Suppressions: suppressionList(context),
  };
  return {
    element: h(
      "div",
      { class: "stack" },
      heading("Decisions", "What your team has told the daemon. Each can be taken back."),
      Object.entries(lists).map(([title, { element }]) => card(title, undefined, element)),
    ),
    update: () => Promise.all(Object.values(lists).map((list) => list.reload())),
  };
}
