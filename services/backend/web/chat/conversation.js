/** @import { KeptTurn, Reply, Session } from "../types.js" */
import { ApiError, request, stream, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { Turn } from "./turn.js";

/** One conversation's turns, and the requests that add to them. */
export class Conversation {
  element = h("div", { class: "turns", role: "log", "aria-label": "Conversation" });
  /** @type {AbortController | undefined} */
  #running;
  /** @type {Turn[]} */
  #turns = [];

  /**
   * @param {Session} session
   * @param {string} id Empty until the first turn has begun.
   * @param {(conversation: Conversation) => void} onChange Called as a request starts and ends.
   */
  constructor(session, id, onChange) {
    this.session = session;
    this.id = id;
    this.onChange = onChange;
  }

  get isBusy() {
    return Boolean(this.#running);
  }

  /** Shows the turns that the backend has kept. */
  async restore() {
    const path = `/api/conversations/${encodeURIComponent(this.id)}`;
    /** @type {string | undefined} */
    let cursor;
    do {
      /** @type {{ turns: KeptTurn[], next_cursor: string | null }} */
      const page = await request(withQuery(path, { cursor }));
      const shown = page.turns.map((kept) => {
        const turn = this.#addTurn(kept.message);
        return turn.restore(kept, () => this.#send(turn, undefined, true));
      });
      await Promise.all(shown);
      cursor = page.next_cursor ?? undefined;
    } while (cursor);
  }

  /**
   * @param {string} message
   * @param {string | undefined} agent
   */
  ask(message, agent) {
    if (this.isBusy) return;
    const last = this.#turns.at(-1);
    const isRetry = last?.hasFailed === true && last.message === message;
    this.#send(isRetry ? last : this.#addTurn(message), agent, isRetry);
  }

  /** Hanging up stops the turn, and the backend keeps what it has done. */
  stop() {
    this.#running?.abort();
  }

  /** @param {string} message */
  #addTurn(message) {
    /** @type {Turn} */
    const turn = new Turn(this.session, message, (id, approve) =>
      this.#decide(turn, id, approve, false),
    );
    this.#turns.at(-1)?.supersede();
    this.#turns.push(turn);
    this.element.append(turn.element);
    return turn;
  }

  /**
   * @param {Turn} turn
   * @param {string | undefined} agent
   * @param {boolean} isRetry
   */
  #send(turn, agent, isRetry) {
    const body = {
      message: turn.message,
      agent,
      conversation_id: this.id || undefined,
      // With no id, the backend might take another conversation's turn for this one.
      resume: isRetry && Boolean(this.id),
      last_trace_id: this.#turns.at(-2)?.traceId,
    };
    this.#run(turn, "/api/chat", body, (error) =>
      turn.fail(error, () => this.#send(turn, agent, true)),
    );
  }

  /**
   * @param {Turn} turn
   * @param {string} id
   * @param {boolean} approve
   * @param {boolean} resume
   */
  #decide(turn, id, approve, resume) {
    this.#run(turn, `/api/approvals/${encodeURIComponent(id)}`, { approve, resume }, (error) => {
      const status = error instanceof ApiError && error.status;
      if (status === 403) return turn.refuse(error);
      if (status !== 404) return turn.fail(error, () => this.#decide(turn, id, approve, true));
      // The approval has expired, and the message asks for a new one.
      turn.fail(error, () => this.#send(turn, undefined, true));
      if (turn !== this.#turns.at(-1)) turn.supersede();
    });
  }

  /**
   * @param {Turn} turn
   * @param {string} path
   * @param {object} body
   * @param {(error: unknown) => void} onFailure Gets no error if the user stopped the turn.
   */
  async #run(turn, path, body, onFailure) {
    if (this.isBusy) return;
    const { signal } = (this.#running = new AbortController());
    const idBefore = this.id;
    const headers = (/** @type {Headers} */ sent) => {
      this.id = sent.get("toolyard-conversation-id") ?? this.id;
      this.onChange(this);
    };
    this.onChange(this);
    try {
      const options = { body: { ...body, stream: true }, signal };
      /** @type {Reply} */
      const reply = await stream(path, options, { ...turn.start(), headers });
      this.id = reply.conversation_id ?? idBefore;
      await turn.finish(reply);
    } catch (error) {
      onFailure(signal.aborted ? undefined : error);
    }
    this.#running = undefined;
    this.onChange(this);
  }
}
