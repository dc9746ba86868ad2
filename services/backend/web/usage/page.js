// What chat has spent: a chart by day, and a table by person and model.

/** @import { Child, Page } from "../types.js" */
/** @import { UsageLine } from "../admin/types.js" */
/** @import { Section } from "../ui/sheet.js" */
import { requestAll } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { nothing } from "../ui/entries.js";
import { load } from "../ui/feedback.js";
import { fold } from "../ui/fold.js";
import { readAll, text } from "../ui/inputs.js";
import { sheetPage, titled } from "../ui/sheet.js";
import { table, tableRow } from "../ui/table.js";
import { budgetsSection } from "./budgets.js";
import { barChart } from "./chart.js";

const DAY_MS = 86_400_000;
const [USUAL_DAYS, MOST_DAYS] = [30, 366];
const MEASURES = /** @type {const} */ (["turns", "calls", "tokens"]);
const TITLES = { turns: "Turns", calls: "Tool calls", tokens: "Tokens" };

/** @returns {Page} */
export function usagePage() {
  const lead =
    "Chat's turns, tool calls and tokens, by day in UTC. Clients' calls are in the audit trail.";
  return sheetPage("Usage", lead, [usageSection({ ofEveryone: true }), budgetsSection()]);
}

/**
 * @param {{ person?: string, ofEveryone?: boolean }} whose By default the caller's.
 * @returns {Section}
 */
export function usageSection({ person, ofEveryone } = {}) {
  const content = h("div", { class: "stack" });
  const inputs = [
    text("since", "From", dayAt(Date.now() - (USUAL_DAYS - 1) * DAY_MS), { type: "date" }),
    text("until", "To", dayAt(Date.now()), { type: "date" }),
    ...(ofEveryone ? [text("person", "Person's id", ""), text("model", "Model", "")] : []),
  ];

  async function report() {
    const query = { person, ...(await readAll(inputs)) };
    const days = daysOf(query);
    /** @type {UsageLine[]} */
    const lines = await requestAll("/api/usage", "usage", { ...query, limit: 1000 });
    if (lines.length === 0) return nothing("No chat was counted in these days.");
    const byDay = groupBy(lines, ({ day }) => day);
    const bySpender = [...groupBy(lines, (it) => JSON.stringify([it.caller, it.model])).values()];
    bySpender.sort(
      (a, b) => sum(b, "tokens") - sum(a, "tokens") || sum(b, "turns") - sum(a, "turns"),
    );
    return [
      overview(
        lines,
        days.map((day) => [day, byDay.get(day) ?? []]),
      ),
      figures("By person and model", "Who", bySpender, ({ name, model }) => [
        name ?? "anyone",
        h("p", { class: "hint" }, model),
      ]),
      fold("Day by day", () => figures("By day", "Day", [...byDay.values()], ({ day }) => day)),
    ];
  }

  const show = () => load(content, report);
  const fields = inputs.map(({ element }) => element);
  const filters = h("div", { class: "filters", onchange: show }, fields);
  return { element: titled(ofEveryone ? "Everyone" : "Usage", null, filters, content), show };
}

/**
 * The totals, each of which can be chosen for the chart.
 * @param {UsageLine[]} lines
 * @param {[string, UsageLine[]][]} days
 */
function overview(lines, days) {
  const chart = h("div");
  const totals = MEASURES.map((measure) =>
    h(
      "button",
      { type: "button", class: "total", onclick: () => draw(measure) },
      h("span", { class: "hint" }, TITLES[measure]),
      h("strong", {}, sum(lines, measure).toLocaleString("en")),
    ),
  );
  /** @param {(typeof MEASURES)[number]} measure */
  function draw(measure) {
    totals.forEach((total, index) => (total.ariaPressed = String(MEASURES[index] === measure)));
    fill(
      chart,
      barChart(
        days.map(([day, own]) => [day, sum(own, measure)]),
        measure.slice(0, -1),
      ),
    );
  }
  // The built-in planner spends no tokens.
  draw(sum(lines, "tokens") ? "tokens" : "turns");
  return h("div", { class: "card stack loose" }, h("div", { class: "totals" }, totals), chart);
}

/**
 * @param {string} label
 * @param {string} column
 * @param {[UsageLine, ...UsageLine[]][]} groups
 * @param {(line: UsageLine) => Child} nameOf
 */
function figures(label, column, groups, nameOf) {
  const rows = groups.map((group) =>
    tableRow([nameOf(group[0]), ...MEASURES.map((it) => sum(group, it).toLocaleString("en"))]),
  );
  return table(label, [column, ...Object.values(TITLES)], h("tbody", {}, rows), "figures");
}

/** @param {Record<string, string | undefined>} range */
function daysOf({ since = "", until = "" }) {
  const length = (Date.parse(until) - Date.parse(since)) / DAY_MS + 1;
  if (!(length >= 1 && length <= MOST_DAYS)) {
    throw new Error("Choose a first and a last day, up to a year apart.");
  }
  return Array.from({ length }, (_, index) => dayAt(Date.parse(since) + index * DAY_MS));
}

/** @param {number} time */
function dayAt(time) {
  return new Date(time).toISOString().slice(0, 10);
}

/**
 * @param {UsageLine[]} lines
 * @param {(line: UsageLine) => string} keyOf
 * @returns {Map<string, [UsageLine, ...UsageLine[]]>}
 */
function groupBy(lines, keyOf) {
  return /** @type {Map<string, any>} */ (Map.groupBy(lines, keyOf));
}

/**
 * @param {UsageLine[]} lines
 * @param {(typeof MEASURES)[number]} measure
 */
function sum(lines, measure) {
  return lines.reduce((total, line) => total + line[measure], 0);
}
