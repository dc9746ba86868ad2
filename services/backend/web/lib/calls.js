// Tool calls that the user makes directly. A policy may hold any of them for approval.

/** @import { Approval } from "../types.js" */
/** @import { Options } from "./api.js" */
import { approvalCard } from "../ui/approval.js";
import { openDialog } from "../ui/dialog.js";
import { atGateway, bodyOf, change, send } from "./api.js";

/**
 * @param {string} name
 * @param {unknown} body The arguments.
 * @param {boolean} [writes]
 */
export function callTool(name, body = {}, writes) {
  return callRoute(`/mcp/call/${encodeURIComponent(name)}`, { body, writes });
}

/**
 * Requests a route that stands for a tool, and returns the tool's result.
 * @param {string} path
 * @param {Options} [options]
 * @returns {Promise<any>}
 */
export async function callRoute(path, options) {
  const response = await send(path, options);
  const reply = await bodyOf(response, options);
  return response.status === 202 ? decide(reply.pending_approval) : reply;
}

/**
 * @param {Approval} approval
 * @returns {Promise<any>} The call's result.
 */
async function decide(approval) {
  const card = approvalCard(approval, (approve) => dialog.close(approve ? "approve" : "reject"));
  const dialog = openDialog("A policy holds this call", card);
  await new Promise((closed) => dialog.addEventListener("close", closed));
  // What a script did before it paused has been done.
  const subject = approval.name === "run_script" ? "the rest of the script" : "the call";
  if (!dialog.returnValue) {
    throw new Error(`You have not approved ${subject}. It waits under Approvals.`);
  }
  const approve = dialog.returnValue === "approve";
  const outcome = await change("POST", atGateway("approvals", approval.id), { approve });
  if (!approve) throw new Error(`You rejected ${subject}, so it did not run.`);
  // A script may pause again.
  if (outcome.next_approval) return decide(outcome.next_approval);
  if (outcome.error) throw new Error(outcome.error);
  return outcome.result;
}
