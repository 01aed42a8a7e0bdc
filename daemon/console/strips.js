// The strips of the timeline: plots on one horizontal axis, and links above them.
import { chart, svg } from "./dom.js";
import { percent } from "./format.js";
import { MINUTE_MS, timeTicks } from "./time.js";

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {keyof typeof LOOKS} look also its class in the legend
 * @property {(number | undefined)[]} values one for each point; the line breaks where one is missing
 */

/**
 * @typedef {object} Plot
 * @property {string} title
 * @property {Series[]} series
 * @property {(value: number | undefined) => string} format
 * @property {number} [top] of the scale, if it is fixed
 * @property {string} absent what to say if there is no value at all
 */

const [LEFT, RIGHT] = [56, 20];

const LOOKS = {
  first: { colour: "--accent", size: 1.75, dash: [] },
  second: { colour: "--second", size: 2.25, dash: [2, 3] },
  limit: { colour: "--warn", size: 1.25, dash: [4, 4] },
};

const GLYPHS = {
  collecting: "M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
  committed: "M0-5.5 5.5 0 0 5.5-5.5 0Z",
  rolled_back: "M-5.5 0 4.5-5.5V5.5Z",
};

/**
 * @param {v1.TimelineMark["state"]} state
 * @param {number} x
 * @param {number} y
 */
export function glyph(state, x, y) {
  return svg("path", {
    class: `glyph ${state}`,
    d: GLYPHS[state],
    transform: `translate(${x} ${y})`,
  });
}

/** @typedef {ReturnType<typeof windowAxis>} Axis */

/**
 * Places windows by their time. Where that cannot tell them apart, as when a table without times
 * was sent or an old capture followed a newer one, it places them by their number.
 * @param {v1.WindowSummary[]} points at least one
 * @param {number} width in pixels
 */
export function windowAxis(points, width) {
  const times = points.map(({ end }) => Date.parse(end));
  const slack = 5 * MINUTE_MS; // Sensors' windows arrive a little out of order.
  const byTime =
    Math.max(...times) - times[0] >= 2 * MINUTE_MS &&
    times.every((time, i) => i === 0 || time > times[i - 1] - slack);
  const places = byTime ? times : points.map(({ number }) => number);
  const min = Math.min(...places);
  const max = Math.max(...places, min + 1);
  return {
    places,
    width,
    scale: { min, max, ticks: byTime ? timeTicks(min, max, Math.max(2, width / 90)) : undefined },
    /** @param {number} place */
    pixelOf: (place) => LEFT + ((width - LEFT - RIGHT) * (place - min)) / (max - min),
    /** @param {v1.TimelineMark} mark */
    ofMark({ time, window }) {
      const place = byTime ? (time ? Date.parse(time) : min) : window;
      return Math.min(max, Math.max(min, place));
    },
  };
}

/** @param {Plot} plot */
export function isEmpty({ series }) {
  return series.every(({ values }) => values.every((value) => value === undefined));
}

/**
 * @param {Plot} plot
 * @param {Axis} axis
 * @param {v1.TimelineMark[]} marks
 * @param {boolean} labelled whether the horizontal axis is written below it
 */
export function plotStrip(plot, axis, marks, labelled) {
  /** @type {(state: string, colour: string, opacity: number) => kit.Layer} */
  const swaps = (state, colour, opacity) => ({
    shape: "rules",
    colour,
    opacity,
    points: marks.filter((mark) => mark.state === state).map((mark) => ({ x: axis.ofMark(mark) })),
  });
  /** @type {kit.Layer[]} */
  const lines = plot.series.map((series) => ({
    shape: "line",
    ...LOOKS[series.look],
    points: series.values.map((y, i) => ({ x: axis.places[i], y })),
  }));
  const values = plot.series.flatMap((series) => series.values.filter((y) => y !== undefined));
  const known = values.length > 0;
  /** @type {Intl.NumberFormatOptions} */
  const format = {
    style: plot.format === percent ? "percent" : "decimal",
    maximumSignificantDigits: 3,
  };
  return chart({
    height: (known ? 104 : 4) + (labelled ? 24 : 0),
    margins: [LEFT, RIGHT],
    x: { ...axis.scale, labelled, whole: true },
    y: {
      min: Math.min(0, ...values) < 0 ? undefined : 0,
      max: plot.top,
      labelled: known,
      grid: known,
      format,
    },
    layers: [swaps("committed", "--busy", 0.2), swaps("rolled_back", "--bad", 0.5), ...lines],
  });
}

/**
 * Openings are on one line and swaps on another, since one often follows the other at once.
 * @param {Axis} axis
 * @param {v1.TimelineMark[]} marks
 * @param {(mark: v1.TimelineMark) => string} describe
 */
export function markStrip(axis, marks, describe) {
  return svg(
    "svg",
    { width: axis.width, height: 32, "aria-hidden": "true" },
    marks.map((mark) =>
      svg(
        "a",
        { href: `#/proposals/${mark.proposal_id}`, tabindex: -1 },
        svg("title", {}, describe(mark)),
        glyph(mark.state, axis.pixelOf(axis.ofMark(mark)), mark.state === "collecting" ? 7 : 23),
      ),
    ),
  );
}
