import { addressOf } from "../lib/address.js";
import { h, markCurrent } from "../lib/dom.js";

const TABS = { documents: "Library", collections: "Collections" };

/**
 * @param {keyof typeof TABS} current
 * @param {HTMLElement} content
 */
export function underTabs(current, content) {
  const links = Object.entries(TABS).map(([page, title]) =>
    h("a", { href: addressOf(page) }, title),
  );
  const tabs = h("nav", { class: "tabs", "aria-label": "Library and collections" }, links);
  markCurrent(tabs, addressOf(current));
  return h("div", { class: "tabbed" }, tabs, content);
}
