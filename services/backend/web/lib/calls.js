// Tool calls that the user makes directly. A policy may hold any of them for approval.

/** @import { Approval, HeldCall } from "../types.js" */
/** @import { Options } from "./api.js" */
import { approvalCard } from "../ui/approval.js";
import { openDialog } from "../ui/dialog.js";
import { ApiError, atGateway, bodyOf, change, request, send } from "./api.js";
import { keepFresh } from "./polling.js";

const WATCH_PAUSE_MS = 2000;

/** @typedef {HeldCall & { result?: unknown, next_approval?: Approval }} Decided */

/** The user has left a call undecided, and someone may still approve it. */
export class Undecided extends Error {
  /** @param {string} id */
  constructor(id) {
    super("It has not ended. It waits under Approvals.");
    this.id = id;
  }
}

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
  const path = atGateway("approvals", approval.id);
  const watch = async () => {
    const now = await request(path).catch(() => undefined);
    if (now && now.status !== "pending") dialog.close("elsewhere");
  };
  keepFresh(card, watch, WATCH_PAUSE_MS);
  await new Promise((closed) => dialog.addEventListener("close", closed));
  const choice = dialog.returnValue;
  if (!choice) throw new Undecided(approval.id);
  /** @type {Decided} */
  const outcome = await (choice === "elsewhere"
    ? request(path)
    : change("POST", path, { approve: choice === "approve" }).catch((error) => {
        // Someone else was quicker.
        if (error instanceof ApiError && error.status === 409) return request(path);
        throw error;
      }));
  // A script may pause again.
  return outcome.next_approval ? decide(outcome.next_approval) : resultOf(outcome);
}

/**
 * Reads what has become of a held call, through all of a script's pauses.
 * @param {string} id
 * @returns {Promise<unknown>} Its result. Fails if it has none, or none yet.
 */
export async function heldResult(id) {
  /** @type {Decided} */
  const call = await request(atGateway("approvals", id));
  return call.next_approval ? heldResult(call.next_approval.id) : resultOf(call);
}

/** @param {Decided} call */
function resultOf({ id, name, status, error, result }) {
  if (status === "pending" || status === "running") throw new Undecided(id);
  // What a script did before it paused has been done.
  const subject = name === "run_script" ? "The rest of the script" : "The call";
  if (status === "rejected") throw new Error(`${subject} was rejected, so it did not run.`);
  if (status === "expired") {
    throw new Error(`${subject} was not approved in time, so it did not run.`);
  }
  if (error) throw new Error(error);
  return result;
}
