/** @import { ToolCall } from "../types.js" */
import { fill, h } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { showJson } from "../lib/json.js";
import { valueBlock } from "../ui/code.js";
import { icon } from "../ui/icons.js";

const LONGEST_PREVIEW = 160;
const STATES = /** @type {const} */ ({
  running: { picture: "spinner", word: "running" },
  held: { picture: "shield", word: "waits for approval" },
  done: { picture: "check", word: "" },
  failed: { picture: "close", word: "failed" },
  unknown: { picture: "alert", word: "outcome unknown" },
  lost: { picture: "alert", word: "done, result lost" },
  reused: { picture: "check", word: "done before" },
  rejected: { picture: "shield", word: "rejected" },
  expired: { picture: "history", word: "approval expired" },
  partial: { picture: "alert", word: "done in part" },
  stopped: { picture: "stop", word: "stopped" },
});

/** A turn's tool calls, in order. Each unfolds to its arguments and its result. */
export class Timeline {
  element = h("ol", { class: "timeline slot", "aria-label": "Tool calls" });
  /** @type {Map<number, Step>} */
  #steps = new Map();

  get hasOpenCall() {
    return [...this.#steps.values()].some((step) => !step.hasEnded);
  }

  /** @param {ToolCall[]} calls */
  shows(calls) {
    const isShown = calls.every((call, index) => this.#steps.get(index)?.state === stateOf(call));
    return isShown && [...this.#steps].every(([index, it]) => index < calls.length || it.hasEnded);
  }

  /**
   * A try that starts over may put another call in the place of one that ran, and both stay shown.
   * @param {number} index
   * @param {ToolCall} call
   */
  set(index, call) {
    let step = this.#steps.get(index);
    if (!step || (step.hasEnded && !step.isOf(call))) {
      this.#steps.set(index, (step = new Step()));
      this.element.append(step.preamble, step.element);
    }
    if (call.preamble?.trim()) step.preamble.textContent = call.preamble.trim();
    step.show(call, stateOf(call));
  }

  /** @param {ToolCall[]} calls A reply's own list. One that was announced but never ran goes. */
  settle(calls) {
    calls.forEach((call, index) => this.set(index, call));
    for (const [index, step] of this.#steps) {
      if (index >= calls.length && !step.hasEnded && this.#steps.delete(index)) {
        step.element.remove();
      }
    }
  }

  interrupt() {
    for (const step of this.#steps.values()) step.interrupt();
  }
}

class Step {
  #summary = h("summary");
  #body = h("div", { class: "stack tight" });
  #details = h("details", { ontoggle: () => this.#showBody() }, this.#summary, this.#body);
  #remedy = h("p", { class: "note slot" });
  element = h("li", {}, this.#details, this.#remedy);
  /** What the model wrote before the call. */
  preamble = h("li", { class: "note plain slot" });
  /** @type {keyof typeof STATES} */
  state = "running";
  /** @type {ToolCall} */
  #call = { name: "", arguments: {} };

  get hasEnded() {
    return !["running", "held", "stopped"].includes(this.state);
  }

  /** @param {ToolCall} call */
  isOf({ name, arguments: given }) {
    return name === this.#call.name && showJson(given) === showJson(this.#call.arguments);
  }

  /**
   * @param {ToolCall} call
   * @param {keyof typeof STATES} state
   */
  show(call, state) {
    this.#call = call;
    this.element.className = this.state = state;
    const { picture, word } = STATES[state];
    const hasRun = !call.pending && !call.approval;
    const time = hasRun && call.duration_ms !== undefined && duration(call.duration_ms);
    fill(
      this.#summary,
      icon(picture),
      h("span", { class: "mono name" }, call.name),
      h("span", { class: "preview clip" }, preview(call.arguments)),
      h("span", { class: "timing" }, [word, time].filter(Boolean).join(" · ")),
      icon("chevron"),
    );
    // A model may leave the link out of its answer. Its page is this one, where the user is signed in.
    const href = call.connect_link && new URL(call.connect_link).hash;
    fill(this.#remedy, href && h("a", { href }, "Connect your account"));
    this.#showBody();
  }

  interrupt() {
    if (this.#call.duration_ms === undefined) this.show(this.#call, "stopped");
  }

  /** Results can be large, so they are laid out only when they are asked for. */
  #showBody() {
    const { arguments: given, result, is_error, pending, approval, effect } = this.#call;
    if (!this.#details.open) return;
    fill(
      this.#body,
      h("h4", {}, "Arguments"),
      valueBlock(given),
      !pending &&
        (!approval || effect) &&
        result !== undefined && [h("h4", {}, is_error ? "Error" : "Result"), valueBlock(result)],
    );
  }
}

/**
 * @param {ToolCall} call
 * @returns {keyof typeof STATES}
 */
function stateOf(call) {
  if (call.pending) return "held";
  if (call.effect === "partial") return "partial";
  if (call.approval) return call.approval;
  if (call.duration_ms === undefined) return "running";
  if (call.effect) return call.effect === "done" ? "lost" : "unknown";
  if (call.reused) return "reused";
  return call.is_error ? "failed" : "done";
}

/** @param {unknown} given */
function preview(given) {
  const fields = typeof given === "object" && given ? Object.entries(given) : [];
  return fields
    .map(([name, value]) => `${name}: ${showJson(value, 0)}`)
    .join(", ")
    .slice(0, LONGEST_PREVIEW);
}
