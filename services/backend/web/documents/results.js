// The list beside the open document: all documents, or a search's hits.

/** @import { DocumentSummary, Listing, Passage } from "../types.js" */
import { withQuery } from "../lib/api.js";
import { callRoute, callTool } from "../lib/calls.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { emptyState } from "../ui/feedback.js";
import { paged } from "../ui/list.js";
import { documentAddress } from "./address.js";
import { excerptOf, withMatches } from "./matches.js";
import { originOf, pathLine, pathOf } from "./origin.js";
import { openPassages, placeOf } from "./passage.js";

const MOST_HITS = 20;

/**
 * @param {string} collections One name, or none for all.
 * @param {boolean} mayAdd
 */
export async function allDocuments(collections, mayAdd) {
  const [list, total] = [h("ul", { class: "rows" }), h("h4")];
  const more = await paged(list, async (cursor) => {
    /** @type {Listing & { documents: DocumentSummary[] }} */
    const page = await callRoute(withQuery("/api/documents", { collections, cursor }));
    total.textContent = count(page.total, "document");
    return { rows: page.documents.map(row), next: page.next_cursor };
  });
  const advice = mayAdd ? "Add files or a folder above." : "None has been shared with you.";
  return list.firstChild ? [total, list, more] : emptyState("upload", "No documents yet", advice);
}

/**
 * @param {string} question
 * @param {string} collection Empty for all.
 */
export async function hits(question, collection) {
  const collections = collection ? [collection] : undefined;
  const asked = { question, collections, top_k: MOST_HITS, highlight: true };
  /** @type {{ passages: Passage[], corrected_question?: string }} */
  const { passages, corrected_question: meant } = await callTool("query_knowledge_base", asked);
  if (passages.length === 0) {
    return emptyState("search", "Nothing found", "Try other words, or another collection.");
  }
  const heading = meant ? `Closest passages to “${meant}”` : "Closest passages";
  return [h("h4", {}, heading), h("ul", { class: "rows" }, passages.map(hit))];
}

/** @param {DocumentSummary} document */
function row(document) {
  const { document_id: id, title, chunks, warnings = [] } = document;
  const facts = [count(chunks, "passage"), originOf(document)].filter(Boolean).join(" · ");
  return h(
    "li",
    {},
    h(
      "a",
      { href: documentAddress(id), title: id },
      h("strong", { class: "clip" }, title),
      pathLine(pathOf(document)),
      h(
        "span",
        { class: "hint clip" },
        warnings.length > 0 && [
          h("span", { class: "state" }, count(warnings.length, "warning")),
          " · ",
        ],
        facts,
      ),
    ),
  );
}

/** @param {Passage} passage */
function hit(passage) {
  return h(
    "li",
    {},
    h(
      "button",
      { onclick: () => openPassages(passage) },
      h("strong", { class: "clip" }, withMatches(placeOf(passage), passage)),
      h("span", { class: "hint excerpt" }, excerptOf(passage)),
      pathLine(withMatches(pathOf(passage), passage)),
      h("span", { class: "hint clip slot" }, originOf(passage)),
    ),
  );
}
