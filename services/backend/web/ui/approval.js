/** @import { Approval, Child } from "../types.js" */
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { spellOut } from "../lib/json.js";
import { codeBlock, valueBlock } from "./code.js";
import { DOUBLE_CLICK_MS } from "./deliberate.js";
import { icon } from "./icons.js";

/**
 * @typedef {object} Script
 * @property {string} code
 * @property {{ tool: string, arguments: unknown }[]} writes
 * @property {string} [already] Names the writes that it made before this pause.
 * @property {string} [script] The tool, if it is a saved script.
 * @property {unknown} [args]
 */

/**
 * A call that waits for the user, with all of its arguments.
 * @param {Approval} approval
 * @param {(approve: boolean) => unknown} decide The card takes no other decision until it settles.
 * @param {boolean} mayApprove If not, the user can only withdraw the call.
 */
export function approvalCard(approval, decide, mayApprove = true) {
  const buttons = mayApprove
    ? [choice("Approve", true), choice("Reject", false)]
    : [choice("Withdraw", false)];

  /**
   * @param {string} label
   * @param {boolean} approve
   */
  function choice(label, approve) {
    /** @param {MouseEvent} event */
    async function onclick(event) {
      if (made.ariaDisabled || event.detail > 1) return;
      lock("true");
      try {
        await decide(approve);
      } finally {
        lock(null);
      }
    }
    const look = approve ? "button primary" : "button";
    const made = h("button", { type: "button", class: look, onclick }, label);
    return made;
  }

  /** @param {"true" | null} state */
  function lock(state) {
    for (const each of buttons) each.ariaDisabled = state;
  }

  // A card may appear just where the last one was, under a click that was meant for that one.
  lock("true");
  setTimeout(() => lock(null), DOUBLE_CLICK_MS);
  const script = scriptIn(approval);
  const name = script
    ? `${count(script.writes.length, "write")} of ${script.script ?? "a script"}`
    : h("code", {}, approval.name);
  const title = mayApprove ? ["Run ", name, "?"] : ["Approval is needed to run ", name];
  const rule = mayApprove
    ? `${script ? "None of them runs" : "It does not run"} unless you approve.`
    : "You may not approve it. It waits for an admin.";
  return h(
    "section",
    { class: "approval stack", "aria-label": "Approval" },
    h("h3", { class: "row" }, icon("shield"), h("span", {}, title)),
    heldArguments(approval),
    h("div", { class: "row" }, buttons, h("span", { class: "hint" }, rule)),
  );
}

/**
 * What a held call will send. For a script that is its writes, as the code only led to them.
 * @param {Approval} approval
 * @returns {Child}
 */
export function heldArguments(approval) {
  const script = scriptIn(approval);
  if (!script) return valueBlock(approval.arguments);
  const writes = script.writes.map((write) =>
    h("li", {}, h("code", {}, write.tool), valueBlock(write.arguments)),
  );
  return [
    script.already && h("p", { class: "muted" }, script.already),
    h("ol", { class: "writes", "aria-label": "Writes" }, writes),
    h(
      "details",
      { class: "fold" },
      h("summary", {}, "The script's code"),
      codeBlock(script.code, spellOut(script.code)),
      script.args !== undefined && valueBlock({ args: script.args }),
    ),
  ];
}

/**
 * A policy may hold a script before it has begun. That one has no writes yet, and is shown whole.
 * @param {Approval} approval
 * @returns {Script | undefined}
 */
export function scriptIn({ name, arguments: given }) {
  const script = /** @type {Script} */ (given ?? {});
  const { code, writes } = script;
  if (name !== "run_script" || typeof code !== "string" || !Array.isArray(writes)) return;
  const isListed = writes.length > 0 && writes.every((write) => typeof write?.tool === "string");
  return isListed ? script : undefined;
}
