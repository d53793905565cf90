// Sorting and filters for a page's tables, kept in its address.
import { find, make, offer, recall, remember } from "./dom.js";

// A browser lays out thousands of rows slowly, so the rest wait behind a button. site.css has the same number.
const SHOWN = 150;

/** @param {HTMLElement} head */
const keyOf = (head) => (head.dataset.label ?? "").toLowerCase().replaceAll(/[^a-z0-9]+/g, "-");

/** @param {HTMLTableCellElement} cell */
const textOf = (cell) => cell.firstChild?.textContent?.trim() ?? "";

const collator = new Intl.Collator(undefined, { numeric: true });

class Table {
  /** @param {HTMLTableElement} element */
  constructor(element) {
    this.element = element;
    this.heads = [...element.rows[0].cells];
    this.rows = [...element.tBodies[0].rows].map((row) => ({ row, text: (row.textContent ?? "").toLowerCase() }));
    this.more = make("button", { type: "button", className: "more" });
    this.more.onclick = () => {
      element.classList.add("whole");
      this.show();
    };
    this.empty = make("p", { className: "note" }, "No row matches.");
    element.parentElement?.after(this.more, this.empty);
  }

  /** @param {string} key */
  values(key) {
    const column = this.heads.findIndex((head) => keyOf(head) === key);
    return column < 0 ? [] : this.rows.map(({ row }) => textOf(row.cells[column]));
  }

  matching() {
    const words = recall("q").toLowerCase().split(/\s+/);
    const wanted = this.heads
      .filter((head) => "filter" in head.dataset && recall(keyOf(head)))
      .map((head) => ({ column: head.cellIndex, text: recall(keyOf(head)) }));
    return this.rows
      .filter(
        ({ row, text }) =>
          words.every((word) => text.includes(word)) &&
          wanted.every((want) => textOf(row.cells[want.column]) === want.text),
      )
      .map(({ row }) => row);
  }

  /** @param {HTMLTableRowElement[]} rows */
  sorted(rows) {
    const sort = recall("sort");
    const sign = sort.startsWith("-") ? -1 : 1;
    const by = this.heads.find((head) => keyOf(head) === sort.replace(/^-/, ""));
    for (const head of this.heads) head.ariaSort = head !== by ? null : sign > 0 ? "ascending" : "descending";
    if (!by) return rows;
    const keyed = rows.map((row) => ({
      row,
      number: Number(row.cells[by.cellIndex].dataset.sort),
      text: textOf(row.cells[by.cellIndex]),
    }));
    // What was not measured goes last either way.
    keyed.sort((a, b) =>
      by.classList.contains("n")
        ? Number(Number.isNaN(a.number)) - Number(Number.isNaN(b.number)) || sign * (a.number - b.number) || 0
        : sign * collator.compare(a.text, b.text),
    );
    return keyed.map(({ row }) => row);
  }

  show() {
    const rows = this.sorted(this.matching());
    const shown = this.element.classList.contains("whole") ? rows : rows.slice(0, SHOWN);
    this.element.tBodies[0].replaceChildren(...shown);
    this.more.textContent = `Show all ${rows.length}`;
    this.more.hidden = shown.length === rows.length;
    this.empty.hidden = rows.length > 0;
  }
}

export function enableTables() {
  const tables = [...document.querySelectorAll("table")]
    .filter((table) => table.matches(".sortable"))
    .map((table) => new Table(table));
  /** @param {Record<string, string>} choices */
  const choose = (choices) => {
    remember(choices);
    for (const table of tables) table.show();
  };

  const heads = tables.flatMap((table) => table.heads);
  for (const head of heads) {
    const key = keyOf(head);
    const [first, second] = "descending" in head.dataset ? [`-${key}`, key] : [key, `-${key}`];
    head.append(
      make(
        "button",
        { type: "button", onclick: () => choose({ sort: recall("sort") === first ? second : first }) },
        ...head.childNodes,
      ),
    );
  }

  const form = document.querySelector("#filters");
  if (form instanceof HTMLFormElement) {
    form.onsubmit = (event) => event.preventDefault();
    const search = find(HTMLInputElement, "input", form);
    search.value = recall("q");
    search.oninput = () => choose({ q: search.value });
    for (const [key, head] of new Map(
      heads.filter((head) => "filter" in head.dataset).map((head) => [keyOf(head), head]),
    )) {
      const values = [...new Set([...tables.flatMap((table) => table.values(key)), recall(key)])]
        .filter(Boolean)
        .sort(collator.compare);
      if (values.length < 2 && !recall(key)) continue;
      const select = make("select", { name: key, onchange: () => choose({ [key]: select.value }) });
      offer(select, [["", "All"], ...values.map((value) => [value, value])], recall(key));
      form.append(make("label", {}, head.dataset.label ?? "", select));
    }
  }
  choose({});
}
