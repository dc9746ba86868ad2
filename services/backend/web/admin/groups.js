// Groups. One exists by being named, so its members are found, and changed, person by person.

/** @import { Section } from "../ui/sheet.js" */
/** @import { Person } from "./types.js" */
import { atGateway, change, requestAll } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { openEditor } from "../ui/editor.js";
import { action, adder, entry, nothing } from "../ui/entries.js";
import { load } from "../ui/feedback.js";
import { text, ticks } from "../ui/inputs.js";
import { titled } from "../ui/sheet.js";

/** @returns {Promise<Person[]>} */
export function everyone() {
  return requestAll(atGateway("people"), "people");
}

/** @param {Person[]} people */
export function groupsOf(people) {
  return [...new Set(people.flatMap(({ groups }) => groups))].sort();
}

/**
 * @param {() => void} onChange
 * @returns {Section}
 */
export function groupsSection(onChange) {
  const content = h("div");

  async function list() {
    const people = await everyone();
    const rows = groupsOf(people).map((name) => {
      const members = people.filter(({ groups }) => groups.includes(name));
      const facts = [count(members.length, "member"), members.map((it) => it.name).join(", ")];
      return entry({ name, facts, actions: action("Edit", () => edit(name)) });
    });
    return rows.length
      ? h("ul", { class: "card entries", "aria-label": "Groups" }, rows)
      : nothing("No groups yet. Policies, budgets and collections can name them.");
  }

  /** @param {string} [group] */
  async function edit(group) {
    const people = await everyone();
    const before = people.filter((it) => group && it.groups.includes(group)).map((it) => it.id);
    const inputs = [
      text("groups", "Name", group, { required: true, readonly: Boolean(group) }),
      ticks(
        "members",
        "Members",
        before,
        people.map(({ id, name }) => [id, name]),
        "A group ends with its last member.",
      ),
    ];
    openEditor(group ? `Edit ${group}` : "Add a group", "Save", inputs, ({ groups, members }) =>
      setMembers(groups, before, members).finally(onChange),
    );
  }

  const element = titled("Groups", adder("Add a group", edit), content);
  return { element, show: () => load(content, list) };
}

/**
 * @param {string} group
 * @param {string[]} before
 * @param {string[]} after
 */
async function setMembers(group, before, after) {
  if (before.length + after.length === 0) throw new Error("A group needs a member.");
  // They are read again, so that what another admin has changed meanwhile stays.
  const moved = (await everyone()).filter(({ id }) => before.includes(id) !== after.includes(id));
  const held = moved.find((it) => before.includes(it.id) && it.issuer_groups.includes(group));
  if (held) {
    throw new Error(`The identity provider puts ${held.name} in ${group}. Change it there.`);
  }
  for (const { id, groups } of moved) {
    const others = groups.filter((name) => name !== group);
    await change("PATCH", atGateway("people", id), {
      groups: after.includes(id) ? [...others, group] : others,
    });
  }
}
