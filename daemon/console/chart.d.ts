// What chart_kit.js draws, and what it uses of Chart.js 3. Only the type checker reads this file.
declare namespace kit {
  interface Point {
    x: number;
    /** Absent, it breaks a line. The other shapes but columns take 0 to 1, and 0.5 without it. */
    y?: number;
    /** Shown while this is the nearest one to the pointer. */
    title?: string;
  }
  interface Layer {
    /** A span is a thick, round line. A rule is upright, and as tall as the plot. */
    shape: "line" | "columns" | "span" | "dots" | "triangles" | "rules";
    /** The name of a CSS variable. */
    colour: string;
    points: Point[];
    opacity?: number;
    /** Pixels of a stroke or a radius. Of columns, their width on the horizontal scale. */
    size?: number;
    dash?: number[];
    upsideDown?: boolean;
  }
  interface Scale {
    min?: number;
    max?: number;
    /** Instead of those, values that a range between round numbers is to hold. */
    suggestedMin?: number;
    suggestedMax?: number;
    /** Whether ticks lie on whole numbers only. */
    whole?: boolean;
    /** Without these, Chart.js finds round numbers and writes them in `format`. */
    ticks?: [place: number, text: string][];
    format?: Intl.NumberFormatOptions;
    labelled?: boolean;
    grid?: boolean;
  }
  interface Spec {
    height: number;
    /** In pixels, left and right of the plot. Charts with the same ones line up. */
    margins: [left: number, right: number];
    x: Scale & { min: number; max: number };
    y?: Scale;
    /** From the back to the front. */
    layers: Layer[];
  }
}

interface HTMLElementTagNameMap {
  "driftgate-chart": DriftgateChart;
}

declare class Chart {
  constructor(canvas: HTMLCanvasElement, configuration: object);
  ctx: CanvasRenderingContext2D;
  chartArea: { top: number; height: number };
  scales: { x: { getPixelForValue(value: number): number } };
  draw(): void;
  destroy(): void;
}
