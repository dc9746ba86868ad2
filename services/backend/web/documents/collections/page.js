// The collections page: those that the user may read, beside the open one.

/** @import { Collection, Page, Session } from "../../types.js" */
import { addressOf } from "../../lib/address.js";
import { h } from "../../lib/dom.js";
import { count } from "../../lib/format.js";
import { keepFresh } from "../../lib/polling.js";
import { isAdmin } from "../../session.js";
import { button } from "../../ui/controls.js";
import { emptyState, load } from "../../ui/feedback.js";
import { icon } from "../../ui/icons.js";
import { panes } from "../../ui/panes.js";
import { allCollections } from "../choices.js";
import { collectionDetail } from "./detail.js";
import { editCollection } from "./form.js";
import { syncBadge } from "./sync.js";

/**
 * @param {Session} session
 * @returns {Page}
 */
export function collectionsPage(session) {
  const results = h("div", { class: "results" });
  const add = () =>
    editCollection(undefined, ({ name }) => location.assign(addressOf("collections", name)));
  const list = [
    h("h1", { class: "unseen" }, "Collections"),
    isAdmin(session) && button([icon("plus"), "New collection"], add),
    results,
  ];
  const view = panes("collections", list, async (name) =>
    name
      ? collectionDetail(session, name, refresh)
      : emptyState(
          "lock",
          "No collection is open",
          "A collection is a set of documents with the same readers and writers. It can follow a Git repository, a web site or an API.",
        ),
  );

  async function refresh() {
    const rows = async () => h("ul", { class: "rows" }, (await allCollections()).map(row));
    await load(results, rows, { ifChanged: true });
    view.mark();
  }

  keepFresh(results, refresh);
  return {
    element: view.element,
    show(name) {
      refresh();
      view.show(name);
    },
  };
}

/** @param {Collection} collection */
function row({ name, description, documents, sync }) {
  return h(
    "li",
    {},
    h(
      "a",
      { href: addressOf("collections", name) },
      h(
        "span",
        { class: "heading" },
        h("strong", { class: "clip" }, name),
        sync && syncBadge(sync),
      ),
      h(
        "span",
        { class: "hint clip" },
        [count(documents, "document"), description].filter(Boolean).join(" · "),
      ),
    ),
  );
}
