// Daily token budgets.

/** @import { Key, Session } from "../types.js" */
/** @import { Budget } from "../admin/types.js" */
/** @import { Section } from "../ui/sheet.js" */
import { everyone, groupsOf } from "../admin/groups.js";
import { atGateway, change, requestAll } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { isAdmin } from "../session.js";
import { openEditor } from "../ui/editor.js";
import { action, adder, listSection, remover } from "../ui/entries.js";
import { badge } from "../ui/feedback.js";
import { text } from "../ui/inputs.js";

const LIST = { title: "Budgets", plural: "budgets", path: "/api/budgets" };

/** @returns {Section} */
export function budgetsSection() {
  /** @type {Section} */
  const section = listSection({
    ...LIST,
    none: "No budgets. With one, chat stops for the day once its tokens are spent.",
    describe: (/** @type {Budget} */ budget) => ({
      ...describe(budget),
      actions: [
        action("Edit", () => edit(budget)),
        remover(
          budget.holder,
          "This budget then no longer limits them.",
          pathOf(budget.holder),
          section.show,
        ),
      ],
    }),
    action: adder("Set a budget", edit),
  });

  /** @param {Budget} [budget] */
  async function edit(budget) {
    const hint = "person:ID, group:NAME or key:ID. A group's members share one budget.";
    const inputs = [
      text(
        "holder",
        "For",
        budget?.holder,
        { required: true, readonly: Boolean(budget), hint },
        budget ? undefined : await holders(),
      ),
      text("daily_tokens", "Tokens a day", budget?.daily_tokens, {
        required: true,
        type: "number",
        min: 0,
        max: Number.MAX_SAFE_INTEGER,
        hint: "Input and output together, from midnight in UTC.",
      }),
    ];
    openEditor("Set a budget", "Save", inputs, async ({ holder, daily_tokens }) => {
      await change("PUT", pathOf(holder), { daily_tokens: Number(daily_tokens) });
      section.show();
    });
  }

  return section;
}

/**
 * Those that hold for the user.
 * @param {Session} session
 */
export function ownBudgets(session) {
  const { person, groups = [] } = session.me;
  const own = [`person:${person}`, ...groups.map((group) => `group:${group}`)];
  return listSection({
    ...LIST,
    none: "No budget limits you.",
    keep: ({ holder }) => !isAdmin(session) || own.includes(holder),
    describe,
  });
}

/** @param {Budget} budget */
function describe({ holder, daily_tokens: max, spent_today: value }) {
  return {
    name: holder,
    badges: value >= max && badge("Spent", "bad"),
    facts: [`${value.toLocaleString("en")} of ${max.toLocaleString("en")} tokens today`],
    more: h("progress", { max, value, "aria-label": `Spent of ${holder}` }),
  };
}

async function holders() {
  const people = await everyone();
  /** @type {Key[]} */
  const keys = await requestAll(atGateway("keys"), "keys");
  return [
    ...groupsOf(people).map((group) => `group:${group}`),
    ...people.map(({ id }) => `person:${id}`),
    ...keys.filter((key) => !key.person && key.status === "active").map(({ id }) => `key:${id}`),
  ];
}

/** @param {string} holder */
function pathOf(holder) {
  return `${LIST.path}/${encodeURIComponent(holder)}`;
}
