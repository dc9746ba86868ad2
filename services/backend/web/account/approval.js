// One held call: from the inbox, or for someone who was sent here from another chat program.

/** @import { Child, HeldCall, Page, Reply, Session } from "../types.js" */
import { addressOf } from "../lib/address.js";
import { ApiError, atGateway, change, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { keepFresh } from "../lib/polling.js";
import { isAdmin } from "../session.js";
import { approvalCard, heldArguments } from "../ui/approval.js";
import { button } from "../ui/controls.js";
import { badge, failure, load, notice, waiting } from "../ui/feedback.js";
import { resultView } from "../ui/result.js";
import { sheetPage } from "../ui/sheet.js";

/** @typedef {HeldCall & { created_at: string, decided_by?: string | null, result?: unknown, next_approval?: { id: string } }} Held */

const STATUSES = /** @type {const} */ ({
  pending: ["Waiting", "warn", "It has not run."],
  running: ["Running", "warn", "It was approved, and is running."],
  succeeded: ["Has run", "good", "It was approved, and has run."],
  failed: ["Failed", "bad", "It was approved, and failed."],
  rejected: ["Rejected", "", "It was rejected, and did not run."],
  expired: ["Expired", "", "Nobody decided it in time, and it did not run."],
  unknown: [
    "May have run",
    "warn",
    "It was approved and sent, and may have taken effect. Check before you ask again.",
  ],
});

/** @param {Held["status"]} status */
export function statusBadge(status) {
  return badge(STATUSES[status][0], STATUSES[status][1]);
}

/**
 * @param {Session} session
 * @param {string} id
 * @param {() => void} onDecided
 * @returns {Page}
 */
export function approvalPage(session, id, onDecided) {
  const content = h("div", { class: "stack", tabindex: -1 });
  const sequel = h("div", { class: "slot" });
  const mayApprove = isAdmin(session) || session.me.scopes.includes("approve");
  let isDeciding = false;

  const show = () => isDeciding || load(content, describe, { ifChanged: true });

  async function describe() {
    /** @type {Held} */
    const call = await request(atGateway("approvals", id));
    const asker = call.caller_name && [" by ", h("strong", {}, call.caller_name)];
    /** @param {boolean} approve */
    async function decide(approve) {
      if (isDeciding) return;
      isDeciding = true;
      fill(content, waiting(approve ? "Running…" : "Rejecting…"));
      content.focus();
      fill(sequel, await send(call, approve).catch(failure));
      isDeciding = false;
      onDecided();
      show();
    }
    return [
      h("p", {}, "Asked for", asker, ` on ${moment(call.created_at)}.`),
      call.status !== "pending"
        ? ended(call)
        : mayApprove
          ? approvalCard(call, decide)
          : notYours(call, decide),
    ];
  }

  keepFresh(content, show);
  const back = h("a", { href: addressOf("approvals") }, "All approvals");
  return sheetPage("Approval", back, [{ element: content, show }, sequel]);
}

/**
 * A call that a turn waits for is decided through the turn, which then goes on to its answer.
 * @param {Held} call
 * @param {boolean} approve
 * @returns {Promise<Child>}
 */
async function send({ id, origin }, approve) {
  const turn = `/api/approvals/${encodeURIComponent(id)}`;
  try {
    if (origin === "chat") return answer(await change("POST", turn, { approve }));
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 404)) throw error;
  }
  await change("POST", atGateway("approvals", id), { approve });
}

/** @param {{ id: string }} next */
function nextLink({ id }) {
  return h("a", { href: addressOf("approvals", id) }, "See the next call");
}

/** @param {Reply} reply */
function answer({ response, pending_approval: next }) {
  return h(
    "section",
    { class: "stack tight" },
    h("h2", {}, "The answer"),
    h("p", { class: "plain" }, response),
    next && nextLink(next),
  );
}

/**
 * @param {Held} call
 * @param {(approve: boolean) => unknown} decide
 */
function notYours(call, decide) {
  return [
    subject(call),
    notice("warn", "An admin must approve this call. You can withdraw it."),
    h(
      "div",
      {},
      button("Withdraw", () => decide(false)),
    ),
  ];
}

/** @param {Held} call */
function ended(call) {
  const { status, error, result, next_approval: next } = call;
  return [
    subject(call),
    h("p", { role: "status" }, STATUSES[status][2]),
    error && failure(error),
    next && notice("warn", "The script has paused again. ", nextLink(next)),
    !next &&
      result != null &&
      h("div", { class: "result stack tight" }, h("h3", {}, "Result"), resultView(result)),
  ];
}

/** @param {Held} call */
function subject(call) {
  const { name, status } = call;
  return [
    h("div", { class: "row" }, h("h2", { class: "mono" }, name), statusBadge(status)),
    heldArguments(call),
  ];
}
