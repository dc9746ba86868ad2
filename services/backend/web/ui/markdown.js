// Shows Markdown. The backend parses it into a tree that has no HTML and no images.

/** @import { Child, MarkdownNode } from "../types.js" */
import { request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { codeBlock } from "./code.js";

/** All that the backend takes. */
export const LONGEST_PARSED_BYTES = 256 << 10;

/** @typedef {(text: string) => Child} Decorate Gets each run of text outside code and links. */
/** @typedef {(target: string, content: Child) => Child} Link Makes one that is no web address. */

/**
 * Never fails: what cannot be parsed is shown as it was written.
 * @param {string} text
 * @param {Decorate} decorate
 * @returns {Promise<HTMLElement>}
 */
export async function markdown(text, decorate = keep) {
  return (await parse({ text }, { decorate })) ?? plainText(decorate(text));
}

/**
 * A stored document. Null if it cannot be parsed.
 * @param {string} text
 * @param {Link} link
 * @param {number[]} [mark] The first character to mark, and the one after the last.
 */
export function markdownDocument(text, link, mark) {
  return parse({ text, is_document: true, mark }, { decorate: keep, link });
}

/** @param {Child} text */
export function plainText(text) {
  return h("div", { class: "plain" }, text);
}

/** @type {Decorate} */
function keep(text) {
  return text;
}

/**
 * @param {{ text: string, is_document?: boolean, mark?: number[] }} body
 * @param {{ decorate: Decorate, link?: Link }} makers
 */
async function parse(body, makers) {
  const isParsed = body.text.trim() && new Blob([body.text]).size <= LONGEST_PARSED_BYTES;
  const tree = isParsed && (await request("/api/markdown", { body }).catch(() => null));
  return tree ? h("div", { class: "prose" }, build(tree.nodes, makers)) : null;
}

/**
 * @param {MarkdownNode[]} nodes
 * @param {{ decorate: Decorate, link?: Link }} makers
 * @returns {Child}
 */
function build(nodes, makers) {
  return nodes.map((node) => {
    if (typeof node === "string") return makers.decorate(node);
    const { tag, children, href, target, start, align } = node;
    const isVerbatim = ["pre", "code", "a"].includes(tag);
    const content = build(children, isVerbatim ? { decorate: keep } : makers);
    if (tag === "pre") return codeBlock(textOf(node).replace(/\n$/, ""), content);
    if (tag === "a") {
      return h("a", { href, title: href, target: "_blank", rel: "noreferrer" }, content);
    }
    if (target !== undefined && makers.link) return makers.link(target, content);
    const element = h(tag, { start, class: align && `align-${align}` }, content);
    return tag === "table" ? h("div", { class: "table", tabindex: 0 }, element) : element;
  });
}

/**
 * @param {MarkdownNode} node
 * @returns {string}
 */
function textOf(node) {
  return typeof node === "string" ? node : node.children.map(textOf).join("");
}
