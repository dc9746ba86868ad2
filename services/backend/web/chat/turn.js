/** @import { Approval, Child, KeptTurn, Reply, Session } from "../types.js" */
import { fill, h } from "../lib/dom.js";
import { approvalCard } from "../ui/approval.js";
import { copy } from "../ui/code.js";
import { button, iconButton } from "../ui/controls.js";
import { caution, failure, waiting } from "../ui/feedback.js";
import { traceLink } from "../ui/trace.js";
import { answerOf, createDraft, PLANNER, sourceList } from "./answer.js";
import { Timeline } from "./timeline.js";

/** A message, and all that is shown in reply to it. */
export class Turn {
  #timeline = new Timeline();
  #answer = h("div", { class: "answer slot" });
  #end = h("div", { class: "stack slot", tabindex: -1 });
  #draft;
  /** @type {Approval | undefined} */
  #pending;
  /** @type {"new" | "running" | "replied" | "failed" | "doubted"} */
  #state = "new";
  /** @type {Element | undefined} */
  #resend;
  #isSuperseded = false;
  /** The trace of the last reply that arrived. */
  traceId = "";
  /** @type {string | undefined} */
  agent;

  /**
   * @param {Session} session
   * @param {string} message
   * @param {(approval: string, approve: boolean) => unknown} decide
   */
  constructor(session, message, decide) {
    this.#draft = createDraft(this.#answer, !session.about.builtin_planner);
    this.session = session;
    this.message = message;
    this.decide = decide;
    this.element = h(
      "article",
      { class: "stack" },
      h("p", { class: "question" }, message),
      this.#timeline.element,
      this.#answer,
      this.#end,
    );
  }

  get hasFailed() {
    return this.#state === "failed";
  }

  get isInDoubt() {
    return this.#state === "doubted";
  }

  get waitsForApproval() {
    return this.#state === "replied" && Boolean(this.#pending);
  }

  /** Whether a call's outcome may yet be learned. */
  get hasOpenCall() {
    return this.#timeline.hasOpenCall;
  }

  /** Returns the handlers of a reply's events. */
  start() {
    fill(this.#answer);
    this.#enter("running", waiting("Working…"));
    /** @type {Record<string, (data: any) => void>} */
    const handlers = {
      text: ({ text }) => this.#draft.add(text),
      tool_call: ({ index, ...call }) => {
        fill(this.#answer);
        this.#timeline.set(index, { ...call, preamble: this.#draft.take() });
      },
      tool_result: ({ index, ...call }) => this.#timeline.set(index, call),
    };
    return handlers;
  }

  /** @param {Reply} reply */
  async finish(reply) {
    this.#draft.take();
    this.#timeline.settle(reply.tool_calls);
    this.#pending = reply.pending_approval;
    this.traceId = reply.trace_id;
    fill(this.#answer, reply.response && (await answerOf(reply)));
    const { auth, scopes } = this.session.me;
    this.#enter("replied", [
      sourceList(reply.sources),
      this.#approvalCard(auth === "none" || scopes.includes("approve")),
      h(
        "footer",
        { class: "row" },
        iconButton("copy", "Copy the answer", () => copy(reply.response)),
        h("span", {}, reply.model === PLANNER ? "Built-in planner" : reply.model),
        traceLink(this.session, reply.trace_id, "Trace "),
      ),
    ]);
  }

  /** @param {KeptTurn} kept */
  shows(kept) {
    if (!this.#timeline.shows(kept.tool_calls)) return false;
    if (kept.error) return this.hasFailed;
    return this.#state === "replied" && this.#pending?.id === kept.pending_approval?.id;
  }

  /**
   * @param {KeptTurn} kept
   * @param {() => void} resend
   */
  async restore(kept, resend) {
    if (this.shows(kept)) return;
    if (!kept.error) return this.finish(kept);
    fill(this.#answer);
    this.#timeline.settle(kept.tool_calls);
    const last = kept.tool_calls.at(-1);
    if (kept.decided_elsewhere) {
      const text = "The call was decided elsewhere, as shown above. The answer has not gone on.";
      this.#breakOff(caution(text, button("Continue", resend)));
    } else if (last?.approval === "expired" && !last.effect) {
      this.#breakOff(caution(kept.error, button("Ask again", resend)));
    } else {
      this.fail(new Error(kept.error), resend);
    }
  }

  /**
   * @param {unknown} error None if the user stopped it.
   * @param {() => void} retry
   * @param {boolean} isDecision One can be sent again even if later turns follow.
   */
  fail(error, retry, isDecision = false) {
    const notice = error
      ? failure(error, retry)
      : h("div", { class: "row muted" }, "You stopped this answer.", button("Try again", retry));
    this.#breakOff(notice, isDecision);
  }

  /** @param {unknown} error Why the user may not approve the call, which they can still withdraw. */
  refuse(error) {
    this.#enter("replied", [failure(error), this.#approvalCard(false)]);
  }

  /** The call no longer waits, and what became of it is not known yet. */
  doubt() {
    this.#enter("doubted", waiting("Checking…"));
  }

  /** Only a conversation's last turn can be resumed. Any other would start over. */
  supersede() {
    this.#isSuperseded = true;
    this.#resend?.remove();
  }

  /** @param {Element} notice */
  #breakOff(notice, isDecision = false) {
    this.#draft.take();
    this.#timeline.interrupt();
    this.#enter("failed", notice);
    this.#resend = (!isDecision && notice.querySelector("button")) || undefined;
    if (this.#isSuperseded) this.supersede();
  }

  /**
   * @param {"running" | "replied" | "failed" | "doubted"} state
   * @param {Child} ending
   */
  #enter(state, ending) {
    // A button that has the focus is about to go, and the focus would go with it.
    if (this.#end.contains(document.activeElement)) this.#end.focus();
    this.#state = state;
    this.element.ariaBusy = state === "running" ? "true" : null;
    fill(this.#end, ending);
  }

  /** @param {boolean} mayApprove */
  #approvalCard(mayApprove) {
    const pending = this.#pending;
    return pending && approvalCard(pending, (yes) => this.decide(pending.id, yes), mayApprove);
  }
}
