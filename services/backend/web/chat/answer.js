// An answer's text, with citations that open their passages.

/** @import { Child, Passage, Reply } from "../types.js" */
import { folderOf, originalLink } from "../documents/origin.js";
import { openPassages, placeOf } from "../documents/passage.js";
import { fill, h } from "../lib/dom.js";
import { markdown, plainText } from "../ui/markdown.js";
import { citation, linkCitations } from "./citations.js";

/** The `model` of the built-in planner's replies. */
export const PLANNER = "builtin";
const DRAFT_PAUSE_MS = 120;

/**
 * Shows text as it streams in, with one request to parse it at a time.
 * @param {Element} element
 * @param {boolean} isMarkdown The planner's text is not.
 */
export function createDraft(element, isMarkdown) {
  let draft = { text: "", isParsing: false };
  async function catchUp() {
    const own = draft;
    own.isParsing = true;
    for (let shown = ""; own === draft && shown !== own.text;) {
      shown = own.text;
      const parsed = isMarkdown ? await markdown(shown) : plainText(shown);
      if (own === draft) fill(element, parsed);
      await new Promise((resume) => setTimeout(resume, DRAFT_PAUSE_MS));
    }
    own.isParsing = false;
  }
  return {
    /** @param {string} text */
    add(text) {
      draft.text += text;
      if (!draft.isParsing) catchUp();
    },
    /** Ends this draft, and returns its text. */
    take() {
      const { text } = draft;
      draft = { text: "", isParsing: false };
      return text;
    },
  };
}

/**
 * @param {Reply} reply
 * @returns {Promise<Child>}
 */
export function answerOf({ response, sources, model }) {
  return model === PLANNER
    ? quotations(response, sources)
    : markdown(response, (text) => linkCitations(text, sources));
}

/** @param {Passage[]} sources */
export function sourceList(sources) {
  /** @param {Passage} source */
  const hasNamesake = ({ title, document_id: id }) =>
    sources.some((other) => other.title === title && other.document_id !== id);
  const items = sources.map((source, index) =>
    h(
      "li",
      {},
      h(
        "button",
        { class: "source", onclick: () => openPassages(source) },
        h("span", { class: "number" }, String(index + 1)),
        h("span", { class: "clip" }, placeOf(source)),
        hasNamesake(source) && h("span", { class: "hint clip slot" }, folderOf(source)),
      ),
      originalLink(source, "Original", "original"),
    ),
  );
  return items.length > 0 && h("ol", { class: "sources", "aria-label": "Sources" }, items);
}

/**
 * The planner writes plain text, except for quotations: paragraphs that end in a line `[1] Title`.
 * @param {string} response
 * @param {Passage[]} sources
 */
async function quotations(response, sources) {
  /** @type {(Child | Promise<Child>)[]} */
  const parts = [];
  let rest = response;
  for (const [index, source] of sources.entries()) {
    const end = rest.indexOf(`\n[${index + 1}] ${source.title}`);
    if (end < 0) break;
    const start = rest.lastIndexOf("\n\n", end) + 1;
    const cited = h("figcaption", {}, citation(String(index + 1), source), source.title);
    const quoted = rest.slice(start, end);
    const shown =
      source.format === "markdown"
        ? markdown(quoted.replaceAll("\n", "  \n"))
        : Promise.resolve(plainText(quoted.trim()));
    parts.push(
      start > 0 && plainText(rest.slice(0, start).trim()),
      shown.then((quote) => h("figure", { class: "quotation" }, quote, cited)),
    );
    rest = rest.slice(end + 1).replace(/^.*\n*/, "");
  }
  return Promise.all([...parts, rest && plainText(rest)]);
}
