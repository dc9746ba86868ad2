// Choosing a collection: the one to look in, and the one that files go to.

/** @import { Collection } from "../types.js" */
import { requestAll } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { labelled } from "../ui/controls.js";

export const DEFAULT = "default";

/**
 * Both choices stay hidden until there is another collection than the default one.
 * @param {() => void} onFilter
 */
export function createChoices(onFilter) {
  const filter = h("select", { onchange: onFilter });
  const target = h("select");
  const filterField = h("div", { hidden: true }, labelled("Collection", filter));
  const targetField = h("div", { hidden: true }, labelled("Add files to", target));

  /** @type {Promise<Collection[]>} */
  let latest = Promise.resolve([]);

  /** Says whether the user may add to any. */
  async function refresh() {
    const all = await (latest = allCollections());
    filterField.hidden = targetField.hidden = all.every(({ name }) => name === DEFAULT);
    offer(filter, "All", all, ({ name }) => name);
    const writable = all.filter(({ writable }) => writable);
    offer(target, "Choose a collection", writable, ({ name, readers }) =>
      name === DEFAULT || readers?.includes("everyone") ? `${name} (everyone may read it)` : name,
    );
    return writable.length > 0;
  }

  /** @param {string} [collection] */
  async function mayWrite(collection) {
    const all = await latest.catch(() => []);
    return all.some(({ name, writable }) => writable && name === collection);
  }

  /** Where files go. Where there is a choice none is made for the user, as a wrong one publishes. */
  async function destination() {
    if (target.length < 2) throw new Error("Nothing was added, as you may only read documents.");
    if (targetField.hidden) return DEFAULT;
    if (target.value) return target.value;
    target.focus();
    throw new Error("Nothing was added. First choose the collection to add files to.");
  }

  return { filterField, targetField, refresh, destination, mayWrite, shown: () => filter.value };
}

/** @returns {Promise<Collection[]>} */
export function allCollections() {
  return requestAll("/api/collections", "collections");
}

/**
 * Keeps what is chosen, if it is still on offer.
 * @param {HTMLSelectElement} select
 * @param {string} none What stands for no choice.
 * @param {Collection[]} collections
 * @param {(collection: Collection) => string} label
 */
function offer(select, none, collections, label) {
  const options = collections.map((it) =>
    h("option", { value: it.name, selected: it.name === select.value }, label(it)),
  );
  fill(select, h("option", { value: "" }, none), options);
}
