// A page of sections, one under the other.

/** @import { Child, Page } from "../types.js" */
import { fill, h } from "../lib/dom.js";

/** @typedef {{ element: HTMLElement, show: () => unknown }} Section */

/**
 * @param {string} title
 * @param {Child} lead
 * @param {(Section | HTMLElement | false | undefined)[]} parts Sections are loaded on each visit.
 * @returns {Page}
 */
export function sheetPage(title, lead, parts) {
  const sections = parts
    .filter((part) => typeof part === "object")
    .map((part) => (part instanceof HTMLElement ? { element: part, show() {} } : part));
  const element = h(
    "div",
    { class: "sheet" },
    h(
      "header",
      { class: "stack tight" },
      h("h1", {}, title),
      lead && h("p", { class: "muted" }, lead),
    ),
    sections.map((section) => section.element),
  );
  return { element, show: () => sections.forEach((section) => section.show()) };
}

/**
 * @param {string} title
 * @param {Child} action
 * @param {Child[]} content
 */
export function titled(title, action, ...content) {
  const heading = h("div", { class: "heading titled" }, h("h2", {}, title), action);
  return h("section", { class: "stack" }, heading, content);
}

/**
 * A list, or in its place the item that the address names.
 * @param {Page} list
 * @param {(item: string) => Page} pageOf
 * @returns {Page}
 */
export function listOrItem(list, pageOf) {
  const element = h("div", { class: "whole" });
  return {
    element,
    show(item) {
      const page = item ? pageOf(item) : list;
      fill(element, page.element);
      page.show(item);
    },
  };
}
