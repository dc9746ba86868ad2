// One held call, for someone who was sent here from another chat program.

/** @import { Child, HeldCall, Page, Reply } from "../types.js" */
import { addressOf } from "../lib/address.js";
import { ApiError, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { approvalCard } from "../ui/approval.js";
import { valueBlock } from "../ui/code.js";
import { failure, load, waiting } from "../ui/feedback.js";

const OUTCOMES = {
  running: "It was approved, and is running.",
  succeeded: "It was approved, and has run.",
  failed: "It was approved, and failed.",
  rejected: "It was rejected, and did not run.",
  expired: "Nobody decided it in time, and it did not run.",
  unknown: "It was approved and sent, and may have taken effect. Check before you ask again.",
};

/** @returns {Page} */
export function approvalPage() {
  const content = h("div", { class: "stack" });

  /**
   * @param {string} id
   * @param {Child} [sequel] What came of a decision just now.
   */
  function show(id, sequel) {
    fill(content, waiting());
    load(content, async () => {
      /** @type {HeldCall} */
      const call = await request(`/api/gateway/approvals/${encodeURIComponent(id)}`);
      /** @param {boolean} approve */
      async function decide(approve) {
        fill(content, waiting());
        show(id, await send(call, approve).catch(failure));
      }
      return [
        call.caller_name && h("p", {}, "Asked for by ", h("strong", {}, call.caller_name), "."),
        call.status === "pending" ? approvalCard(call, decide) : ended(call),
        sequel,
      ];
    });
  }

  return { element: h("div", { class: "sheet" }, h("h1", {}, "Approval"), content), show };
}

/**
 * A call that a turn waits for is decided through the turn, which then goes on to its answer.
 * @param {HeldCall} call
 * @param {boolean} approve
 */
async function send({ id, origin }, approve) {
  const [path, body] = [`approvals/${encodeURIComponent(id)}`, { approve }];
  try {
    if (origin === "chat") return answer(await request(`/api/${path}`, { body }));
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 404)) throw error;
  }
  await request(`/api/gateway/${path}`, { body });
}

/** @param {Reply} reply */
function answer({ response, pending_approval: next }) {
  return h(
    "section",
    { class: "stack tight" },
    h("h2", {}, "The answer"),
    h("p", { class: "plain" }, response),
    next && h("a", { href: addressOf("approvals", next.id) }, "See the next call"),
  );
}

/** @param {HeldCall} call */
function ended({ name, arguments: given, status, error }) {
  return [
    h("h2", { class: "mono" }, name),
    valueBlock(given),
    h("p", { role: "status" }, status !== "pending" && OUTCOMES[status]),
    error && failure(error),
  ];
}
