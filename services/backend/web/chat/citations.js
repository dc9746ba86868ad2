// Finds the citations in a model's answer.

/** @import { Child, Passage } from "../types.js" */
import { openPassages, placeOf } from "../documents/passage.js";
import { h } from "../lib/dom.js";

const NUMBERS = /^\d+(\s*[,;]\s*\d+)*$/;
/** Brackets right after a name are an index, as in `items[1]` or `rows()[1]`. */
const ENDS_IN_NAME = /(\w|\w\(\)|\])$/;

/**
 * A model is told to cite a passage as `[2]`. In older conversations it cited `[Title]`.
 * @param {string} text
 * @param {Passage[]} sources
 * @returns {Child}
 */
export function linkCitations(text, sources) {
  /** The text since the last citation. */
  let before = "";
  return text.split(/(\[[^[\]\n]+\])/).map((piece, index) => {
    const mayCite = index % 2 === 1 && !ENDS_IN_NAME.test(before.slice(-3));
    const cited = mayCite && citationsIn(piece.slice(1, -1).trim(), sources);
    before = cited ? "" : before + piece;
    return cited || piece;
  });
}

/**
 * @param {string} label
 * @param {Passage} source
 * @param {Passage[]} others Those that the label may equally mean.
 */
export function citation(label, source, ...others) {
  const title = `Open the passage: ${others.length ? source.title : placeOf(source)}`;
  const onclick = () => openPassages(source, ...others);
  return h("button", { class: "citation", title, onclick }, label);
}

/**
 * @param {string} label
 * @param {Passage[]} sources
 * @returns {Child}
 */
function citationsIn(label, sources) {
  if (NUMBERS.test(label)) {
    const cited = label.split(/\D+/).map((number) => {
      const source = sources[Number(number) - 1];
      return source && citation(number, source);
    });
    return cited.every(Boolean) && cited;
  }
  const [first, ...others] = titled(label.toLowerCase(), sources);
  return first && citation(label, first, ...others);
}

/**
 * A title does not say which of its document's passages is meant, unless a section follows it.
 * @param {string} label In lower case.
 * @param {Passage[]} sources
 */
function titled(label, sources) {
  const all = sources.filter(({ title }) => {
    const rest = label.slice(title.length);
    return title && label.startsWith(title.toLowerCase()) && /^($|\s*[,:;>›–—-])/.test(rest);
  });
  const inSection = all.filter(
    ({ title, section }) => section && label.slice(title.length).endsWith(section.toLowerCase()),
  );
  return inSection.length > 0 ? inSection : all;
}
