/** @import { KeptTurn, Reply, Session } from "../types.js" */
import { ApiError, request, stream, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { toast } from "../ui/feedback.js";
import { Turn } from "./turn.js";

/** What a decision gets if its call has expired, or has been decided elsewhere. */
const OVERTAKEN = [404, 409];

/** One conversation's turns, and the requests that add to them. It outlives its being shown. */
export class Conversation {
  element = h("div", { class: "turns", role: "log", "aria-label": "Conversation" });
  /** It has been deleted, or never was this user's. */
  isGone = false;
  /** @type {AbortController | undefined} */
  #running;
  /** Counts the requests, so that what was read before one cannot undo it. */
  #requests = 0;
  /** @type {Turn[]} */
  #turns = [];
  /** Whether the backend has had it, so that its absence means a deletion. */
  #wasKept;
  /** Set until its earlier turns have been read, which a message that is sent meanwhile puts off. */
  #lacksTurns;

  /**
   * @param {Session} session
   * @param {string} id Empty until the first turn has begun.
   * @param {(conversation: Conversation, error?: unknown) => void} onChange
   */
  constructor(session, id, onChange) {
    this.session = session;
    this.id = id;
    this.onChange = onChange;
    this.#wasKept = this.#lacksTurns = Boolean(id);
  }

  get isBusy() {
    return Boolean(this.#running);
  }

  get title() {
    return this.#turns[0]?.message ?? "";
  }

  get lastTurn() {
    return this.#turns.at(-1);
  }

  /** Shows the turns as the backend has them, which another tab or an admin may have changed. */
  async catchUp() {
    if (this.isBusy || !this.id) return;
    const [kept, before] = [/** @type {KeptTurn[]} */ ([]), this.#requests];
    /** @type {string | undefined} */
    let cursor;
    do {
      const page = await this.#read({ cursor });
      if (!page || before !== this.#requests) return;
      kept.push(...page.turns);
      cursor = page.next_cursor ?? undefined;
    } while (cursor);
    this.#lacksTurns = false;
    // A turn that the backend refused is known only here.
    const unkept = this.#turns.slice(kept.length).filter((turn) => turn.hasFailed);
    const shown = kept.map((each, index) => {
      const known = this.#turns[index];
      const turn = known?.message === each.message ? known : this.#newTurn(each.message);
      turn.agent = each.agent;
      return { turn, done: turn.restore(each, () => this.#retry(turn)) };
    });
    this.#arrange([...shown.map(({ turn }) => turn), ...unkept]);
    await Promise.all(shown.map(({ done }) => done));
  }

  /** Catches up if a call that was waiting or running has ended since. */
  async checkOpenCalls() {
    if (this.#lacksTurns && this.lastTurn) return this.catchUp();
    for (const [index, turn] of this.#turns.entries()) {
      if (this.isBusy || !turn.hasOpenCall) continue;
      const kept = (await this.#read({ cursor: index, limit: 1 }))?.turns[0];
      if (kept && !turn.shows(kept)) return this.catchUp();
    }
  }

  /**
   * @param {string} message
   * @param {string | undefined} agent
   */
  ask(message, agent) {
    if (this.isBusy) return;
    const last = this.lastTurn;
    const isRetry = last?.hasFailed === true && last.message === message;
    const turn = isRetry ? last : this.#newTurn(message);
    if (!isRetry) this.#arrange([...this.#turns, turn]);
    turn.agent = agent;
    if (isRetry) this.#retry(turn);
    else this.#send(turn, false);
  }

  /** Hanging up stops the turn, and the backend keeps what it has done. */
  stop() {
    this.#running?.abort();
  }

  markGone() {
    this.isGone = true;
    this.stop();
    this.onChange(this);
  }

  /**
   * @param {Record<string, string | number | undefined>} query
   * @returns {Promise<{ turns: KeptTurn[], next_cursor: string | null } | undefined>}
   */
  async #read(query) {
    const path = `/api/conversations/${encodeURIComponent(this.id)}`;
    try {
      const page = await request(withQuery(path, query));
      this.#wasKept = true;
      return page;
    } catch (error) {
      if (statusOf(error) !== 404) throw error;
      if (this.#wasKept) this.markGone();
    }
  }

  /** @param {string} message */
  #newTurn(message) {
    /** @type {Turn} */
    const turn = new Turn(this.session, message, (id, approve) =>
      this.#decide(turn, id, approve, false),
    );
    return turn;
  }

  /** @param {Turn[]} turns Those that stay are not moved, which would take their focus. */
  #arrange(turns) {
    for (const turn of this.#turns) if (!turns.includes(turn)) turn.element.remove();
    for (const [index, turn] of turns.entries()) {
      const present = this.element.children[index] ?? null;
      if (present !== turn.element) this.element.insertBefore(turn.element, present);
      if (index < turns.length - 1) turn.supersede();
    }
    this.#turns = turns;
  }

  /**
   * Where the conversation is gone, the backend would start the turn over, and write again.
   * @param {Turn} turn
   */
  async #retry(turn) {
    const before = this.#requests;
    if (this.#wasKept) await this.#read({ limit: 1 }).catch(() => {});
    if (!this.isGone && before === this.#requests) this.#send(turn, true);
  }

  /**
   * @param {Turn} turn
   * @param {boolean} isRetry
   */
  async #send(turn, isRetry) {
    const body = {
      message: turn.message,
      agent: turn.agent,
      conversation_id: this.id || undefined,
      // With no id, the backend might take another conversation's turn for this one.
      resume: isRetry && Boolean(this.id),
      last_trace_id: this.#turns.at(-2)?.traceId,
    };
    const error = await this.#run(turn, "/api/chat", body, (cause) =>
      turn.fail(cause, () => this.#retry(turn)),
    );
    if (statusOf(error) !== 404 || !body.conversation_id) return;
    this.#wasKept = true;
    await this.#read({ limit: 1 }).catch(() => {});
  }

  /**
   * @param {Turn} turn
   * @param {string} id
   * @param {boolean} approve
   * @param {boolean} resume
   */
  async #decide(turn, id, approve, resume) {
    const path = `/api/approvals/${encodeURIComponent(id)}`;
    const error = await this.#run(turn, path, { approve, resume }, (cause) => {
      if (statusOf(cause) === 403) turn.refuse(cause);
      else if (OVERTAKEN.includes(statusOf(cause))) turn.doubt();
      else turn.fail(cause, () => this.#decide(turn, id, approve, true), true);
    });
    if (!OVERTAKEN.includes(statusOf(error))) return;
    await this.catchUp().catch(() => {});
    if (turn.isInDoubt) turn.fail(error, () => this.#decide(turn, id, approve, true), true);
    else if (turn.hasOpenCall) toast(error);
  }

  /**
   * Returns the error, if there was one.
   * @param {Turn} turn
   * @param {string} path
   * @param {object} body
   * @param {(error: unknown) => void} onFailure Gets no error if the user stopped the turn.
   */
  async #run(turn, path, body, onFailure) {
    if (this.isBusy) return toast(new Error("First wait for the answer under way, or stop it."));
    const { signal } = (this.#running = new AbortController());
    const idBefore = this.id;
    const headers = (/** @type {Headers} */ sent) => {
      this.id = sent.get("toolyard-conversation-id") ?? this.id;
      this.onChange(this);
    };
    this.#requests += 1;
    this.onChange(this);
    let failure;
    try {
      const options = { body: { ...body, stream: true }, signal };
      /** @type {Reply} */
      const reply = await stream(path, options, { ...turn.start(), headers });
      this.id = reply.conversation_id ?? idBefore;
      this.#wasKept ||= Boolean(reply.conversation_id);
      await turn.finish(reply);
    } catch (error) {
      failure = signal.aborted ? undefined : error;
      onFailure(failure);
    }
    this.#running = undefined;
    this.onChange(this, failure);
    return failure;
  }
}

/** @param {unknown} error */
function statusOf(error) {
  return error instanceof ApiError ? error.status : 0;
}
