// The audit trail's records, as a table.

/** @import { AuditRecord, Session } from "../types.js" */
import { addressOf } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { count, duration } from "../lib/format.js";
import { valueBlock } from "../ui/code.js";
import { openDialog } from "../ui/dialog.js";
import { when } from "../ui/entries.js";
import { badge } from "../ui/feedback.js";
import { table, tableRow } from "../ui/table.js";
import { traceLink } from "../ui/trace.js";

/** @type {Record<string, [string, "" | "good" | "warn" | "bad"]>} */
export const OUTCOMES = {
  ok: ["Succeeded", "good"],
  error: ["Failed", "bad"],
  denied: ["Denied", "bad"],
  pending: ["Held", "warn"],
  unknown: ["May have run", "warn"],
};
/** A decision's record is `ok` when the decision was taken, whichever it was. */
const DECISIONS = new Map([
  ["approve", "Approved"],
  ["reject", "Rejected"],
]);

/**
 * @param {string} label
 * @param {HTMLElement} body
 */
export function recordsTable(label, body) {
  return table(label, ["What", "Outcome", "Who", "When", "Took", "Trace"], body, "records");
}

/**
 * @param {AuditRecord} record
 * @param {Session} session
 */
export function recordRow(record, session) {
  const { action, tool, origin, detail, duration_ms, trace_id, script } = record;
  const name = tool ?? action;
  const onclick = () => showRecord(record);
  const notes = [
    tool && action !== "call" && action,
    record.count && count(record.count, "request"),
    script && h("a", { href: addressOf("audit", `script=${script}`) }, "script run"),
  ];
  return tableRow([
    [
      h("button", { type: "button", class: "text-button mono", onclick }, name),
      notes.map((note) => (note ? [" ", h("span", { class: "hint" }, note)] : null)),
      detail && h("p", { class: "hint plain" }, detail),
    ],
    outcomeOf(record),
    [
      record.caller_name ?? "anyone",
      origin === "chat" && action === "call" && h("span", { class: "muted" }, " in chat"),
    ],
    when(record.time),
    duration_ms != null && duration(duration_ms),
    trace_id && traceLink(session, trace_id),
  ]);
}

/** @param {AuditRecord} record */
function outcomeOf({ action, outcome }) {
  const decision = outcome === "ok" && DECISIONS.get(action);
  return decision ? badge(decision) : badge(...(OUTCOMES[outcome] ?? [outcome, "bad"]));
}

/** @param {AuditRecord} record */
function showRecord(record) {
  const { tool, action, approval_id, trace_id } = record;
  const links = [
    h(
      "a",
      { class: "button", href: addressOf("audit", `trace_id=${trace_id}`) },
      "All records of its trace",
    ),
    approval_id &&
      h("a", { class: "button", href: addressOf("approvals", approval_id) }, "Its approval"),
  ];
  openDialog(tool ?? action, [valueBlock(record), h("div", { class: "row" }, links)], "drawer");
}
