import * as Plot from "@observablehq/plot";
import { draw } from "./charts.js";
import { find, make, offer, recall, remember } from "./dom.js";

/** @import {Config, Measure} from "./lab.d.ts" */

/**
 * Those that no other beats on one axis without losing on the other, the best on `y` first.
 * @param {Config[]} configs
 * @param {Measure} x
 * @param {Measure} y
 */
function frontierOf(configs, x, y) {
  /** @type {(config: Config, measure: Measure) => number} */
  const merit = (config, measure) => config.figures[measure.key].value * (measure.higher ? 1 : -1);
  /** @type {Config[]} */
  const frontier = [];
  for (const config of configs.toSorted((a, b) => merit(b, y) - merit(a, y) || merit(b, x) - merit(a, x))) {
    const last = frontier.at(-1);
    const equal = last && merit(config, x) === merit(last, x) && merit(config, y) === merit(last, y);
    if (!last || equal || merit(config, x) > merit(last, x)) frontier.push(config);
  }
  return frontier;
}

/** @param {Measure} measure */
const titleOf = (measure) => `${measure.label}, ${measure.unit}`;

/**
 * @param {{all: Config[], allowed: Config[], frontier: Config[], x: Measure, y: Measure}} view
 * @param {number} width
 * @returns {Plot.PlotOptions}
 */
function scatter({ all, allowed, frontier, x, y }, width) {
  /** @type {(measure: Measure, end?: "value" | "low" | "high") => (config: Config) => number | null} */
  const read =
    (measure, end = "value") =>
    (config) =>
      config.figures[measure.key][end];
  const place = { x: read(x), y: read(y) };
  const right = Math.max(...all.map((config) => config.figures[x.key].value));
  /** @param {boolean} leftwards */
  const names = (leftwards) =>
    Plot.text(
      frontier
        .slice(0, width > 600 ? 8 : 2)
        .filter((config) => config.figures[x.key].value > right * 0.7 === leftwards),
      {
        ...place,
        text: "name",
        textAnchor: leftwards ? "end" : "start",
        dx: leftwards ? -8 : 8,
        dy: -12,
        stroke: "var(--surface)",
        fill: "var(--text)",
      },
    );
  return {
    height: width > 600 ? 440 : 320,
    x: { label: `${titleOf(x)} (${x.higher ? "higher" : "lower"} is better)`, zero: true, nice: true, grid: true },
    y: { label: `${titleOf(y)} (${y.higher ? "higher" : "lower"} is better)` },
    marks: [
      Plot.dot(all, { ...place, r: 4, stroke: "currentColor", strokeOpacity: 0.3 }),
      Plot.ruleX(allowed, { x: place.x, y1: read(y, "low"), y2: read(y, "high"), strokeOpacity: 0.35 }),
      Plot.line(frontier, { ...place, stroke: "var(--accent)", strokeDasharray: "4 4" }),
      Plot.dot(allowed, { ...place, r: 4.5, fill: "currentColor" }),
      Plot.dot(frontier, { ...place, r: 6.5, fill: "var(--accent)", stroke: "var(--surface)" }),
      names(false),
      names(true),
      Plot.tip(
        all,
        Plot.pointer({
          ...place,
          title: (config) => `${config.name}\n${config.texts[y.key]} ${y.unit}, ${config.texts[x.key]} ${x.unit}`,
        }),
      ),
    ],
  };
}

/**
 * A slider that starts with no limit, and is hidden where nothing was measured.
 * @param {HTMLInputElement} slider
 * @param {number[]} values
 * @param {"min" | "max"} open its end that means no limit
 * @param {string} unit
 */
function readSlider(slider, values, open, unit) {
  slider.max = String(Math.ceil(Math.max(0, ...values)) + (open === "max" ? 1 : 0));
  slider.value = recall(slider.name) || slider[open];
  const label = slider.labels?.[0] ?? slider;
  label.hidden = values.length === 0;
  const limit = label.hidden || slider.value === slider[open] ? null : Number(slider.value);
  find(HTMLElement, "b", label).textContent = limit === null ? "any" : `${limit} ${unit}`;
  return limit;
}

function readView() {
  const { configs, measures } = window.lab;
  /** @param {string} name */
  const select = (name) => find(HTMLSelectElement, `#explore [name=${name}]`);
  const machines = [...new Set(configs.map(({ machine }) => machine))];
  offer(
    select("machine"),
    machines.map((name) => [name, name]),
    recall("machine"),
  );
  for (const label of select("machine").labels) label.hidden = machines.length < 2;
  const here = configs.filter(({ machine }) => machine === select("machine").value);

  /** @type {(name: string, ...wanted: string[]) => Measure} */
  const axis = (name, ...wanted) => {
    const known = measures.filter(({ key }) => here.some(({ figures }) => key in figures));
    offer(
      select(name),
      known.map((measure) => [measure.key, titleOf(measure)]),
      recall(name),
      ...wanted,
    );
    return measures.find(({ key }) => key === select(name).value) ?? measures[0];
  };
  const y = axis("y", "quick_score", "decode_tok_s");
  const x = axis("x", ...["decode_tok_s", "vram_gib", "model_gib", "ttft_ms"].filter((key) => key !== y.key));

  /** @param {string} key */
  const values = (key) => here.flatMap(({ figures }) => figures[key]?.value ?? []);
  const vram = readSlider(find(HTMLInputElement, "[name=vram]"), values("vram_gib"), "max", "GiB");
  const speed = readSlider(find(HTMLInputElement, "[name=speed]"), values("decode_tok_s"), "min", "tok/s");
  const all = here.filter(({ figures }) => x.key in figures && y.key in figures);
  // A figure that was not measured meets no limit.
  const allowed = all.filter(
    ({ figures }) =>
      (vram === null || figures.vram_gib?.value <= vram) && (speed === null || figures.decode_tok_s?.value >= speed),
  );
  return { all, allowed, frontier: frontierOf(allowed, x, y), x, y };
}

export function explore() {
  let view = readView();
  const paint = draw(
    find(HTMLElement, "#explore .plot"),
    "Configs, with the frontier marked. The table lists it.",
    (width) => scatter(view, width),
  );
  const describe = () => {
    const { all, allowed, frontier, x, y } = view;
    const [best] = frontier;
    find(HTMLElement, "#explore figcaption").replaceChildren(
      make(
        "b",
        {},
        best ? `${best.name} leads, at ${best.texts[y.key]} ${y.unit}` : "No config is within these limits",
      ),
      `${allowed.length} of ${all.length} configs are within your limits. Hollow dots are not. Bars are as on the home page.`,
    );
    const heads = ["On the frontier", titleOf(y), titleOf(x)].map((text, index) =>
      make("th", { scope: "col", className: index ? "n" : "" }, text),
    );
    const rows = frontier.map(({ name, href, texts, tags }) =>
      make(
        "tr",
        {},
        make(
          "th",
          { scope: "row" },
          make("a", { href }, name),
          ...tags.flatMap((tag) => [" ", make("span", { className: "tag" }, tag)]),
        ),
        ...[y, x].map(({ key }) => make("td", { className: "n" }, texts[key])),
      ),
    );
    find(HTMLElement, "#explore table").replaceChildren(
      make("thead", {}, make("tr", {}, ...heads)),
      make("tbody", {}, ...rows),
    );
  };
  find(HTMLFormElement, "#explore form").oninput = ({ target }) => {
    if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement)
      remember({ [target.name]: target.value });
    view = readView();
    describe();
    paint();
  };
  describe();
}
