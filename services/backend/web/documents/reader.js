/** @import { Child, DocumentPart } from "../types.js" */
import { addressOf } from "../lib/address.js";
import { withQuery } from "../lib/api.js";
import { callRoute } from "../lib/calls.js";
import { fill, h } from "../lib/dom.js";
import { button } from "../ui/controls.js";
import { confirmed } from "../ui/dialog.js";
import { badge, toast } from "../ui/feedback.js";
import { icon } from "../ui/icons.js";
import { paged } from "../ui/list.js";
import { linkPicture } from "./links.js";
import { originalLink, originOf } from "./origin.js";
import { documentText } from "./passage.js";

/**
 * A document's links and text.
 * @param {string} id
 * @returns {Promise<Child>}
 */
export async function reader(id) {
  const path = `/api/documents/${encodeURIComponent(id)}`;
  /** @type {DocumentPart} */
  const first = await callRoute(withQuery(path, { links: true }));
  const { title, tags, links = [] } = first;

  const body = h("div", { class: "card document-text" });
  let text = "";
  // A part may end inside a table or a code block, so all that has been read is laid out together.
  const more = await paged(body, async (cursor) => {
    /** @type {DocumentPart} */
    const part = cursor ? await callRoute(withQuery(path, { cursor })) : first;
    text += part.text;
    fill(body, await documentText(first, text));
    return { rows: [], next: part.next_cursor };
  });

  async function remove() {
    const consequence = `“${title}” will no longer be searched or cited.`;
    if (!(await confirmed("Delete this document?", consequence, "Delete"))) return;
    await callRoute(path, { method: "DELETE" });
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
          h("span", { class: "hint slot" }, originOf(first)),
          originalLink(first, "Open the original", "original"),
          tags.map((tag) => badge(tag)),
        ),
      ),
      button([icon("trash"), "Delete"], () => remove().catch(toast)),
    ),
    h("section", { class: "stack tight" }, h("h4", {}, "Links"), linkPicture(title, links)),
    h("section", { class: "stack tight" }, h("h4", {}, "Text"), body, more),
  ];
}
