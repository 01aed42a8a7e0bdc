// Drift, alert rate and estimated accuracy over time, read out at a cursor.
import { get } from "./api.js";
import { fill, h, svg } from "./dom.js";
import { decimal, percent } from "./format.js";
import { attempt } from "./notices.js";
import { glyph, isEmpty, markStrip, plotStrip, windowAxis } from "./strips.js";
import { clock } from "./time.js";
import { button, card, empty, note, quiet } from "./widgets.js";

/** @import { Plot } from "./strips.js" */

/** @type {[name: string, hours: number][]} */
const RANGES = [
  ["6 hours", 6],
  ["Day", 24],
  ["Week", 168],
  ["Month", 744],
  ["All", 0],
];

/** @type {[v1.TimelineMark["state"], string][]} */
const MARKS = [
  ["collecting", "Proposal"],
  ["committed", "Commit"],
  ["rolled_back", "Rollback"],
];

/** @param {v1.TimelineMark} mark */
function describeMark({ state, proposal_id: id, challenger_version: version }) {
  if (state === "collecting") return `proposal ${id} opened`;
  return `model ${version} ${state === "committed" ? "committed" : "rolled back"}`;
}

/**
 * An estimate holds until the next one, or until another model serves.
 * @param {v1.WindowSummary[]} points
 * @param {"precision" | "recall"} name
 */
function held(points, name) {
  /** @type {number | undefined} */
  let last;
  return points.map((point, i) => {
    if (point.incumbent_version !== points[i - 1]?.incumbent_version) last = undefined;
    last = point[name] ?? last;
    return last;
  });
}

/**
 * @param {v1.WindowSummary[]} points
 * @returns {Plot[]}
 */
function plotsOf(points) {
  return [
    {
      title: "Drift",
      format: decimal,
      absent: "The monitor has scored no window",
      series: [
        { name: "Score", look: "first", values: points.map(({ drift }) => drift?.score) },
        { name: "Threshold", look: "limit", values: points.map(({ drift }) => drift?.threshold) },
      ],
    },
    {
      title: "Alert rate",
      format: percent,
      absent: "No flows",
      series: [
        { name: "Of flows", look: "first", values: points.map((p) => p.alerts / (p.flows || 1)) },
      ],
    },
    {
      title: "Estimated accuracy",
      format: percent,
      top: 1,
      absent: "No health labels in this time",
      series: [
        { name: "Precision", look: "first", values: held(points, "precision") },
        { name: "Recall", look: "second", values: held(points, "recall") },
      ],
    },
  ];
}

