// The strips of the timeline: plots by Chart.js on one horizontal axis, and links above them.
import { h, svg } from "./dom.js";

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

const MINUTE = 60_000;
const DAY = 1440 * MINUTE;
const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440].map((n) => n * MINUTE);

const LOOKS = {
  first: { colour: "--accent", borderWidth: 1.75, borderDash: [] },
  second: { colour: "--second", borderWidth: 2.25, borderDash: [2, 3] },
  limit: { colour: "--warn", borderWidth: 1.25, borderDash: [4, 4] },
};

const GLYPHS = {
  collecting: "M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
  committed: "M0-5.5 5.5 0 0 5.5-5.5 0Z",
  rolled_back: "M-5.5 0 4.5-5.5V5.5Z",
};

/** @param {string} name of theme.css */
const colourOf = (name) => getComputedStyle(document.body).getPropertyValue(name).trim();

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
 */
export function windowAxis(points) {
  const times = points.map(({ end }) => Date.parse(end));
  const slack = 5 * MINUTE; // Sensors' windows arrive a little out of order.
  const byTime =
    Math.max(...times) - times[0] >= 2 * MINUTE &&
    times.every((time, i) => i === 0 || time > times[i - 1] - slack);
  const places = byTime ? times : points.map(({ number }) => number);
  const min = Math.min(...places);
  const max = Math.max(...places, min + 1);
  /** @param {number} place */
  function label(place) {
    if (!byTime) return `#${place}`;
    const time = new Date(place).toISOString();
    return place % DAY === 0 ? time.slice(5, 10) : time.slice(11, 16);
  }
  return {
    places,
    min,
    max,
    label,
    /**
     * Chart.js knows round numbers, but round times only with a date library.
     * @param {{ticks: {value: number}[]}} scale
     */
    roundTimes(scale) {
      if (!byTime) return;
      const least = (max - min) / Math.max(2, scale.ticks.length - 1);
      const step = TIME_STEPS.find((span) => span >= least) ?? DAY * Math.ceil(least / DAY);
      scale.ticks = [];
      for (let value = Math.ceil(min / step) * step; value <= max; value += step)
        scale.ticks.push({ value });
    },
    /** @param {v1.TimelineMark} mark */
    ofMark({ time, window }) {
      const place = byTime ? (time ? Date.parse(time) : min) : window;
      return Math.min(max, Math.max(min, place));
    },
  };
}

/**
 * @param {Plot} plot
 * @param {Axis} axis
 * @param {v1.TimelineMark[]} marks
 * @param {{width: number, labelled: boolean}} layout with labels under the horizontal axis or not
 */
export function plotStrip({ series, format, top, absent }, axis, marks, { width, labelled }) {
  const known = series.some(({ values }) => values.some((value) => value !== undefined));
  const color = colourOf("--quiet");
  /** @type {number | undefined} */
  let cursor;
  /** @param {Chart} chart */
  function drawVerticals({ ctx, chartArea, scales }) {
    const swaps = marks.filter(({ state }) => state !== "collecting");
    const lines = swaps.map((mark) => ({
      place: axis.ofMark(mark),
      fill: mark.state === "committed" ? `${colourOf("--busy")}30` : `${colourOf("--bad")}80`,
    }));
    if (cursor !== undefined) lines.push({ place: cursor, fill: colourOf("--ink") });
    for (const { place, fill } of lines) {
      ctx.fillStyle = fill;
      ctx.fillRect(scales.x.getPixelForValue(place) - 0.5, chartArea.top, 1, chartArea.height);
    }
  }
  const canvas = h("canvas", { width, height: labelled ? 128 : 104, "aria-hidden": "true" });
  const chart = new Chart(canvas, {
    type: "line",
    data: {
      datasets: series.map(({ look, values }) => ({
        ...LOOKS[look],
        borderColor: colourOf(LOOKS[look].colour),
        data: values.map((y, i) => ({ x: axis.places[i], y: y ?? null })),
        // A lone value would not show as a line.
        pointRadius: values.map((_, i) => ((values[i - 1] ?? values[i + 1]) === undefined ? 1 : 0)),
      })),
    },
    options: {
      responsive: false,
      animation: false,
      events: [],
      // With these margins and the width of the scale, every strip has the same horizontal axis.
      layout: { autoPadding: false, padding: { top: 4, bottom: 4, right: 20 } },
      plugins: { legend: false, subtitle: { display: !known, text: absent, color } },
      scales: {
        x: {
          type: "linear",
          min: axis.min,
          max: axis.max,
          display: labelled,
          grid: { display: false, drawBorder: false },
          ticks: {
            callback: axis.label,
            color,
            precision: 0,
            includeBounds: false,
            maxTicksLimit: width / 90 + 2,
          },
          afterBuildTicks: axis.roundTimes,
          afterFit: (/** @type {object} */ x) =>
            Object.assign(x, { paddingLeft: 0, paddingRight: 0 }),
        },
        y: {
          beginAtZero: true,
          max: top,
          grid: { color: colourOf("--line"), drawBorder: false, drawTicks: false },
          ticks: { display: known, color, maxTicksLimit: 4, padding: 8, callback: format },
          afterFit: (/** @type {object} */ y) => Object.assign(y, { width: 56 }),
        },
      },
    },
    plugins: [{ afterDraw: drawVerticals }],
  });
  return {
    canvas,
    /** @param {number} place on the axis */
    pixelOf: (place) => chart.scales.x.getPixelForValue(place),
    /** @param {number | undefined} place */
    moveCursor(place) {
      cursor = place;
      chart.draw();
    },
    destroy: () => chart.destroy(),
  };
}

/**
 * Openings are on one line and swaps on another, since one often follows the other at once.
 * @param {number} width
 * @param {v1.TimelineMark[]} marks
 * @param {(mark: v1.TimelineMark) => number} pixelOf
 * @param {(mark: v1.TimelineMark) => string} describe
 */
export function markStrip(width, marks, pixelOf, describe) {
  return svg(
    "svg",
    { width, height: 32, "aria-hidden": "true" },
    marks.map((mark) =>
      svg(
        "a",
        { href: `#/proposals/${mark.proposal_id}`, tabindex: -1 },
        svg("title", {}, describe(mark)),
        glyph(mark.state, pixelOf(mark), mark.state === "collecting" ? 7 : 23),
      ),
    ),
  );
}
