/** @import { Child } from "../types.js" */
import { fill, h } from "../lib/dom.js";

/**
 * Shows one card in place of the whole page.
 * @param {Child} title
 * @param {Child} lead
 * @param {Child[]} content
 */
export function showGate(title, lead, ...content) {
  const card = h(
    "div",
    { class: "card stack" },
    h("img", { src: "/assets/icon.svg", alt: "", width: 40, height: 40 }),
    h("div", {}, h("h1", {}, title), lead && h("p", { class: "muted" }, lead)),
    content,
  );
  fill(document.body, h("main", { class: "gate" }, card));
}
