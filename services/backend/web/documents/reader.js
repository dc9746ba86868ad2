/** @import { Child, DocumentPart } from "../types.js" */
/** @import { Spot } from "./address.js" */
/** @import { Layout } from "./types.js" */
import { addressOf } from "../lib/address.js";
import { ApiError, withQuery } from "../lib/api.js";
import { callRoute } from "../lib/calls.js";
import { h } from "../lib/dom.js";
import { button } from "../ui/controls.js";
import { confirmed } from "../ui/dialog.js";
import { badge, caution, emptyState, toast } from "../ui/feedback.js";
import { icon } from "../ui/icons.js";
import { documentRoute } from "./address.js";
import { linkPicture } from "./links.js";
import { originalLink, originOf } from "./origin.js";
import { documentText } from "./text.js";
import { headingNamed } from "./typeset.js";

const NO_PASSAGE = "The passage was not found. The document may have changed since it was cited.";

/**
 * A document's links and text.
 * @param {string} id
 * @param {Spot} spot
 * @param {(collection?: string) => Promise<boolean>} mayWrite
 * @returns {Promise<Child>}
 */
export async function reader(id, spot, mayWrite) {
  const query = { links: true, layout: true, anchor: spot.passage };
  /** @type {DocumentPart & { layout: Layout } | undefined} */
  const opened = await callRoute(withQuery(documentRoute(id), query)).catch((error) => {
    if (!(error instanceof ApiError && error.status === 404)) throw error;
  });
  if (!opened) {
    const cause = `“${id}” has been deleted, or you may not read it.`;
    return emptyState("document", "This document is not here", cause);
  }
  const { title, tags, layout, collection, links = [], warnings = [] } = opened;
  const [text, mayDelete] = await Promise.all([documentText(opened, layout), mayWrite(collection)]);

  async function remove() {
    const consequence = `“${title}” will no longer be searched or cited.`;
    if (!(await confirmed("Delete this document?", consequence, "Delete"))) return;
    await callRoute(documentRoute(id), { method: "DELETE" });
    toast(`Deleted “${title}”`);
    location.replace(addressOf("documents"));
  }

  return [
    h(
      "header",
      { class: "heading" },
      h(
        "div",
        { class: "stack tight" },
        h("h2", {}, title),
        h(
          "div",
          { class: "row" },
          h("span", { class: "hint mono" }, id),
          h("span", { class: "hint slot" }, originOf(opened)),
          originalLink(opened, "Open the original", "original"),
          tags.map((tag) => badge(tag)),
        ),
      ),
      h("div", {}, mayDelete && button([icon("trash"), "Delete"], () => remove().catch(toast))),
    ),
    h(
      "div",
      { class: "stack tight slot" },
      spot.passage && !layout.passage && caution(NO_PASSAGE),
      warnings.map((warning) => caution(warning)),
    ),
    h("section", { class: "stack tight" }, h("h4", {}, "Links"), linkPicture(title, links)),
    h("section", { class: "stack tight" }, h("h4", {}, "Text"), text),
  ];
}

/**
 * Brings the spot into view, and puts the keyboard there.
 * @param {Element} shown What `reader` gave.
 * @param {Spot} spot
 */
export function reveal(shown, { heading }) {
  const text = shown.querySelector(".document-text");
  const target = text && (heading ? headingNamed(text, heading) : text.querySelector("mark"));
  if (target instanceof HTMLElement) {
    target.tabIndex = -1;
    target.focus({ preventScroll: true });
    target.scrollIntoView();
  } else if (text && heading) {
    toast(new Error(`No heading “${heading}” was found in this document.`));
  }
}
