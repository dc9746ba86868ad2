// A document's text, of which a long one shows the parts around the place that was asked for.

/** @import { DocumentPart } from "../types.js" */
/** @import { Layout, Place } from "./types.js" */
import { withQuery } from "../lib/api.js";
import { callRoute } from "../lib/calls.js";
import { fill, h } from "../lib/dom.js";
import { button } from "../ui/controls.js";
import { toast } from "../ui/feedback.js";
import { LONGEST_PARSED_BYTES } from "../ui/markdown.js";
import { documentRoute } from "./address.js";
import { asMarkdown, asWritten } from "./typeset.js";

const PART_BYTES = 16 << 10;

/**
 * @param {DocumentPart} opened The part that has the passage, or else the first.
 * @param {Layout} layout
 */
export async function documentText(opened, layout) {
  const body = h("div", { class: "card document-text", tabindex: -1 });
  const earlier = button("Show earlier text", () => extend(earlier, readEarlier), "quiet");
  const later = button("Show more", () => extend(later, readLater), "quiet");
  const parts = [opened];
  let first = layout.passage?.[0].part ?? 0;

  /**
   * @param {string | null | undefined} cursor
   * @returns {Promise<DocumentPart>}
   */
  function read(cursor) {
    return callRoute(withQuery(documentRoute(opened.document_id), { cursor: cursor ?? "" }));
  }

  async function readEarlier() {
    parts.unshift(await read(parts[0]?.previous_cursor));
    first -= 1;
  }

  async function readLater() {
    parts.push(await read(parts.at(-1)?.next_cursor));
  }

  /**
   * @param {HTMLButtonElement} pressed
   * @param {() => Promise<void>} readOne
   */
  async function extend(pressed, readOne) {
    if (pressed.ariaDisabled) return;
    pressed.ariaDisabled = "true";
    const [pane, height] = [body.closest(".pane-detail"), body.offsetHeight];
    const top = pane?.scrollTop ?? 0;
    await readOne().then(typeset).catch(toast);
    pressed.ariaDisabled = null;
    // What was in sight stays there.
    pane?.scrollTo(0, top + (pressed === earlier ? body.offsetHeight - height : 0));
    if (pressed.hidden) body.focus({ preventScroll: true });
  }

  /** A part may end inside a table or a code block, so all that has been read is laid out together. */
  async function typeset() {
    const texts = parts.map(({ text }) => [...text]);
    const characters = texts.flat();
    /** @param {Place} place */
    const indexOf = ({ part, offset }) =>
      part < first ? -1 : texts.slice(0, part - first).reduce((sum, it) => sum + it.length, offset);
    const mark = layout.passage?.map(indexOf);
    const pages = layout.pages
      .filter(({ part }) => part < first + parts.length)
      .map((start) => ({ page: start.page, start: indexOf(start) }));
    const isParsed = opened.format === "markdown" && first === 0;
    const parsed = isParsed && (await asMarkdown(characters, mark, opened.document_id, layout));
    fill(body, parsed || asWritten(characters, mark, pages));
    [earlier.hidden, later.hidden] = [first === 0, !parts.at(-1)?.next_cursor];
  }

  // Markdown reads rightly only from its start, and any of its headings may be linked to.
  const isWhole = opened.format === "markdown" && layout.parts * PART_BYTES <= LONGEST_PARSED_BYTES;
  const last = isWhole ? layout.parts - 1 : (layout.passage?.[1].part ?? 0);
  while (isWhole && first > 0) await readEarlier();
  while (first + parts.length <= last) await readLater();
  await typeset();
  return [h("div", { class: "more" }, earlier), body, h("div", { class: "more" }, later)];
}
