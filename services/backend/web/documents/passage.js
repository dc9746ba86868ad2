// A passage, as a citation or a search opens it.

/** @import { Passage } from "../types.js" */
import { ApiError, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { openDialog } from "../ui/dialog.js";
import { caution, load } from "../ui/feedback.js";
import { icon } from "../ui/icons.js";
import { markdown, plainText } from "../ui/markdown.js";
import { documentAddress, documentRoute } from "./address.js";
import { withMatches } from "./matches.js";
import { originalLink, originOf, pathOf } from "./origin.js";

const GONE =
  "This document has been deleted, or you may no longer read it. The passage is shown as it was.";
const CHANGED = "This document has changed since. The passage is shown as it was.";

/**
 * @param {Passage} passage
 * @param {Passage[]} others Those that a citation may equally mean.
 */
export function openPassages(passage, ...others) {
  const close = () => dialog.close();
  const hint = "The answer names only the document. These are the passages that were found in it.";
  const dialog = openDialog(
    passage.title,
    [
      others.length > 0 && h("p", { class: "muted" }, hint),
      [passage, ...others].map((each) => describe(each, close)),
    ],
    "drawer",
  );
}

/** @param {Passage} passage */
export function placeOf(passage) {
  return partsOf(passage).join(" › ");
}

/**
 * @param {Passage} passage
 * @param {() => void} close
 */
function describe(passage, close) {
  const { reached_from: referrer, document_id: id, anchor, format } = passage;
  const [news, text] = [h("div", { class: "slot" }), h("div", { class: "passage" })];
  const decorate = (/** @type {string} */ run) => withMatches(run, passage);
  // A conversation from before documents had a format has none, and is safest shown as written.
  load(text, async () =>
    format === "markdown" ? markdown(passage.text, decorate) : plainText(decorate(passage.text)),
  );
  const href = documentAddress(id, { passage: anchor });
  const opener = h(
    "a",
    { class: "button", href, onclick: close },
    icon("document"),
    "Open the document",
  );
  request(documentRoute(id)).then(
    ({ updated_at: now }) => {
      if (now && passage.updated_at && now !== passage.updated_at) fill(news, caution(CHANGED));
    },
    (error) => {
      if (!(error instanceof ApiError && error.status === 404)) return;
      fill(news, caution(GONE));
      opener.remove();
    },
  );
  return h(
    "div",
    { class: "stack" },
    news,
    h("p", { class: "muted slot" }, partsOf(passage).slice(1).join(" › ")),
    text,
    h("p", { class: "hint" }, [pathOf(passage), originOf(passage)].filter(Boolean).join(" · ")),
    referrer && h("p", { class: "hint" }, `Found through a link in “${referrer.title}”.`),
    h("div", { class: "row" }, opener, originalLink(passage, "Open the original", "button")),
  );
}

/** @param {Passage} passage */
function partsOf({ title, section, page }) {
  const headings = (section ?? "").split(" > ").filter((heading) => heading && heading !== title);
  return [title, ...headings, ...(page ? [`page ${page}`] : [])];
}
