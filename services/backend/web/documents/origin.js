// Where a document is from: its collection, its date and its original.

/** @import { Child, Labels } from "../types.js" */
import { h } from "../lib/dom.js";
import { day } from "../lib/format.js";
import { DEFAULT } from "./collections.js";

/**
 * Its collection and date, as far as they say something.
 * @param {Labels} labels
 */
export function originOf({ collection, updated_at: time }) {
  return [collection !== DEFAULT && collection, time && day(time)].filter(Boolean).join(" · ");
}

/**
 * A source chose the address, and any but a web address could run a script.
 * @param {Labels} labels
 * @param {Child} text
 * @param {string} look Its class.
 */
export function originalLink({ url }, text, look) {
  const address = URL.parse(url ?? "");
  if (!address || !["http:", "https:"].includes(address.protocol)) return null;
  const { href } = address;
  const safely = { target: "_blank", rel: "noopener noreferrer" };
  return h("a", { class: look, href, title: href, ...safely }, text);
}
