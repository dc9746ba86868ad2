// One tool: what it takes, the form that runs it, and its result.

/** @import { Child, Connection, Session, ToolDetails } from "../types.js" */
import { addressOf } from "../lib/address.js";
import { atGateway, request, requestAll } from "../lib/api.js";
import { Undecided, callTool, heldResult } from "../lib/calls.js";
import { fill, h } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { isSameJson } from "../lib/json.js";
import { keepFresh } from "../lib/polling.js";
import { isAdmin } from "../session.js";
import { valueBlock } from "../ui/code.js";
import { form } from "../ui/controls.js";
import { remover } from "../ui/entries.js";
import { badge, failure, load, notice, toast } from "../ui/feedback.js";
import { fold } from "../ui/fold.js";
import { resultView } from "../ui/result.js";
import { argumentsEditor } from "./arguments.js";
import { outline, resolve } from "./schema.js";

const MOST_KEPT = 30;
const WATCH_PAUSE_MS = 2000;

/**
 * Gives a tool's view. The last ones are kept, with what was entered and what came of it.
 * @param {Session} session
 * @returns {(name: string) => Promise<Child>}
 */
export function trials(session) {
  /** @type {Map<string, ReturnType<typeof trial>>} */
  const kept = new Map();
  addEventListener("beforeunload", (event) => {
    if ([...kept.values()].some((it) => it.isWriting())) event.preventDefault();
  });
  return async (name) => {
    const earlier = kept.get(name);
    if (earlier?.isWriting()) return earlier.view;
    /** @type {ToolDetails} */
    const tool = await request(atGateway("tools", name));
    const current = earlier && isSameJson(earlier.tool, tool) ? earlier : trial(tool, session);
    kept.delete(name);
    kept.set(name, current);
    const oldest = [...kept].find(([, it]) => !it.isWriting());
    if (oldest && kept.size > MOST_KEPT) kept.delete(oldest[0]);
    current.showHeld();
    return [await connectionNote(tool, session), current.view];
  };
}

/**
 * @param {ToolDetails} tool
 * @param {Session} session
 */
function trial(tool, session) {
  const { name, description, input_schema: schema } = tool;
  const writes = !tool.annotations?.read_only;
  const editor = argumentsEditor(schema);
  const result = h("section", {
    class: "result stack tight slot",
    "aria-label": "Result",
    "aria-live": "polite",
  });
  const card = h("div", { class: "card" }, form(editor.element, "Run", run, editor.switcher));
  let isRunning = false;
  let heldId = "";

  async function run() {
    const [given, start] = [await editor.read(), performance.now()];
    heldId = "";
    fill(result);
    isRunning = true;
    let hasEnded = true;
    try {
      const value = await callTool(name, given, writes);
      fill(
        result,
        h("h3", {}, `Result · ${duration(performance.now() - start)}`),
        resultView(value),
      );
    } catch (error) {
      if (!(error instanceof Undecided)) throw error;
      [hasEnded, heldId] = [false, error.id];
      showHeld();
    } finally {
      isRunning = false;
      if (hasEnded && !card.checkVisibility()) {
        toast(`${name} has ended. Open it under Tools to see how.`);
      }
    }
    result.scrollIntoView({ block: "nearest" });
  }

  /** Follows a call that was left waiting, as it may be decided elsewhere. */
  function showHeld() {
    const [id, outcome] = [heldId, h("div", { class: "stack tight" })];
    if (!id) return;
    const refresh = () => load(outcome, () => heldView(id), { ifChanged: true });
    fill(result, outcome);
    keepFresh(outcome, refresh, WATCH_PAUSE_MS);
    refresh();
  }

  const view = [
    h(
      "header",
      { class: "stack tight" },
      h("div", { class: "row" }, h("h2", { class: "mono" }, name), effectOf(tool)),
      h("p", { class: "plain muted" }, description),
    ),
    card,
    result,
    fold("Input schema", () => [
      outline(resolve(schema, schema), schema),
      fold("As JSON", () => valueBlock(schema)),
    ]),
    isAdmin(session) && tool.source && fold("Take it out of the catalogue", () => takingOut(tool)),
  ];
  return { tool, view, showHeld, isWriting: () => writes && isRunning };
}

/** @param {string} id */
async function heldView(id) {
  try {
    return [h("h3", {}, "Result"), resultView(await heldResult(id))];
  } catch (error) {
    if (!(error instanceof Undecided)) return failure(error);
    const link = h("a", { href: addressOf("approvals", error.id) }, "Review it");
    return notice("warn", `${error.message} `, link, ".");
  }
}

/**
 * Says so beforehand if the tool needs an account that is not connected.
 * @param {ToolDetails} tool
 * @param {Session} session
 */
async function connectionNote({ source }, session) {
  if (!source || !(session.me.person || isAdmin(session))) return;
  /** @type {Connection[]} */
  const connections = await requestAll("/api/connections", "connections").catch(() => []);
  const isLacking = connections.some((it) => it.source === source && it.status !== "connected");
  const link = h("a", { href: addressOf("connections", source) }, "Connect one");
  return isLacking && notice("warn", `This tool needs an account at ${source}. `, link, ".");
}

/** @param {ToolDetails} tool */
function takingOut({ name, source }) {
  const consequence = `Nobody can call it until you restore it, under ${source} in APIs and servers.`;
  const done = () => location.assign(addressOf("tools", `${source}__*`));
  const control = remover(name, consequence, atGateway("tools", name), done, "Take out");
  return h("div", { class: "row" }, control, h("span", { class: "hint" }, consequence));
}

/** @param {ToolDetails} tool */
function effectOf({ annotations }) {
  if (annotations?.read_only) return badge("Read-only", "good");
  return annotations?.destructive ? badge("May change or delete", "bad") : badge("Writes", "warn");
}
