// Who reads or writes a collection: `everyone`, `group:NAME` or `person:ID`.

/** @import { Input } from "../../ui/inputs.js" */
import { atGateway, requestAll } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { button, iconButton } from "../../ui/controls.js";

const KINDS = { group: "Group", person: "Person", everyone: "Everyone" };

/** @param {string} member */
export function memberName(member) {
  return member
    .replace(/^everyone$/, "Everyone")
    .replace(/^group:/, "Group ")
    .replace(/^person:/, "");
}

/** The groups and people that a name's field suggests. Others may be named before they arrive. */
export function suggestions() {
  const [groups, people] = [
    h("datalist", { id: "known-group" }),
    h("datalist", { id: "known-person" }),
  ];
  requestAll(atGateway("people"), "people").then(
    (/** @type {{ id: string, name: string, groups: string[] }[]} */ all) => {
      const names = new Set(all.flatMap((person) => person.groups));
      fill(
        groups,
        [...names].map((value) => h("option", { value })),
      );
      fill(
        people,
        all.map(({ id, name }) => h("option", { value: id }, name)),
      );
    },
    () => {},
  );
  return [groups, people];
}

/**
 * @param {"reader" | "writer"} role
 * @param {string} hint
 * @param {string[]} members
 * @returns {Input}
 */
export function membersInput(role, hint, members) {
  /** @type {Map<Element, () => string>} */
  const rows = new Map();
  const list = h("div", { class: "stack tight slot" });
  const add = button(`Add a ${role}`, () => addRow("group:").focus());
  const title = role === "reader" ? "Readers" : "Writers";

  /** @param {string} member */
  function addRow(member) {
    const [, chosen, given] = /^(\w+):?(.*)$/.exec(member) ?? [];
    const options = Object.entries(KINDS).map(([value, label]) =>
      h("option", { value, selected: value === chosen }, label),
    );
    const kind = h("select", { "aria-label": `Kind of ${role}`, onchange: fit }, options);
    const name = h("input", {
      "aria-label": `Name of the ${role}`,
      value: given,
      autocomplete: "off",
    });
    const remove = iconButton("close", `Remove the ${role}`, () => {
      rows.delete(row);
      row.remove();
      add.focus();
    });
    const row = h("div", { class: "member" }, kind, name, remove);
    function fit() {
      name.hidden = kind.value === "everyone";
      name.required = !name.hidden;
      name.placeholder = kind.value === "group" ? "Its name" : "Their id";
      name.setAttribute("list", `known-${kind.value}`);
    }
    fit();
    rows.set(row, () => (name.hidden ? kind.value : `${kind.value}:${name.value.trim()}`));
    list.append(row);
    return kind;
  }

  members.forEach(addRow);
  const content = h(
    "div",
    { class: "stack tight" },
    h("p", { class: "hint" }, hint),
    list,
    h("div", {}, add),
  );
  return {
    key: `${role}s`,
    label: title,
    element: h("fieldset", { class: "members" }, h("legend", { class: "label" }, title), content),
    read: () => [...rows.values()].map((read) => read()),
  };
}
