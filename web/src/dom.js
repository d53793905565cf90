/**
 * Children that are strings become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(...children);
  return element;
}

/**
 * @template {Element} Type
 * @param {new () => Type} type
 * @param {string} selector
 * @param {ParentNode} within
 */
export function find(type, selector, within = document) {
  const element = within.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`The page has no ${selector}`);
  return element;
}

/** @param {string} name */
export function recall(name) {
  return new URLSearchParams(location.search).get(name) ?? "";
}

/**
 * Keeps choices in the page's address. An empty one is left out.
 * @param {Record<string, string>} choices
 */
export function remember(choices) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(choices)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  if (url.href !== location.href) history.replaceState(null, "", url);
}

/**
 * Fills a list, and picks the first of `wanted` that it has.
 * @param {HTMLSelectElement} select
 * @param {string[][]} options each a value and its text
 * @param {string[]} wanted
 */
export function offer(select, options, ...wanted) {
  select.replaceChildren(...options.map(([value, text]) => make("option", { value }, text)));
  select.value = wanted.find((choice) => options.some(([value]) => value === choice)) ?? options[0]?.[0] ?? "";
}
