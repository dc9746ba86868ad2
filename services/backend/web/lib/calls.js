// Tool calls that the user makes directly. A policy may hold any of them for approval.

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
  if (response.status !== 202) return reply;

  const approval = reply.pending_approval;
  const card = approvalCard(approval, (approve) => dialog.close(approve ? "approve" : "reject"));
  const dialog = openDialog("A policy holds this call", card);
  await new Promise((closed) => dialog.addEventListener("close", closed));
  if (!dialog.returnValue) throw new Error("The call has not run. It waits under Approvals.");
  const approve = dialog.returnValue === "approve";
  const outcome = await change("POST", atGateway("approvals", approval.id), { approve });
  if (!approve) throw new Error("You rejected the call, so it did not run.");
  if (outcome.error) throw new Error(outcome.error);
  return outcome.result;
}
