/** @import { Child } from "../types.js" */
import { append, h } from "../lib/dom.js";

/**
 * What is folded away, and made only when it is first opened.
 * @param {Child} summary
 * @param {() => Child} make
 */
export function fold(summary, make, isOpen = false) {
  const element = h("details", { class: "fold", open: isOpen }, h("summary", {}, summary));
  const fillIn = () => append(element, make());
  if (isOpen) fillIn();
  else element.addEventListener("toggle", fillIn, { once: true });
  return element;
}
