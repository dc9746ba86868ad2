// Lays a document's text out. A `mark` is its first marked character, and the one after its last.

/** @import { Child } from "../types.js" */
/** @import { Layout } from "./types.js" */
import { h } from "../lib/dom.js";
import { markdownDocument, plainText } from "../ui/markdown.js";
import { decoded, documentAddress } from "./address.js";

const FRONT_MATTER = /^\s*(---|\+\+\+)[ \t]*\r?\n([^]*?\n)(?:\1|\.\.\.)[ \t]*(?:\r?\n|$)/;

/**
 * @param {string[]} characters
 * @param {number[] | undefined} mark
 * @param {{ page: number, start: number }[]} pages One that began earlier starts at -1.
 * @returns {Child}
 */
export function asWritten(characters, mark, pages) {
  if (pages.length === 0) return plainText(marked(characters, 0, characters.length, mark));
  return pages.map(({ page, start }, index) => {
    const end = pages[index + 1]?.start ?? characters.length;
    const label = start < 0 ? `Page ${page}, continued` : `Page ${page}`;
    const text = marked(characters, index === 0 ? 0 : Math.max(start, 0), end, mark);
    return end > 0 && h("div", {}, h("h3", { class: "page-number" }, label), plainText(text));
  });
}

/**
 * Null if it cannot be parsed.
 * @param {string[]} characters
 * @param {number[] | undefined} mark
 * @param {string} id
 * @param {Layout} layout
 * @returns {Promise<Child>}
 */
export async function asMarkdown(characters, mark, id, { targets }) {
  const [whole = "", , fields = ""] = FRONT_MATTER.exec(characters.join("")) ?? [];
  // A text may also begin with a paragraph between two rules.
  const start = /^[\w"' -]+[:=]/m.test(fields) ? [...whole].length : 0;

  /**
   * @param {string} target
   * @param {Child} content
   */
  function link(target, content) {
    const [path, heading = ""] = target.split("#");
    const to = path ? Object.hasOwn(targets, target) && targets[target] : id;
    return to
      ? h("a", { href: documentAddress(to, { heading: decoded(heading) }) }, content)
      : h("span", { class: "unlinked", title: `${target} is not among the documents` }, content);
  }

  const inBody = mark?.map((index) => Math.max(index - start, 0));
  const body = await markdownDocument(characters.slice(start).join(""), link, inBody);
  const frontMatter = h(
    "details",
    { class: "fold front-matter", open: (mark?.[0] ?? start) < start },
    h("summary", {}, "Front matter"),
    h("pre", { class: "plain" }, marked(characters, 0, start, mark)),
  );
  return body && [start > 0 && frontMatter, body];
}

/**
 * The heading that a link's `#name` means. Sites differ in what they make of punctuation, and number
 * the headings that repeat.
 * @param {Element} within
 * @param {string} name
 */
export function headingNamed(within, name) {
  const bare = (/** @type {string} */ text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  const headings = [...within.querySelectorAll(".prose :is(h1, h2, h3, h4, h5, h6)")];
  const named = (/** @type {string} */ text) =>
    headings.filter((heading) => bare(heading.textContent) === bare(text));
  const [, stem = "", repeat = ""] = /^(.*)[-_](\d+)$/.exec(name) ?? [];
  return named(name)[0] ?? (stem ? named(stem)[Number(repeat)] : undefined);
}

/**
 * @param {string[]} characters
 * @param {number} start
 * @param {number} end
 * @param {number[]} [mark]
 */
function marked(characters, start, end, mark = []) {
  const [from = end, to = end] = mark.map((index) => Math.min(Math.max(index, start), end));
  const text = (/** @type {number} */ a, /** @type {number} */ b) =>
    characters.slice(a, b).join("");
  return [text(start, from), from < to && h("mark", {}, text(from, to)), text(to, end).trimEnd()];
}
