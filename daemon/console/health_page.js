// Whether traffic is arriving and is being judged, and how the model has fared.
import { fill, h } from "./dom.js";
import { count, counted, decimal, duration, percent, UNKNOWN, words } from "./format.js";
import { siteHours } from "./history.js";
import { learningCard, learningOf } from "./learning.js";
import { freezeButton, retrainButton } from "./operator.js";
import { isBaseline } from "./outcome.js";
import { hourlyLane, lanes } from "./pictures.js";
import { href, proposalLink } from "./route.js";
import { fleetSummary, rolloutNotice } from "./sensors_page.js";
import { DAY_MS, HOUR_MS, minute } from "./time.js";
import { timeline } from "./timeline.js";
import { gettingStarted, problemText, trafficHealth } from "./traffic.js";
import {
  badge,
  bar,
  callout,
  card,
  empty,
  figures,
  folded,
  note,
  prose,
  toolbar,
  twoLines,
} from "./widgets.js";

/** @import { Hour } from "./history.js" */
/** @import { Context, Page } from "./shell.js" */

const DAYS_COMPARED = 7;

/** @param {v1.DaemonStatus} status */
function problems(status) {
  const minor = [
    status.windows_lost > 0 && `${counted(status.windows_lost, "window")} could not be stored.`,
    status.monitor?.saturated && "The monitor's threshold is saturated, so it can raise no alarm.",
  ];
  return [
    status.problems.map((problem) => callout("warn", problemText(problem))),
    minor.map((text) => text && callout("warn", text)),
  ];
}

/**
 * @param {Context} context
 * @param {v1.DaemonStatus} status
 */
function modelCard(context, status) {
  const { incumbent, proposal, on_probation: trial, wait_seconds: wait } = status;
  const questions = status.open_label_requests;
  return card(
    incumbent
      ? `Model ${incumbent.version}${isBaseline(incumbent) ? ", a baseline," : ""} is serving`
      : "No flow model yet",
    status.frozen
      ? badge("Frozen", "warn")
      : incumbent && badge(words(status.state), proposal ? "busy" : "good"),
    h(
      "p",
      {},
      "Waiting for ",
      prose(status.waiting_for),
      wait !== undefined && `, about ${duration(Math.max(120, wait))} at the present pace`,
      ". ",
      proposal && [proposalLink(proposal.id), " is open. "],
      trial && ["The model is ", proposalLink(trial.id, "on probation"), "."],
    ),
    note(
      isBaseline(incumbent)
        ? "It knows your usual traffic, and opens no incident alone. "
        : "It scores single flows. ",
      "Scans, beacons and the other behaviours are found without it.",
    ),
    toolbar(
      context.may.label &&
        questions > 0 &&
        h(
          "a",
          { class: "button primary", href: href("questions") },
          `Answer ${counted(questions, "question")}`,
        ),
      incumbent && !proposal && retrainButton(context),
      incumbent && freezeButton(context, status.frozen),
    ),
  );
}

/** @param {v1.DaemonStatus} status */
function modelFigures(status) {
  /** @type {(name: string, estimate?: v1.Estimate) => [string, string, string]} */
  const estimated = (name, estimate) =>
    estimate
      ? [name, percent(estimate.value), `${percent(estimate.low)} to ${percent(estimate.high)}`]
      : [name, UNKNOWN, "needs health labels"];
  return figures([
    ["Flows scored", count(status.flows), `in ${counted(status.windows, "window")}`],
    [
      "Flows alerted on",
      count(status.alerts),
      `${percent(status.alerts / (status.flows || 1))} of all`,
    ],
    ["Labels", count(status.labels), `${status.policy} policy`],
    estimated("Precision", status.health?.precision),
    estimated("Recall", status.health?.recall),
  ]);
}

/**
 * The latest 24 whole hours of traffic against the days before them.
 * @param {Hour[]} hours from the earliest
 */
