import * as Plot from "@observablehq/plot";
import { make } from "./dom.js";

/** @typedef {{form: string, x: string, y: string, series: {name: string, points: number[][]}[]}} Lines */

const COLOURS = [1, 2, 3, 4, 5, 6, 7, 8].map((number) => `var(--series-${number})`);

/** @param {number} value */
const tick = (value) => value.toLocaleString("en", { maximumSignificantDigits: 4 });

/**
 * Draws in `holder` now, and again whenever its width changes. Returns a function that draws at once.
 * @param {HTMLElement} holder
 * @param {string} label for those who cannot see it
 * @param {(width: number) => Plot.PlotOptions} options
 */
export function draw(holder, label, options) {
  let width = 0;
  const paint = () => {
    width = holder.clientWidth;
    if (width === 0) return;
    const given = options(width);
    const svg = Plot.plot({
      width,
      height: Math.min(400, holder.clientHeight),
      marginLeft: 52,
      marginRight: 24,
      marginTop: 28,
      marginBottom: 40,
      style: { fontSize: "12px", fontFamily: "inherit", overflow: "visible" },
      ...given,
      x: { tickFormat: tick, labelArrow: "none", labelAnchor: "center", ticks: Math.min(8, width / 90), ...given.x },
      y: {
        tickFormat: tick,
        labelArrow: "none",
        grid: true,
        zero: true,
        nice: true,
        ticks: 5,
        tickSize: 0,
        ...given.y,
      },
    });
    for (const part of svg.querySelectorAll("[aria-label]")) part.removeAttribute("aria-label");
    svg.role = "img";
    svg.ariaLabel = label;
    holder.replaceChildren(svg);
  };
  new ResizeObserver(() => width !== holder.clientWidth && paint()).observe(holder);
  return paint;
}

/** @param {Lines} lines */
function marksOf({ form, series }) {
  const points = series.flatMap(({ name, points }, line) =>
    points.map(([x, y, low, high]) => ({ name, line, x, y, low, high })),
  );
  if (form === "spans") return [Plot.ruleY(points, { x1: "x", x2: "y", y: "low", stroke: "name" })];
  const steps = form === "steps";
  return [
    Plot.ruleY([0], { strokeOpacity: 0.3 }),
    Plot.line(points, {
      x: "x",
      y: "y",
      z: "line",
      stroke: "name",
      strokeWidth: steps ? 2 : 1.4,
      marker: steps ? "dot" : null,
    }),
    Plot.ruleX(points, { x: "x", y1: "low", y2: "high", stroke: "name" }),
    Plot.tip(points, Plot.pointer({ x: "x", y: "y", title: ({ name, x, y }) => `${name}\n${tick(y)} at ${tick(x)}` })),
  ];
}

/** @param {HTMLElement} figure */
export function drawLines(figure) {
  /** @type {Lines} */
  const lines = JSON.parse(figure.dataset.lines ?? "");
  const names = [...new Set(lines.series.filter(({ points }) => points.length > 0).map(({ name }) => name))];
  const holder = make("div", { className: "plot" });
  figure.append(holder);
  if (names.length > 1) {
    const keys = names.map((name, index) => {
      const swatch = make("i");
      swatch.style.background = COLOURS[index % COLOURS.length];
      return make("span", {}, swatch, name);
    });
    figure.append(make("p", { className: "legend" }, ...keys));
  }
  draw(holder, `${lines.y} against ${lines.x}`, () => ({
    x: { label: lines.x, zero: true },
    y: { label: lines.y },
    color: { domain: names, range: COLOURS },
    marks: marksOf(lines),
  }));
}
