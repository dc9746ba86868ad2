// Where a document is from: its collection, its folder, its date and its original.

/** @import { Child, Labels } from "../types.js" */
import { h } from "../lib/dom.js";
import { day } from "../lib/format.js";
import { DEFAULT } from "./choices.js";

/**
 * Its collection and date, as far as they say something.
 * @param {Labels} labels
 */
export function originOf({ collection, updated_at: time }) {
  return [collection !== DEFAULT && collection, time && day(time)].filter(Boolean).join(" · ");
}

/**
 * Its id, less the collection's name and the `file:` of one that the command line sent.
 * @param {Labels & { document_id: string }} document
 */
export function pathOf({ document_id: id, collection }) {
  const isPrefixed = collection !== DEFAULT && id.startsWith(`${collection}/`);
  return (isPrefixed ? id.slice(id.indexOf("/") + 1) : id).replace(/^file:(?=\/)/, "");
}

/**
 * The end of its id, which tells it from another of its title.
 * @param {{ document_id: string }} document
 */
export function folderOf({ document_id: id }) {
  return id.split("/").slice(-2).join("/");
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

/**
 * A path that is too long loses its start, as its end tells it from others.
 * @param {Child} path
 */
export function pathLine(path, look = "hint") {
  return h("span", { class: `clip path ${look}` }, h("bdi", {}, path));
}
