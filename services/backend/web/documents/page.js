// The documents page: upload, list and search beside the open document.

/** @import { Page } from "../types.js" */
import { currentAddress } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { searchBox } from "../ui/controls.js";
import { emptyState, load } from "../ui/feedback.js";
import { panes } from "../ui/panes.js";
import { currentDocument } from "./address.js";
import { createChoices } from "./choices.js";
import { reader, reveal } from "./reader.js";
import { allDocuments, hits } from "./results.js";
import { createUploads } from "./uploads.js";

/** @returns {Page} */
export function documentsPage() {
  const search = searchBox("Search the documents", refresh);
  const choices = createChoices(refresh);
  const uploads = createUploads(destination, onStored);
  const results = h("div", { class: "results" });
  const adding = h("div", { class: "stack", hidden: true }, choices.targetField, uploads.element);
  const finding = [search.element, choices.filterField];
  const shown = h("div", { class: "stack loose reader" });
  const heading = h("h1", { class: "unseen" }, "Documents");
  const view = panes("documents", [heading, finding, adding, results], async () => shown);
  uploads.acceptDrops(view.element);
  let open = currentDocument("");

  async function refresh() {
    const question = search.query();
    await load(results, async () => {
      const mayAdd = await choices.refresh();
      adding.hidden = !mayAdd || Boolean(question);
      return question ? hits(question, choices.shown()) : allDocuments(choices.shown(), mayAdd);
    });
    view.mark();
  }

  /** A search takes the uploads' room, until files are dropped on it. */
  async function destination() {
    if (await choices.refresh()) adding.hidden = false;
    return choices.destination();
  }

  function read() {
    const { id, spot } = open;
    const advice = "Choose one to read it and see its links.";
    return load(shown, async () =>
      id
        ? reader(id, spot, choices.mayWrite)
        : emptyState("document", "No document is open", advice),
    );
  }

  /** @param {string[]} ids */
  function onStored(ids) {
    refresh();
    if (ids.includes(open.id)) read();
  }

  /** @param {string} item */
  async function show(item) {
    const [before, opened] = [open, (open = currentDocument(item))];
    const { id, spot } = opened;
    const isSame = id === before.id;
    if (isSame && spot.heading && !hasLeft) return reveal(shown, spot);
    // Choosing a document must not fold a long list back to its first page.
    if (hasLeft || !id) refresh();
    hasLeft = false;
    fill(shown);
    view.show(id);
    await read();
    if (opened === open) reveal(shown, spot);
  }

  let hasLeft = true;
  addEventListener("hashchange", () => (hasLeft ||= currentAddress().page !== "documents"));
  // A link to the address that is shown changes nothing by itself.
  addEventListener("click", ({ target }) => {
    const link = target instanceof Element && target.closest("a");
    if (!hasLeft && link && link.href === location.href) reveal(shown, open.spot);
  });
  return { element: view.element, show };
}
