// The audit trail. Its filters are in the address, so that a search can be bookmarked or sent.

/** @import { AuditRecord, Listing, Page, Session } from "../types.js" */
/** @import { Input } from "../ui/inputs.js" */
import { addressOf, currentAddress } from "../lib/address.js";
import { atGateway, request, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, messageOf } from "../lib/format.js";
import { inFormWords } from "../lib/wording.js";
import { OUTCOMES, recordRow, recordsTable } from "../status/records.js";
import { button, form } from "../ui/controls.js";
import { nothing } from "../ui/entries.js";
import { load } from "../ui/feedback.js";
import { choice, labelsOf, readAll, text } from "../ui/inputs.js";
import { paged } from "../ui/list.js";
import { sheetPage } from "../ui/sheet.js";

const ROWS_AT_ONCE = 50;
const ACTIONS = ["call", "upload", "sync", "approve", "reject", "sign in", "consent", "refuse*"];

/**
 * @param {Session} session
 * @returns {Page}
 */
export function auditPage(session) {
  const [filters, results] = [h("div", { class: "filters" }), h("div", { class: "stack tight" })];
  /** @type {Input[]} */
  let inputs = [];
  /** @type {string | undefined} */
  let entered;

  /** @param {string} query */
  function go(query) {
    if (query === currentAddress().item) show(query);
    else location.assign(addressOf("audit", query));
  }

  const search = async () => go((entered = String(new URLSearchParams(await readAll(inputs)))));
  const clear = button("Clear", () => go(""), "quiet");

  /** @param {string} query */
  function show(query) {
    const given = Object.fromEntries(new URLSearchParams(query));
    // After a search the fields stay, and so the focus.
    if (query !== entered) {
      inputs = inputsOf(given);
      fill(
        filters,
        inputs.map(({ element }) => element),
      );
    }
    entered = undefined;
    fill(results);
    load(results, () =>
      records(given, session).catch((cause) => {
        throw new Error(inFormWords(messageOf(cause), labelsOf(inputs)), { cause });
      }),
    );
  }

  const lead = "Every call, decision, sign-in and change: who, what, and how it ended.";
  const { element } = sheetPage("Audit trail", lead, [
    form(filters, "Search", search, clear),
    results,
  ]);
  return { element, show };
}

/** @param {Record<string, string>} given */
function inputsOf(given) {
  const outcomes = Object.entries(OUTCOMES).map(
    ([value, [word]]) => /** @type {const} */ ([value, word]),
  );
  return [
    text("caller", "Who", given.caller, { placeholder: "Name or id" }),
    text("tool", "Tool", given.tool, { placeholder: "shop__*" }),
    text("action", "Action", given.action, {}, ACTIONS),
    choice("outcome", "Outcome", given.outcome, [["", "Any"], ...outcomes]),
    text("since", "Since", given.since, { placeholder: "2h, or 2026-01-31" }),
    text("until", "Until", given.until),
    text("trace_id", "Trace id", given.trace_id),
    text("script", "Script run", given.script),
  ];
}

/**
 * @param {Record<string, string>} filters
 * @param {Session} session
 */
async function records(filters, session) {
  const [body, total] = [h("tbody"), h("p", { class: "hint", role: "status" })];
  const more = await paged(body, async (cursor) => {
    /** @type {Listing & { records: AuditRecord[] }} */
    const page = await request(
      withQuery(atGateway("audit"), { ...filters, limit: ROWS_AT_ONCE, cursor }),
    );
    fill(total, count(page.total, "record"));
    return { rows: page.records.map((it) => recordRow(it, session)), next: page.next_cursor };
  });
  return body.firstChild
    ? [total, recordsTable("Records", body), more]
    : nothing("No record matches.");
}
