// Evidence as pictures.
import { chart, h } from "./dom.js";
import { count, counted, duration } from "./format.js";
import { clock, HOUR_MS, timeTicks } from "./time.js";
import { quiet } from "./widgets.js";

/** @import { Hour } from "./history.js" */
/** @import { Child } from "./dom.js" */
/** @typedef {{from: number, until: number}} Span in milliseconds since 1970 */
/** @typedef {[name: Child, height: number, layers: kit.Layer[]]} Lane */

// Fewer addresses or ports than this read faster as a number.
const LEAST_SPREAD = 5;
const MOST_SQUARES = 120;
const MOST_BARS = 170;

/**
 * The caption says all that the drawing does, so a screen reader passes over the drawing.
 * @param {string} title
 * @param {Child} drawing
 * @param {Child} caption
 */
function figure(title, drawing, caption) {
  return h(
    "figure",
    {},
    h("figcaption", {}, h("b", {}, title), quiet(caption)),
    h("div", { "aria-hidden": "true" }, drawing),
  );
}

/** @param {string[]} labels spread evenly from end to end */
function legend(labels) {
  return h(
    "div",
    { class: "ends" },
    labels.map((label) => quiet(label)),
  );
}

/**
 * A low chart from 0 to `max`.
 * @param {number} max
 * @param {kit.Layer[]} layers
 * @param {string[]} labels
 */
function band(max, layers, labels) {
  return [chart({ height: 30, margins: [8, 8], x: { min: 0, max }, layers }), legend(labels)];
}

/** @type {(colour: string, size: number, ...places: number[]) => kit.Layer} */
const stroke = (colour, size, ...places) => ({
  shape: "span",
  colour,
  size,
  points: places.map((x) => ({ x })),
});

/**
 * A stroke for each check-in. A machine's are evenly spaced, and a person's come in bursts.
 * @param {number[]} gaps in seconds
 */
export function rhythm(gaps) {
  const total = gaps.reduce((sum, gap) => sum + gap, 0);
  if (gaps.length < 3 || total <= 0) return undefined;
  let elapsed = 0;
  const points = [0, ...gaps].map((gap) => ({ x: (elapsed += gap) }));
  const sorted = gaps.toSorted((a, b) => a - b);
  const [least, usual, most] = [0, 0.5, 1].map((share) =>
    duration(sorted[Math.round(share * (gaps.length - 1))]),
  );
  return figure(
    "Rhythm",
    band(
      total,
      [stroke("--line", 1, 0, total), { shape: "rules", colour: "--accent", size: 2, points }],
      [`${duration(total)} earlier`, "latest"],
    ),
    `The last ${count(points.length)} came about ${usual} apart${least === most ? "" : ` (${least} to ${most})`}`,
  );
}

/**
 * A square for each address or port that was tried, or for each so many.
 * @param {number} servers
 * @param {number} ports
 */
export function spread(servers, ports) {
  const [many, noun] = servers >= ports ? [servers, "address"] : [ports, "port"];
  if (many < LEAST_SPREAD) return undefined;
  const least = Math.ceil(many / MOST_SQUARES);
  const each = Number(least.toPrecision(1));
  const squares = Array.from({ length: Math.ceil(many / each) }, () => h("i"));
  const parts = [servers > 0 && counted(servers, "address"), ports > 0 && counted(ports, "port")];
  return figure(
    "Spread",
    [h("div", { class: "squares" }, squares), legend([`A square is ${counted(each, noun)}`])],
    parts.filter(Boolean).join(", "),
  );
}

/**
 * How many of the site's hosts do the same, on a scale of powers of ten.
 * @param {number | undefined} others
 * @param {string} what they use
 */
export function rarity(others, what) {
  if (others === undefined) return undefined;
  const points = [{ x: Math.min(3, Math.log10(others + 1)) }];
  const colour = others < 3 ? "--warn" : "--accent";
  return figure(
    "Who else",
    band(
      3,
      [stroke("--line", 4, 0, 3), { shape: "dots", colour, size: 7, points }],
      ["1 host", "10", "100", "1,000"],
    ),
    others === 0
      ? `No other host of yours uses this ${what}`
      : `This ${what} is also used by ${counted(others, "other host")}`,
  );
}

/**
 * @param {string} title
 * @param {[name: string, value: number, text: string][]} parts of one whole
 */
export function shares(title, parts) {
  const total = parts.reduce((sum, [, value]) => sum + value, 0);
  if (total === 0) return undefined;
  return figure(
    title,
    band(
      total,
      [stroke("--line", 12, 0, total), stroke("--accent", 12, 0, parts[0][1])],
      parts.map(([name]) => name),
    ),
    parts.map(([name, , text]) => `${text} ${name}`).join(", "),
  );
}

/**
 * Rows that share a time axis: a name, and a drawing beside it.
 * @param {Span} span
 * @param {Lane[]} rows
 */
export function lanes({ from, until }, rows) {
  const x = { min: from, max: until, ticks: timeTicks(from, until, 6), grid: true };
  return h(
    "div",
    { class: "lanes" },
    rows.map(([name, height, layers], i) => {
      const labelled = i === rows.length - 1;
      return [
        h("div", {}, name),
        chart({
          height: height + (labelled ? 20 : 0),
          margins: [18, 18],
          x: { ...x, labelled },
          y: { min: 0 },
          layers,
        }),
      ];
    }),
  );
}

/**
 * A bar from one time to another, for a lane.
 * @param {Span} during
 * @param {string} colour
 * @returns {kit.Layer}
 */
export function stretch({ from, until }, colour) {
  const title = `${clock(from)} to ${clock(until)}`;
  return { shape: "span", colour, points: [{ x: from, title }, { x: until }] };
}

/**
 * An upright line at each time, for a lane.
 * @param {number[]} times
 * @returns {kit.Layer}
 */
export function moments(times) {
  return { shape: "rules", colour: "--ink", dash: [2, 3], points: times.map((x) => ({ x })) };
}

/**
 * A lane with a column for each hour, or for each few hours of a long span.
 * @param {Span} span
 * @param {Hour[]} hours
 * @param {string} title
 * @returns {Lane}
 */
export function hourlyLane(span, hours, title) {
  const size = HOUR_MS * Math.ceil((span.until - span.from) / HOUR_MS / MOST_BARS || 1);
  /** @type {Map<number, number>} */
  const sums = new Map();
  for (const { start: hour, flows } of hours.filter((one) => one.flows > 0)) {
    const start = span.from + Math.floor((Date.parse(hour) - span.from) / size) * size;
    sums.set(start, (sums.get(start) ?? 0) + flows);
  }
  const points = [...sums].map(([start, y]) => ({
    x: start + size / 2,
    y,
    title: `${clock(start).slice(0, 16)}: ${counted(y, "flow")}`,
  }));
  const unit = size === HOUR_MS ? "an hour" : `in ${counted(size / HOUR_MS, "hour")}`;
  return [
    [title, quiet(`up to ${count(Math.max(0, ...sums.values()))} ${unit}`)],
    64,
    [{ shape: "columns", colour: "--accent", opacity: 0.6, size: 0.88 * size, points }],
  ];
}

/**
 * The flows of each hour, over six hours at least.
 * @param {Hour[]} hours from the earliest, and at least one
 */
export function hourly(hours) {
  const until = Date.parse(hours[hours.length - 1].start) + HOUR_MS;
  const span = { from: Math.min(Date.parse(hours[0].start), until - 6 * HOUR_MS), until };
  return lanes(span, [hourlyLane(span, hours, "Flows")]);
}
