// What the console uses of Chart.js 3, which index.html loads. Only the type checker reads this file.
declare class Chart {
  constructor(canvas: HTMLCanvasElement, configuration: object);
  ctx: CanvasRenderingContext2D;
  chartArea: { top: number; height: number };
  scales: { x: { getPixelForValue(value: number): number } };
  draw(): void;
  destroy(): void;
}
