// Requests to the backend, with the user's key if they gave one. A session travels in its cookie.

import { parseJson } from "./json.js";
import { recall } from "./storage.js";

/** @typedef {{ method?: string, body?: unknown, signal?: AbortSignal, accept?: string }} Options */

const UNREACHABLE = "Toolyard is not answering. Check that it is running, then try again.";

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
 * @param {Options} options With a `body`, the method is POST.
 */
export async function send(path, { method, body, signal, accept = "application/json" } = {}) {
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
    throw signal?.aborted ? error : new ApiError(UNREACHABLE, 0);
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("unauthorized"));
  const problem = await response.json().catch(() => null);
  const detail = problem?.detail ?? `The server answered ${response.status}. Try again shortly.`;
  throw new ApiError(detail, response.status);
}

/** @param {Response} response */
export async function bodyOf(response) {
  return parseJson((await response.text()) || "null");
}

/**
 * @param {string} path
 * @param {Options} [options]
 */
export async function request(path, options) {
  return bodyOf(await send(path, options));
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

/**
 * @param {string} event
 * @param {string} name
 */
function field(event, name) {
  const lines = event.split("\n").filter((line) => line.startsWith(`${name}:`));
  return lines.map((line) => line.slice(name.length + 1).trimStart()).join("\n");
}
