// The documents page: upload, list and search beside the open document.

/** @import { DocumentSummary, Listing, Page, Passage } from "../types.js" */
import { addressOf } from "../lib/address.js";
import { withQuery } from "../lib/api.js";
import { callRoute, callTool } from "../lib/calls.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { searchBox } from "../ui/controls.js";
import { emptyState, load } from "../ui/feedback.js";
import { paged } from "../ui/list.js";
import { panes } from "../ui/panes.js";
import { createCollections } from "./collections.js";
import { originOf } from "./origin.js";
import { openPassage, placeOf } from "./passage.js";
import { reader } from "./reader.js";
import { createUploads } from "./uploads.js";

const MOST_HITS = 20;

/** @returns {Page} */
export function documentsPage() {
  const search = searchBox("Search the documents", refresh);
  const collections = createCollections(refresh);
  const uploads = createUploads(collections.destination, refresh);
  const results = h("div", { class: "results" });
  const heading = h("h1", {}, "Documents");
  const adding = [collections.targetField, uploads.element];
  const finding = [collections.filterField, search.element, results];
  const view = panes("documents", [heading, adding, finding], describe);
  uploads.acceptDrops(view.element);

  async function refresh() {
    const question = search.query();
    await load(results, async () => {
      await collections.refresh();
      return question ? hits(question, collections.shown()) : allDocuments(collections.shown());
    });
    view.mark();
  }

  let chosen = "";
  return {
    element: view.element,
    show(id) {
      // Choosing a document must not fold a long list back to its first page.
      if (!results.firstChild || !id || id === chosen) refresh();
      chosen = id;
      view.show(id);
    },
  };
}

/** @param {string} id */
async function describe(id) {
  return id
    ? reader(id)
    : emptyState(
        "document",
        "No document is open",
        "Choose one to read it and see its links, or drop files or a folder anywhere on this page.",
      );
}

/** @param {string} collections One name, or none for all. */
async function allDocuments(collections) {
  const [list, total] = [h("ul", { class: "rows" }), h("h4")];
  const more = await paged(list, async (cursor) => {
    /** @type {Listing & { documents: DocumentSummary[] }} */
    const page = await callRoute(withQuery("/api/documents", { collections, cursor }));
    total.textContent = count(page.total, "document");
    return { rows: page.documents.map(row), next: page.next_cursor };
  });
  return list.firstChild
    ? [total, list, more]
    : emptyState(
        "upload",
        "No documents yet",
        "Add files above, or a whole folder with ",
        h("code", {}, "toolyard ingest"),
        ".",
      );
}

/** @param {DocumentSummary} document */
function row(document) {
  const { document_id: id, title, chunks } = document;
  const name = id.split("/").at(-1);
  return h(
    "li",
    {},
    h(
      "a",
      { href: addressOf("documents", id), title: id },
      h("strong", { class: "clip" }, title),
      h("span", { class: "hint clip" }, `${count(chunks, "passage")} · ${name}`),
      h("span", { class: "hint clip slot" }, originOf(document)),
    ),
  );
}

/**
 * @param {string} question
 * @param {string} collection Empty for all.
 */
async function hits(question, collection) {
  const asked = { question, top_k: MOST_HITS, collections: collection ? [collection] : undefined };
  /** @type {{ passages: Passage[] }} */
  const { passages } = await callTool("query_knowledge_base", asked);
  if (passages.length === 0) {
    return emptyState(
      "search",
      "Nothing found",
      "Try other words, or add the document that has the answer.",
    );
  }
  const rows = passages.map((passage) =>
    h(
      "li",
      {},
      h(
        "button",
        { onclick: () => openPassage(passage) },
        h("strong", { class: "clip" }, placeOf(passage)),
        h("span", { class: "hint excerpt" }, passage.text),
        h("span", { class: "hint clip slot" }, originOf(passage)),
      ),
    ),
  );
  return [h("h4", {}, "Closest passages"), h("ul", { class: "rows" }, rows)];
}
