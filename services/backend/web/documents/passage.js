// A passage, as a citation or a search opens it.

/** @import { Labels, Passage } from "../types.js" */
import { addressOf } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { openDialog } from "../ui/dialog.js";
import { load } from "../ui/feedback.js";
import { icon } from "../ui/icons.js";
import { markdown, plainText } from "../ui/markdown.js";
import { originalLink, originOf } from "./origin.js";

/** @param {Passage} passage */
export function openPassage(passage) {
  const text = h("div", { class: "passage" });
  load(text, () => documentText(passage, passage.text));
  const { reached_from: referrer, document_id: id, title } = passage;
  const dialog = openDialog(
    title,
    [
      h("p", { class: "muted slot" }, partsOf(passage).slice(1).join(" › ")),
      text,
      h("p", { class: "hint slot" }, originOf(passage)),
      referrer && h("p", { class: "hint" }, `Found through a link in “${referrer.title}”.`),
      h(
        "div",
        { class: "row" },
        h(
          "a",
          { class: "button", href: addressOf("documents", id), onclick: () => void dialog.close() },
          icon("document"),
          "Open the document",
        ),
        originalLink(passage, "Open the original", "button"),
      ),
    ],
    "drawer",
  );
}

/** @param {Passage} passage */
export function placeOf(passage) {
  return partsOf(passage).join(" › ");
}

/**
 * A conversation from before documents had a format has none, and is safest shown as written.
 * @param {Labels} labels
 * @param {string} text
 */
export async function documentText({ format }, text) {
  return format === "markdown" ? markdown(text) : plainText(text);
}

/** @param {Passage} passage */
function partsOf({ title, section, page }) {
  const headings = (section ?? "").split(" > ").filter((heading) => heading && heading !== title);
  return [title, ...headings, ...(page ? [`page ${page}`] : [])];
}
