import { find, make, offer, recall, remember } from "./dom.js";

/** @import {Config, Fact} from "./lab.d.ts" */

/**
 * @param {Config} a
 * @param {Config} b
 * @param {string} group
 */
function rowsOf(a, b, group) {
  const facts = [...a.facts, ...b.facts].filter((fact) => fact.group === group);
  const rows = [...new Set(facts.map(({ label }) => label))].map((label) => {
    const [first, second] = [a, b].map((config) =>
      config.facts.find((fact) => fact.group === group && fact.label === label),
    );
    const ratio = first?.value && second?.value ? `× ${(second.value / first.value).toFixed(2)}` : "";
    const differs = ["Conditions", "Settings"].includes(group) && first?.text !== second?.text;
    const paired = group.startsWith("Scores") ? window.lab.paired[`${a.id} ${b.id}`]?.[label] : "";
    const cells = [
      first?.text ?? "–",
      differs ? make("mark", {}, second?.text ?? "–") : (second?.text ?? "–"),
      paired || ratio,
    ];
    return make("tr", {}, make("th", { scope: "row" }, label), ...cells.map((cell) => make("td", {}, cell)));
  });
  return rows.length
    ? [make("tr", { className: "group" }, make("th", { scope: "rowgroup", colSpan: 4 }, group)), ...rows]
    : [];
}

/**
 * @param {Config} a
 * @param {Config} b
 */
function caveatOf(a, b) {
  /** @param {string} label */
  const differ = (label) =>
    new Set([a, b].map(({ facts }) => facts.find((fact) => fact.label === label)?.text)).size > 1;
  return [
    differ("Machine") && "These ran on different machines.",
    differ("Chat protocol") && "Their chat protocols differ, so they did not do the same work.",
    "Speeds a few percent apart may be noise. A difference of scores is paired by task, ± one standard error.",
  ]
    .filter(Boolean)
    .join(" ");
}

export function compare() {
  const { configs } = window.lab;
  const several = configs.some(({ machine }) => machine !== configs[0].machine);
  const selects = ["a", "b"].map((name, index) => {
    const select = find(HTMLSelectElement, `#compare [name=${name}]`);
    offer(
      select,
      configs.map(({ id, name, machine }) => [id, several ? `${name} · ${machine}` : name]),
      recall(name),
      configs[index].id,
    );
    return select;
  });
  const lost = selects.some((select) => recall(select.name) && recall(select.name) !== select.value);
  const show = () => {
    const [a, b] = selects.map((select) => configs[select.selectedIndex]);
    remember({ a: a.id, b: b.id });
    const heads = ["Figure", make("a", { href: a.href }, a.name), make("a", { href: b.href }, b.name), "B against A"];
    const bodies = ["Scores, %", "Speed and cost", "Conditions", "Settings"].map((group) =>
      make("tbody", {}, ...rowsOf(a, b, group)),
    );
    find(HTMLTableElement, "table").replaceChildren(
      make("thead", {}, make("tr", {}, ...heads.map((head) => make("th", { scope: "col" }, head)))),
      ...bodies,
    );
    find(HTMLElement, "#caveat").textContent = caveatOf(a, b);
  };
  find(HTMLFormElement, "#compare").onchange = show;
  find(HTMLButtonElement, "#compare button").onclick = () => {
    [selects[0].value, selects[1].value] = [selects[1].value, selects[0].value];
    show();
  };
  show();
  if (lost)
    find(HTMLElement, "#caveat").prepend(
      make("b", {}, "A config of that address is no longer on this site, so another is shown. "),
    );
}
