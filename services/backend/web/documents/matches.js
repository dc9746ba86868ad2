// Shows which words of a passage a search found it by.

/** @import { Child, Passage } from "../types.js" */
import { h } from "../lib/dom.js";

const UNSPACED = "[\\u3040-\\u30ff\\u3400-\\u9fff\\uac00-\\ud7af]";
/** As the knowledge base cuts a text into words. */
const WORD = new RegExp(`(${UNSPACED}|(?:(?!${UNSPACED})[\\p{L}\\p{N}\\p{M}])+)`, "u");
/** About what two lines of a hit hold, in words and the gaps between them. */
const IN_SIGHT = 22;
const LEAD = 6;

/**
 * @param {string} text
 * @param {Passage} passage
 * @returns {Child}
 */
export function withMatches(text, { matched_words: words = [] }) {
  if (words.length === 0) return text;
  return text.split(WORD).map((piece) => (words.includes(piece) ? h("mark", {}, piece) : piece));
}

/**
 * Its text, from just before the place where most of the words are.
 * @param {Passage} passage
 */
export function excerptOf(passage) {
  const { text, matched_words: words = [] } = passage;
  const pieces = text.split(WORD);
  let best = { start: 0, found: 0 };
  for (const [index, piece] of pieces.entries()) {
    if (!words.includes(piece)) continue;
    const start = index > 2 * LEAD ? index - LEAD : 0;
    const seen = pieces.slice(start, start + IN_SIGHT).filter((it) => words.includes(it));
    const found = new Set(seen).size;
    if (found > best.found) best = { start, found };
  }
  return [best.start > 0 && "… ", withMatches(pieces.slice(best.start).join(""), passage)];
}