/** @param {(alarm: v1.WindowSummary | undefined) => void} showAlarm gets the last one up to the cursor */
export function timeline(showAlarm) {
  const ranges = h("div", { class: "segments", role: "group", "aria-label": "Time shown" });
  const moment = quiet();
  const strips = h("div", {
    class: "strips",
    role: "slider",
    tabindex: 0,
    "aria-label": "Window to read out",
    "aria-valuemin": 0,
  });
  const legend = MARKS.map(([state, name]) =>
    h("span", {}, svg("svg", { width: 12, height: 12 }, glyph(state, 6, 6)), name),
  );
  const charts = h(
    "div",
    { class: "timeline", hidden: true },
    h("div", { class: "caption" }, moment, h("div", { class: "legend" }, legend)),
    strips,
  );
  const absent = h("div");

  let hours = 24;
  let loadedFor = "";
  /** @type {v1.Timeline} */
  let data = { points: [], marks: [] };
  /** @type {{plot: Plot, readout: HTMLElement, strip: ReturnType<typeof plotStrip>}[]} */
  let shown = [];
  /** @type {number[]} Of each point, on the axis. */
  let places = [];
  /** @type {number[]} */
  let pixels = [];
  /** @type {number | undefined} The window at the cursor, which otherwise follows the newest. */
  let pinned;

  function cursorIndex() {
    const index = data.points.findIndex(({ number }) => number >= (pinned ?? Infinity));
    return index < 0 ? data.points.length - 1 : index;
  }

  function readOut() {
    const index = cursorIndex();
    const point = data.points[index];
    const after = data.points[index - 1]?.number ?? 0;
    const marks = data.marks.filter(({ window }) => window > after && window <= point.number);
    const model = point.incumbent_version ? `model ${point.incumbent_version}` : "no model";
    fill(
      moment,
      [clock(point.end).slice(0, 16), model, ...marks.slice(-1).map(describeMark)].join(" · "),
    );
    for (const { plot, readout, strip } of shown) {
      strip.moveCursor(pinned === undefined ? undefined : places[index]);
      fill(
        readout,
        plot.series.map(({ name, look, values }) =>
          h(
            "span",
            {},
            h("i", { class: look }),
            `${name} `,
            h("b", {}, plot.format(values[index])),
          ),
        ),
      );
    }
    strips.ariaValueMax = String(places.length - 1);
    strips.ariaValueNow = String(index);
    strips.ariaValueText = [moment, ...shown.map(({ readout }) => readout)]
      .map((part) => part.textContent)
      .join("; ");
    showAlarm(data.points.slice(0, index + 1).findLast(({ drift }) => drift?.alarm));
  }

  function draw() {
    if (data.points.length === 0 || strips.clientWidth === 0) return;
    const axis = windowAxis(data.points, strips.clientWidth);
    places = axis.places;
    pixels = places.map(axis.pixelOf);
    shown = plotsOf(data.points).map((plot, i, all) => ({
      plot,
      readout: h("div", { class: "legend" }),
      strip: plotStrip(plot, axis, data.marks, i === all.length - 1),
    }));
    strips.replaceChildren(
      markStrip(axis, data.marks, describeMark),
      ...shown.flatMap(({ plot, readout, strip }) => [
        h("div", { class: "caption" }, h("h3", {}, plot.title), readout),
        isEmpty(plot) ? note(plot.absent) : "",
        strip,
      ]),
    );
    readOut();
  }

  /** @param {number} wanted in hours */
  async function load(wanted) {
    hours = wanted;
    const reply = await get("timeline", { hours });
    if (wanted !== hours) return;
    data = reply;
    fill(
      ranges,
      RANGES.map(([name, span]) =>
        button(name, () => attempt(() => load(span)), { "aria-pressed": String(span === hours) }),
      ),
    );
    charts.hidden = ranges.hidden = data.points.length === 0;
    fill(
      absent,
      charts.hidden &&
        empty(
          "No window has closed yet",
          "Drift, alert rate and estimated accuracy are drawn here once flows arrive.",
        ),
    );
    if (charts.hidden) showAlarm(undefined);
    draw();
  }

  /** @param {number | undefined} index */
  function pin(index) {
    pinned = index === undefined ? undefined : data.points[Math.max(0, index)]?.number;
    readOut();
  }

  /** @param {PointerEvent} event */
  function follow(event) {
    const x = event.clientX - strips.getBoundingClientRect().left;
    const gaps = pixels.map((pixel) => Math.abs(pixel - x));
    pin(gaps.indexOf(Math.min(...gaps)));
  }

  strips.addEventListener("pointermove", follow);
  strips.addEventListener("pointerdown", follow);
  // After a click the cursor stays, so that the features of that moment can be read.
  strips.addEventListener(
    "pointerleave",
    () => document.activeElement !== strips && pin(undefined),
  );
  strips.addEventListener("blur", () => pin(undefined));
  strips.addEventListener("keydown", (event) => {
    const at = cursorIndex();
    const next = {
      ArrowLeft: at - 1,
      ArrowRight: at + 1,
      PageUp: at - 10,
      PageDown: at + 10,
      Home: 0,
      End: places.length,
    }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    pin(next);
  });
  let width = 0;
  new ResizeObserver(() => {
    if (width === strips.clientWidth) return;
    width = strips.clientWidth;
    requestAnimationFrame(draw);
  }).observe(strips);

  return {
    element: card("Over time", ranges, charts, absent),
    /** @param {v1.DaemonStatus} status */
    async update(status) {
      // The daemon sums up every window in range, so it is asked only when something has changed.
      const state = [
        status.windows,
        status.labels,
        status.incumbent?.version,
        status.proposal?.id,
      ].join();
      if (state === loadedFor) return;
      await load(hours);
      loadedFor = state;
    },
  };
}
