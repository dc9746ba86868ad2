// Requests to the backend, with the user's key if they gave one. A session travels in its cookie.

import { parseJson } from "./json.js";
import { recall } from "./storage.js";

/**
 * @typedef {object} Options
 * @property {string} [method] With a `body`, it is POST unless given.
 * @property {unknown} [body]
 * @property {AbortSignal} [signal]
 * @property {string} [accept]
 * @property {boolean} [writes] Marks a POST that must not simply be sent again.
 */

const UNREACHABLE = "Toolyard is not answering. Check that it is running, then try again.";
const IN_DOUBT =
  "No complete answer came, so this may have taken effect. Check before you send it again.";
const MOST_PAGES = 50;

export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export function isRefusal(error) {
  return error instanceof ApiError && error.status === 401;
}

/**
 * Fails with the problem's own sentence. A 401 also fires `unauthorized` on the window.
 * @param {string} path
 * @param {Options} options
 */
export async function send(path, options = {}) {
  const { method, body, signal, accept = "application/json" } = options;
  const headers = new Headers({ accept });
  const key = recall("key");
  if (key) headers.set("authorization", `Bearer ${key}`);
  const isJson = body !== undefined && !(body instanceof FormData);
  if (isJson) headers.set("content-type", "application/json");
  const response = await fetch(path, {
    method: method ?? (body === undefined ? "GET" : "POST"),
    body: isJson ? JSON.stringify(body) : body,
    headers,
    signal,
  }).catch((error) => {
    throw unanswered(error, options);
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("unauthorized"));
  const problem = await response.json().catch(() => null);
  // Without a problem document the answer is a proxy's, which cannot know what became of a write.
  const advice = isWrite(options) && response.status >= 500 ? IN_DOUBT : "Try again shortly.";
  const detail = problem?.detail ?? `The server answered ${response.status}. ${advice}`;
  throw new ApiError(detail, response.status);
}

/**
 * @param {Response} response
 * @param {Options} options Those of its request.
 */
export async function bodyOf(response, options = {}) {
  const text = await response.text().catch((error) => {
    throw unanswered(error, options);
  });
  return parseJson(text || "null");
}

/**
 * @param {string} path
 * @param {Options} [options]
 */
export async function request(path, options) {
  return bodyOf(await send(path, options), options);
}

/**
 * A request that changes something.
 * @param {"POST" | "PUT" | "PATCH" | "DELETE"} method
 * @param {string} path
 * @param {unknown} [body]
 */
export function change(method, path, body) {
  return request(path, { method, body, writes: true });
}

/**
 * Every page of a list.
 * @param {string} path
 * @param {string} plural The field that holds its entries.
 * @param {Record<string, string | number | undefined>} [query]
 * @returns {Promise<any[]>}
 */
export async function requestAll(path, plural, query) {
  const entries = [];
  for (let pages = 0, cursor; pages < MOST_PAGES; pages++) {
    const page = await request(withQuery(path, { ...query, cursor }));
    entries.push(...page[plural]);
    cursor = page.next_cursor;
    if (!cursor) return entries;
  }
  throw new Error(`The list is too long to show: it has over ${entries.length} entries.`);
}

/** @param {string[]} steps Of one of the gateway's routes. */
export function atGateway(...steps) {
  return `/api/gateway/${steps.map(encodeURIComponent).join("/")}`;
}

/**
 * Posts `body`, gives each server-sent event to its handler, and returns the data of `done`.
 * @param {string} path
 * @param {Options} options
 * @param {Record<string, (data: any) => void>} handlers The one named `headers` gets those first.
 */
export async function stream(path, options, handlers) {
  const response = await send(path, { ...options, accept: "text/event-stream" });
  handlers.headers?.(response.headers);
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  while (reader) {
    const piece = await reader.read().catch(() => undefined);
    options.signal?.throwIfAborted();
    if (!piece || piece.done) break;
    const events = (unfinished + piece.value).split("\n\n");
    unfinished = events.pop() ?? "";
    for (const event of events) {
      const [name, text] = [field(event, "event"), field(event, "data")];
      if (!text) continue;
      const data = parseJson(text);
      if (name === "done") return data;
      if (name === "error") throw new ApiError(data.detail, data.status);
      handlers[name]?.(data);
    }
  }
  throw new ApiError("The connection broke before the reply was complete.", 0);
}

/**
 * A path with a query, less the parameters that have no value.
 * @param {string} path
 * @param {Record<string, string | number | boolean | undefined>} parameters
 */
export function withQuery(path, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return given.length ? `${path}?${query}` : path;
}

/** @param {Options} options */
function isWrite({ writes, method = "" }) {
  return writes ?? ["PUT", "PATCH", "DELETE"].includes(method);
}

/**
 * @param {unknown} error
 * @param {Options} options
 */
function unanswered(error, options) {
  if (options.signal?.aborted && options.signal.reason?.name !== "TimeoutError") return error;
  return new ApiError(isWrite(options) ? IN_DOUBT : UNREACHABLE, 0);
}

/**
 * @param {string} event
 * @param {string} name
 */
function field(event, name) {
  const lines = event.split("\n").filter((line) => line.startsWith(`${name}:`));
  return lines.map((line) => line.slice(name.length + 1).trimStart()).join("\n");
}
