/** @import { Approval, Child, KeptTurn, Reply, Session } from "../types.js" */
import { fill, h } from "../lib/dom.js";
import { approvalCard } from "../ui/approval.js";
import { copy } from "../ui/code.js";
import { button, iconButton } from "../ui/controls.js";
import { failure, waiting } from "../ui/feedback.js";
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
  /** @type {Element | undefined} */
  #retry;
  /** The trace of the last reply that arrived. */
  traceId = "";
  hasFailed = false;

  /**
   * @param {Session} session
   * @param {string} message
   * @param {(approval: string, approve: boolean) => void} decide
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

  /** Returns the handlers of a reply's events. */
  start() {
    this.element.ariaBusy = "true";
    this.hasFailed = false;
    // The button that was pressed is about to go, and the focus would go with it.
    if (this.#end.contains(document.activeElement)) this.#end.focus();
    fill(this.#answer);
    fill(this.#end, waiting("Working…"));
    /** @type {Record<string, (data: any) => void>} */
    const handlers = {
      text: ({ text }) => this.#draft.add(text),
      tool_call: ({ index, ...call }) => {
        this.#timeline.addNote(this.#draft.take());
        fill(this.#answer);
        this.#timeline.set(index, call);
      },
      tool_result: ({ index, ...call }) => this.#timeline.set(index, call),
    };
    return handlers;
  }

  /** @param {Reply} reply */
  async finish(reply) {
    this.#draft.take();
    this.#timeline.settle(reply.tool_calls);
    fill(this.#answer, reply.response && (await answerOf(reply)));
    this.#pending = reply.pending_approval;
    this.traceId = reply.trace_id;
    fill(
      this.#end,
      sourceList(reply.sources),
      this.#approvalCard(),
      h(
        "footer",
        { class: "row" },
        iconButton("copy", "Copy the answer", () => copy(reply.response)),
        h("span", {}, reply.model === PLANNER ? "Built-in planner" : reply.model),
        traceLink(this.session, reply.trace_id, "Trace "),
      ),
    );
    this.element.ariaBusy = null;
  }

  /**
   * @param {KeptTurn} kept
   * @param {() => void} retry
   */
  async restore(kept, retry) {
    if (!kept.error) return this.finish(kept);
    this.#timeline.settle(kept.tool_calls);
    this.fail(new Error(kept.error), retry);
  }

  /**
   * @param {unknown} error None if the user stopped it.
   * @param {() => void} retry
   */
  fail(error, retry) {
    const stopped = h(
      "div",
      { class: "row muted" },
      "You stopped this answer.",
      button("Try again", retry),
    );
    const notice = error ? failure(error, retry) : stopped;
    this.#retry = notice.querySelector("button") ?? undefined;
    this.hasFailed = true;
    this.#breakOff(notice);
  }

  /** @param {unknown} error Why the user may not approve the call, which they can still reject. */
  refuse(error) {
    this.#breakOff([failure(error), this.#approvalCard()]);
  }

  /** Only a conversation's last turn can be resumed. Any other would start over. */
  supersede() {
    this.#retry?.remove();
  }

  /** @param {Child} notice */
  #breakOff(notice) {
    this.#draft.take();
    this.#timeline.interrupt();
    fill(this.#end, notice);
    this.element.ariaBusy = null;
  }

  #approvalCard() {
    const pending = this.#pending;
    return pending && approvalCard(pending, (approve) => this.decide(pending.id, approve));
  }
}
