// <driftgate-chart data-spec="JSON"> has Chart.js draw a kit.Spec of chart.d.ts, in the page's colours
// and at its width. The reports hold this file too, so it imports nothing.
"use strict";

const LABEL_HEIGHT = 20;

/**
 * @param {kit.Layer} layer
 * @param {string} colour
 * @param {number} pixelsPerUnit of the horizontal scale
 */
function datasetOf({ shape, points, size, dash = [], upsideDown }, colour, pixelsPerUnit) {
  const look = { borderColor: colour, backgroundColor: colour, borderDash: dash, pointRadius: 0 };
  if (shape === "columns") {
    const barThickness = Math.max(1, (size ?? 1) * pixelsPerUnit);
    return { ...look, type: "bar", data: points, barThickness, minBarLength: 2, grouped: false };
  }
  if (shape === "line") {
    const isLone = (/** @type {number} */ i) =>
      (points[i - 1]?.y ?? points[i + 1]?.y) === undefined;
    const data = points.map((point) => ({ y: null, ...point }));
    const pointRadius = points.map((_, i) => (isLone(i) ? 1 : 0));
    return { ...look, data, borderWidth: size ?? 1.75, borderJoinStyle: "round", pointRadius };
  }
  const placed = { ...look, yAxisID: "unit", clip: false };
  if (shape === "rules") {
    const data = points.flatMap((point) => [0, 1, null].map((y) => ({ ...point, y })));
    return { ...placed, data, borderWidth: size ?? 1 };
  }
  const data = points.map((point) => ({ y: 0.5, ...point }));
  // Its ends are points, since a canvas leaves out a line without length.
  if (shape === "span")
    return {
      ...placed,
      data,
      borderWidth: size ?? 10,
      pointRadius: (size ?? 10) / 2,
      pointBorderWidth: 0,
    };
  return {
    ...placed,
    data,
    showLine: false,
    borderWidth: 0,
    pointStyle: shape === "dots" ? "circle" : "triangle",
    pointRotation: upsideDown ? 180 : 0,
    pointRadius: size ?? 6,
  };
}

/**
 * @param {kit.Scale} scale
 * @param {(name: string) => string} colourOf
 * @param {object} room what the scale takes of the canvas, whatever its labels
 */
function scaleOf(
  { ticks, format, whole, labelled = false, grid = false, ...range },
  colourOf,
  room,
) {
  const texts = new Map(ticks);
  return {
    type: "linear",
    ...range,
    offset: false,
    grid: {
      display: grid,
      color: colourOf("--line"),
      drawBorder: false,
      drawTicks: false,
      offset: false,
    },
    ticks: {
      display: labelled,
      color: colourOf("--quiet"),
      font: { family: getComputedStyle(document.body).fontFamily, size: 11 },
      padding: 6,
      maxRotation: 0,
      format,
      precision: whole ? 0 : undefined,
      ...(ticks && { autoSkip: false, callback: (/** @type {number} */ at) => texts.get(at) }),
      ...(!ticks && { maxTicksLimit: 6, includeBounds: false }),
    },
    afterBuildTicks: (/** @type {object} */ built) =>
      ticks && Object.assign(built, { ticks: ticks.map(([value]) => ({ value })) }),
    afterFit: (/** @type {object} */ fitted) =>
      Object.assign(fitted, { paddingLeft: 0, paddingRight: 0, ...room }),
  };
}

class DriftgateChart extends HTMLElement {
  // In a shadow, so that two elements with one spec stay equal nodes once they are drawn.
  #shadow = this.attachShadow({ mode: "open" });
  /** @type {Chart | undefined} */
  #chart;
  /** @type {number | undefined} */
  #cursor;
  #width = 0;
  #listening = new AbortController();
  #resizes = new ResizeObserver(() => {
    if (this.clientWidth !== this.#width) requestAnimationFrame(() => this.#draw());
  });

  connectedCallback() {
    this.#listening = new AbortController();
    const { signal } = this.#listening;
    for (const medium of ["(prefers-color-scheme: dark)", "print"])
      matchMedia(medium).addEventListener("change", () => this.#draw(), { signal });
    this.#resizes.observe(this);
    this.#draw();
  }

  disconnectedCallback() {
    this.#listening.abort();
    this.#resizes.disconnect();
    this.#chart?.destroy();
    this.#chart = undefined;
  }

  /** @param {number | undefined} place on the horizontal scale, of an upright line */
  moveCursor(place) {
    this.#cursor = place;
    this.#chart?.draw();
  }

  #draw() {
    this.#width = this.clientWidth;
    if (this.#width === 0) return;
    /** @type {kit.Spec} */
    const { height, margins, x, y = {}, layers } = JSON.parse(this.dataset.spec ?? "");
    const looks = getComputedStyle(this);
    const colourOf = (/** @type {string} */ name) => looks.getPropertyValue(name).trim();
    const pixelsPerUnit = (this.#width - margins[0] - margins[1]) / (x.max - x.min);
    const datasets = layers.toReversed().map((layer) => {
      const alpha = Math.round(255 * (layer.opacity ?? 1));
      const colour = colourOf(layer.colour) + alpha.toString(16).padStart(2, "0");
      return datasetOf(layer, colour, pixelsPerUnit);
    });
    const canvas = Object.assign(document.createElement("canvas"), {
      width: this.#width,
      height,
      part: "canvas",
    });
    this.#chart?.destroy();
    this.#shadow.replaceChildren(canvas);
    const rim = y.labelled ? 7 : 0;
    const titled = layers.flatMap(({ points }) => points.filter(({ title }) => title));
    // Chart.js draws its tooltips inside the canvas, and most of ours are too low for one.
    canvas.addEventListener("pointermove", ({ offsetX }) => {
      const place = x.min + (offsetX - margins[0]) / pixelsPerUnit;
      const gaps = titled.map((point) => Math.abs(point.x - place));
      canvas.title = titled[gaps.indexOf(Math.min(...gaps))]?.title ?? "";
    });
    /** @param {Chart} chart */
    const afterDraw = ({ ctx, chartArea, scales }) => {
      if (this.#cursor === undefined) return;
      ctx.fillStyle = colourOf("--ink");
      ctx.fillRect(scales.x.getPixelForValue(this.#cursor), chartArea.top, 1, chartArea.height);
    };
    this.#chart = new Chart(canvas, {
      type: "line",
      data: { datasets },
      options: {
        responsive: false,
        animation: false,
        locale: "en-US",
        events: [],
        layout: {
          autoPadding: false,
          padding: { top: rim, bottom: x.labelled ? 0 : rim, right: margins[1] },
        },
        plugins: { legend: false, tooltip: false },
        scales: {
          x: scaleOf(x, colourOf, { height: x.labelled ? LABEL_HEIGHT : 0 }),
          y: scaleOf(y, colourOf, { width: margins[0], paddingTop: 0, paddingBottom: 0 }),
          unit: { axis: "y", display: false, min: 0, max: 1 },
        },
      },
      plugins: [{ afterDraw }],
    });
  }
}

customElements.define("driftgate-chart", DriftgateChart);
