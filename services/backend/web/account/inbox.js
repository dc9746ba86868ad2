// The calls that wait for a decision, and those that did. An admin sees everyone's.

/** @import { Page, Session } from "../types.js" */
/** @import { Held } from "./approval.js" */
import { addressOf } from "../lib/address.js";
import { atGateway, request, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { showJson } from "../lib/json.js";
import { keepFresh } from "../lib/polling.js";
import { isAdmin } from "../session.js";
import { scriptIn } from "../ui/approval.js";
import { listSection, when } from "../ui/entries.js";
import { listOrItem, sheetPage } from "../ui/sheet.js";
import { approvalPage, statusBadge } from "./approval.js";

const LONGEST_PREVIEW = 400;
/** Fires `change` when other calls wait than before. */
const news = new EventTarget();

/** How many calls wait, for the frame. */
export function waitingCount() {
  const number = h("span", { class: "count slot" });
  const element = h("span", { class: "counter" }, number);
  let last = "";
  async function refresh() {
    const path = withQuery(atGateway("approvals"), { status: "pending", limit: 1 });
    // The inbox says what is wrong, should this fail.
    const page = await request(path).catch(() => null);
    fill(
      number,
      page?.total > 0 && [String(page.total), h("span", { class: "unseen" }, " waiting")],
    );
    const state = `${page?.total} ${page?.approvals[0]?.id}`;
    if (last && state !== last) news.dispatchEvent(new Event("change"));
    last = state;
  }
  keepFresh(element, refresh);
  addEventListener("hashchange", refresh);
  news.addEventListener("decision", refresh);
  refresh();
  return element;
}

/**
 * @param {Session} session
 * @returns {Page}
 */
export function approvalsPage(session) {
  const lead = isAdmin(session)
    ? "Everyone's calls that need a decision before they run."
    : "Your calls that need a decision before they run.";
  const common = { plural: "approvals", describe };
  const inbox = sheetPage("Approvals", lead, [
    listSection({
      ...common,
      title: "Waiting",
      query: { status: "pending" },
      none: "Nothing waits for a decision.",
    }),
    listSection({
      ...common,
      title: "Decided or expired",
      query: { limit: "25" },
      keep: (call) => call.status !== "pending",
      none: "None in the last week.",
    }),
  ]);
  news.addEventListener("change", () => inbox.element.checkVisibility() && inbox.show(""));
  const decided = () => news.dispatchEvent(new Event("decision"));
  return listOrItem(inbox, (id) => approvalPage(session, id, decided));
}

/**
 * A call is decided on its own page, where all of it is in view.
 * @param {Held} call
 */
function describe(call) {
  const { id, name, status, origin, caller_name, created_at, decided_by } = call;
  const href = addressOf("approvals", id);
  const writes = scriptIn(call)?.writes.map(
    (write) => `${write.tool} ${showJson(write.arguments, 0)}`,
  );
  const whole = writes?.join("; ") ?? (call.arguments == null ? "" : showJson(call.arguments, 0));
  const preview = whole.slice(0, LONGEST_PREVIEW);
  return {
    name: h("a", { class: "mono", href }, name),
    badges: status !== "pending" && statusBadge(status),
    facts: [
      caller_name,
      origin === "chat" && "in chat",
      when(created_at),
      decided_by && `decided by ${decided_by}`,
    ],
    more: h("p", { class: "hint mono clip slot" }, preview),
    actions: status === "pending" && h("a", { class: "button", href }, "Review"),
  };
}