function comparison(hours) {
  const [first, end] = [hours[0], hours[hours.length - 1]].map(({ start }) => Date.parse(start));
  // The first hour and the last are incomplete.
  const days = Math.min(DAYS_COMPARED + 1, Math.floor((end - first - HOUR_MS) / DAY_MS));
  if (days < 2) return "After two days of traffic, this says how the latest day compares.";
  const sums = Array(days).fill(0);
  for (const { start, flows } of hours) {
    const age = Math.floor((end - HOUR_MS - Date.parse(start)) / DAY_MS);
    if (age >= 0 && age < days) sums[age] += flows;
  }
  const [latest, ...earlier] = sums;
  const [least, most] = [Math.min(...earlier), Math.max(...earlier)];
  const verdict =
    latest < least / 2
      ? "Much less than usual"
      : latest > 2 * most
        ? "Much more than usual"
        : "About as usual";
  const before =
    earlier.length === 1
      ? `${count(most)} the day before`
      : `${count(least)} to ${count(most)} on each of the ${earlier.length} days before`;
  return [
    h("b", {}, verdict),
    `: about ${counted(latest, "flow")} in the 24 hours to `,
    minute(hours.at(-1)?.start),
    `, against ${before}.`,
  ];
}

/** @param {Hour[]} hours */
function trafficCard(hours) {
  if (hours.length === 0) return undefined;
  const until = Date.parse(hours[hours.length - 1].start) + HOUR_MS;
  const span = {
    from: Math.max(
      Math.min(Date.parse(hours[0].start), until - DAY_MS),
      until - DAYS_COMPARED * DAY_MS,
    ),
    until,
  };
  const shown = hours.filter(({ start }) => Date.parse(start) >= span.from);
  return card(
    "Traffic",
    undefined,
    h("p", {}, comparison(hours)),
    lanes(span, [hourlyLane(span, shown, "Flows")]),
  );
}

/** @param {v1.WindowSummary | undefined} alarm */
function movedFeatures(alarm) {
  if (!alarm?.drift)
    return empty("No alarm", "After a drift alarm, the features that moved most are listed here.");
  return [
    note(
      "At the alarm of ",
      minute(alarm.end),
      ", on a scale from 0 (unchanged) to 1 (no overlap).",
    ),
    alarm.drift.moved_features.map(({ name, distance }) =>
      bar(name, distance, distance.toFixed(2)),
    ),
  ];
}

/** @param {v1.SourceStatus[]} sources */
function sourceList(sources) {
  if (sources.length === 0) return note("None has given a flow yet.");
  return h(
    "ul",
    { class: "rows" },
    sources.map(({ kind, name, state, flows, flows_per_second: rate, problem, skipped }) =>
      h(
        "li",
        {},
        twoLines(kind === "grpc" ? "gRPC clients" : name, [
          `${counted(flows, "flow")}, ${decimal(rate)} a second`,
          problem && h("p", {}, prose(problem)),
          skipped.map(({ reason, count: times }) =>
            h("p", {}, `Skipped ${count(times)}: ${reason}`),
          ),
        ]),
        badge(words(state), state === "running" ? "good" : "warn"),
      ),
    ),
  );
}

/**
 * @param {Context} context
 * @returns {Page}
 */
export function healthPage(context) {
  const [top, main, totals] = [0, 1, 2].map(() => h("div", { class: "stack" }));
  const moved = h("div", { class: "stack tight" });
  const sources = h("div");
  const history = timeline((alarm) => fill(moved, movedFeatures(alarm)));
  const statistics = folded(
    "Statistics",
    totals,
    h("div", { class: "columns" }, history.element, card("Features that moved", undefined, moved)),
  );
  statistics.addEventListener("toggle", context.refresh);
  /** @type {Hour[]} */
  let hours = [];
  let hoursAsOf = -1;
  return {
    element: h(
      "div",
      { class: "stack" },
      top,
      h("div", { class: "columns" }, main, card("Sources", undefined, sources)),
      statistics,
    ),
    async update(status) {
      const now = new Date().getMinutes();
      if (now !== hoursAsOf || hours.length === 0)
        hours = await siteHours(24 * (DAYS_COMPARED + 1) + 2);
      hoursAsOf = now;
      const learning = learningOf(status);
      const { tone, title, detail, unfed } = trafficHealth(status);
      fill(
        top,
        h(
          "header",
          { class: "heading" },
          h("div", { class: "title" }, h("i", { class: `lamp ${tone}` }), h("h1", {}, title)),
          h("p", { class: "lead" }, detail),
        ),
        status.fleet && rolloutNotice(status.fleet),
        problems(status),
      );
      fill(
        main,
        unfed && h("div", { class: "card" }, gettingStarted()),
        trafficCard(hours),
        learning && learningCard(learning, h("a", { href: href("proposals") }, "See its changes")),
        modelCard(context, status),
      );
      fill(sources, status.fleet ? fleetSummary(status.fleet) : sourceList(status.sources));
      fill(totals, modelFigures(status));
      if (statistics.open) await history.update(status);
    },
  };
}
