/** @import { Child } from "../types.js" */
import { h } from "../lib/dom.js";
import { icon } from "../ui/icons.js";

/**
 * Something to know, where nothing has failed.
 * @param {string} text
 * @param {Child} [remedy]
 */
export function caution(text, remedy) {
  return h(
    "div",
    { class: "notice warn", role: "status" },
    icon("alert"),
    h("p", {}, text),
    remedy,
  );
}
