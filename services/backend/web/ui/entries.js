// Lists of things that are managed, such as people, keys and policies.

/** @import { Child } from "../types.js" */
/** @import { Input } from "./inputs.js" */
/** @import { Section } from "./sheet.js" */
import { atGateway, change, request, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ago } from "../lib/format.js";
import { button } from "./controls.js";
import { confirmed, openDialog } from "./dialog.js";
import { openEditor } from "./editor.js";
import { failure, load, toast } from "./feedback.js";
import { icon } from "./icons.js";
import { paged } from "./list.js";
import { titled } from "./sheet.js";

/**
 * @typedef {object} Entry
 * @property {Child} name
 * @property {Child} [badges]
 * @property {Child[]} [facts]
 * @property {Child} [more]
 * @property {Child} [actions]
 */

/**
 * @template Item
 * @param {object} list
 * @param {string} list.title
 * @param {string} list.plural The field of a reply that holds the items.
 * @param {string} [list.path] By default the gateway's route of that name.
 * @param {Record<string, string | undefined>} [list.query]
 * @param {(item: Item) => boolean} [list.keep]
 * @param {Child} list.none What to say of an empty list.
 * @param {(item: Item) => Entry} list.describe
 * @param {Child} [list.action]
 * @returns {Section}
 */
export function listSection({
  title,
  plural,
  path,
  query,
  keep = () => true,
  none,
  describe,
  action,
}) {
  const content = h("div");
  async function items() {
    const list = h("ul", { class: "card entries slot", "aria-label": title });
    let hasMore = false;
    const more = await paged(list, async (cursor) => {
      const page = await request(withQuery(path ?? atGateway(plural), { ...query, cursor }));
      hasMore = Boolean(page.next_cursor);
      return { rows: page[plural].filter(keep).map(describe).map(entry), next: page.next_cursor };
    });
    // A page of which nothing is kept may still have a next one.
    return list.firstChild || hasMore ? [list, more] : nothing(none);
  }
  return { element: titled(title, action, content), show: () => load(content, items) };
}

/**
 * One of the gateway's lists, whose items are added, edited and removed.
 * @template Item
 * @param {object} kind
 * @param {string} kind.title
 * @param {string} kind.plural
 * @param {string} kind.adding What its button says, such as "Add a policy".
 * @param {Child} kind.none
 * @param {(item: Item) => string} kind.idOf
 * @param {(item: Item) => string} [kind.nameOf] By default its id.
 * @param {(item: Item) => Partial<Entry>} kind.describe
 * @param {(item?: Item) => Input[] | Promise<Input[]>} kind.inputs
 * @param {(item: Item) => string} kind.loss What its removal means.
 * @param {(item: Item) => boolean} [kind.stays] Whether it cannot be removed.
 * @param {() => void} [kind.onChange] By default the list is loaded again.
 */
export function managedSection(kind) {
  const { title, plural, adding, none, idOf, nameOf = idOf, inputs, loss } = kind;
  const changed = () => (kind.onChange ?? section.show)();

  /** @param {Item} [item] */
  async function edit(item) {
    const [heading, verb] = item ? [`Edit ${nameOf(item)}`, "Save"] : [adding, "Add"];
    openEditor(heading, verb, await inputs(item), async (body) => {
      const saved = await (item
        ? change("PUT", atGateway(plural, idOf(item)), body)
        : change("POST", atGateway(plural), body));
      toast(`${item ? "Saved" : "Added"} ${nameOf(saved)}`);
      changed();
    });
  }

  /** @param {Item} item */
  function describe(item) {
    const own = kind.describe(item);
    const remove = remover(nameOf(item), loss(item), atGateway(plural, idOf(item)), changed);
    const actions = [own.actions, action("Edit", () => edit(item)), !kind.stays?.(item) && remove];
    return { name: nameOf(item), ...own, actions };
  }

  const section = listSection({ title, plural, none, describe, action: adder(adding, edit) });
  return section;
}

/** @param {Entry} entry */
export function entry({ name, badges, facts = [], more, actions }) {
  const known = facts.filter(Boolean).map((fact, index) => [index > 0 && " · ", fact]);
  const summary = h(
    "div",
    { class: "stack tight" },
    h("div", { class: "row" }, h("strong", {}, name), badges),
    known.length > 0 && h("p", { class: "hint plain" }, known),
  );
  const head = h("div", { class: "heading" }, summary, h("div", { class: "row slot" }, actions));
  return h("li", { class: "stack tight" }, head, more);
}

/** @param {Child} advice */
export function nothing(advice) {
  return h("p", { class: "nothing" }, advice);
}

/**
 * A button whose work runs once at a time. Why it failed stays in view until it has been read.
 * @param {string} label
 * @param {() => unknown} work
 */
export function action(label, work) {
  const control = button(label, async () => {
    if (control.ariaDisabled) return;
    control.ariaDisabled = "true";
    try {
      await work();
    } catch (error) {
      openDialog(label, failure(error));
    }
    control.ariaDisabled = null;
  });
  return control;
}

/**
 * @param {string} label
 * @param {() => unknown} work
 */
export function adder(label, work) {
  const control = action(label, work);
  control.prepend(icon("plus"));
  return control;
}

/**
 * A button that asks, and then deletes what is at `path`.
 * @param {string} name
 * @param {string} consequence
 * @param {string} path
 * @param {() => unknown} done
 */
export function remover(name, consequence, path, done, verb = "Remove") {
  return action(verb, async () => {
    if (!(await confirmed(`${verb} ${name}?`, consequence, verb))) return;
    await change("DELETE", path);
    await done();
  });
}

/** @param {string} time */
export function when(time) {
  return h("time", { datetime: time, title: new Date(time).toLocaleString() }, ago(time));
}
