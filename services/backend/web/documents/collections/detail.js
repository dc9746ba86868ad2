/** @import { Child, Collection, Session } from "../../types.js" */
import { addressOf } from "../../lib/address.js";
import { ApiError, change, request, withQuery } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { count } from "../../lib/format.js";
import { keepFresh } from "../../lib/polling.js";
import { isAdmin } from "../../session.js";
import { button } from "../../ui/controls.js";
import { confirmed } from "../../ui/dialog.js";
import { badge, emptyState, failure, toast } from "../../ui/feedback.js";
import { icon } from "../../ui/icons.js";
import { DEFAULT } from "../choices.js";
import { editCollection } from "./form.js";
import { memberName } from "./members.js";
import { sourceFacts } from "./source.js";
import { createSync } from "./sync.js";

const WATCH_PAUSE_MS = 1000;
/** While no sync is under way, only every so many looks are taken. */
const IDLE_LOOKS = 5;

/**
 * One collection: its rights, its source and its sync, kept up to date while it is shown.
 * @param {Session} session
 * @param {string} name
 * @param {() => Promise<unknown>} onChange
 * @returns {Promise<Child>}
 */
export async function collectionDetail(session, name, onChange) {
  const path = `/api/collections/${encodeURIComponent(name)}`;
  /** @returns {Promise<Collection | undefined>} */
  const read = () =>
    request(path).catch((error) => {
      if (!(error instanceof ApiError && error.status === 404)) throw error;
    });
  const gone = emptyState(
    "lock",
    "This collection is not here",
    `“${name}” has been removed, or you may not read it.`,
  );
  const first = await read();
  if (!first) return gone;

  let [shown, changes, looks] = [first, 0, 0];
  const [summary, facts, problem] = [
    h("p", { class: "muted" }),
    h("dl", { class: "card facts" }),
    h("div", { class: "slot" }),
  ];
  const sync = createSync(async (confirm) =>
    onChanged(await change("POST", withQuery(`${path}/sync`, { confirm }))),
  );
  const actions = isAdmin(session) &&
    name !== DEFAULT && [
      button("Edit", () => editCollection(shown, onChanged)),
      button([icon("trash"), "Remove"], () => remove().catch(toast)),
    ];
  const element = h(
    "div",
    { class: "stack loose" },
    h(
      "header",
      { class: "heading" },
      h("div", { class: "stack tight" }, h("h2", {}, name), summary),
      h("div", { class: "row" }, actions),
    ),
    problem,
    sync.element,
    facts,
  );

  /** @param {Collection} collection */
  function show(collection) {
    const { description, documents } = (shown = collection);
    summary.textContent = [count(documents, "document"), description].filter(Boolean).join(" · ");
    const rows = factsOf(collection).map(([term, value]) => [
      h("dt", {}, term),
      h("dd", {}, value),
    ]);
    fill(facts, rows);
    sync.show(collection);
  }

  /** @param {Collection} collection */
  function onChanged(collection) {
    [changes, looks] = [changes + 1, -1];
    show(collection);
    onChange();
  }

  async function look() {
    const isIdle = (shown.sync?.state ?? "idle") === "idle";
    if (isIdle && ++looks % IDLE_LOOKS !== 0) return;
    const before = changes;
    try {
      const now = await read();
      fill(problem);
      if (!now) element.replaceWith(gone);
      else if (before === changes && JSON.stringify(now) !== JSON.stringify(shown)) onChanged(now);
    } catch (error) {
      if (!problem.firstChild) fill(problem, failure(error));
    }
  }

  async function remove() {
    const { documents } = (await read()) ?? shown;
    const consequence = documents
      ? `“${name}” and its ${count(documents, "document")} will be gone for good, with any that people added.`
      : `“${name}” has no documents, and will be gone for good.`;
    if (!(await confirmed("Remove this collection?", consequence, "Remove"))) return;
    await change("DELETE", withQuery(path, { force: documents > 0 }));
    toast(`Removed “${name}”`);
    location.replace(addressOf("collections"));
  }

  show(first);
  keepFresh(element, look, WATCH_PAUSE_MS);
  return element;
}

/**
 * @param {Collection} collection
 * @returns {[string, Child][]}
 */
function factsOf({ name, readers, writers, source, sync }) {
  if (name === DEFAULT) {
    return [
      ["Readers", "Everyone"],
      ["Writers", "Everyone who has the scope write"],
      ["Source", "None. It holds the documents that name no collection, and cannot be changed."],
    ];
  }
  if (!readers || !writers) return [["Your rights", "You may search and read its documents."]];
  /** @param {string[]} members */
  const listed = (members) =>
    h(
      "div",
      { class: "row" },
      members.map((it) => badge(memberName(it))),
    );
  return [
    ["Readers", readers.length ? listed(readers) : "Only admins and its writers"],
    ["Writers", writers.length ? listed(writers) : "Only admins"],
    ...(source && sync ? sourceFacts(source) : NO_SOURCE),
  ];
}

/** @type {[string, Child][]} */
const NO_SOURCE = [["Source", "None. Its writers add files in the library."]];
