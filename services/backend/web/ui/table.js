/** @import { Child } from "../types.js" */
import { h } from "../lib/dom.js";

/**
 * A table that scrolls sideways where it is too wide.
 * @param {string} label
 * @param {string[]} columns
 * @param {HTMLElement} body
 * @param {"" | "records" | "figures"} look
 */
export function table(label, columns, body, look = "") {
  const names = columns.map((name) => h("th", {}, name));
  return h(
    "div",
    { class: `card grid ${look}`, tabindex: 0 },
    h("table", { "aria-label": label }, h("thead", {}, h("tr", {}, names)), body),
  );
}

/** @param {Child[]} cells */
export function tableRow(cells) {
  return h(
    "tr",
    {},
    cells.map((cell) => h("td", {}, cell)),
  );
}
