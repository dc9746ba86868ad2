// What the page says while it waits, when there is nothing to show, and when something fails.

/** @import { Child } from "../types.js" */
/** @import { IconName } from "./icons.js" */
import { fill, h } from "../lib/dom.js";
import { messageOf } from "../lib/format.js";
import { icon } from "./icons.js";

const TOAST_MS = 5000;
export const toasts = h("div", { class: "toasts", role: "status" });

/**
 * @param {IconName} picture
 * @param {string} title
 * @param {Child[]} advice
 */
export function emptyState(picture, title, ...advice) {
  return h("div", { class: "empty" }, icon(picture), h("h3", {}, title), h("p", {}, advice));
}

/** @param {string} task */
export function needsAdmin(task) {
  return emptyState(
    "lock",
    "This needs an admin",
    `To ${task}, sign in as someone with the admin scope. `,
    h("code", {}, "toolyard token"),
    " on the server prints a key that has it.",
  );
}

/**
 * @param {unknown} error
 * @param {() => unknown} [retry]
 */
export function failure(error, retry) {
  return h(
    "div",
    { class: "notice bad", role: "alert" },
    icon("alert"),
    h("p", {}, messageOf(error)),
    retry && h("button", { type: "button", class: "button", onclick: retry }, "Try again"),
  );
}

export function waiting(text = "Loading…") {
  return h("p", { class: "waiting" }, icon("spinner"), text);
}

/**
 * @param {string} text
 * @param {"" | "good" | "warn" | "bad"} tone
 */
export function badge(text, tone = "") {
  return h("span", { class: `badge ${tone}` }, text);
}

/** @param {unknown} news A sentence, or an error. */
export function toast(news) {
  const note = h("p", {}, icon(news instanceof Error ? "alert" : "check"), messageOf(news));
  fill(toasts, note);
  setTimeout(() => note.remove(), TOAST_MS);
}

/** @type {WeakMap<Element, unknown>} */
const latestLoads = new WeakMap();

/**
 * Fills `element` with what `make` gives, or with why it failed. A slow load never replaces a later
 * one. What is there stays meanwhile, so that a refresh does not flicker.
 * @param {Element} element
 * @param {() => Promise<Child>} make
 */
export async function load(element, make) {
  if (!element.firstChild) fill(element, waiting());
  const loading = make().catch((error) => failure(error, () => load(element, make)));
  latestLoads.set(element, loading);
  const content = await loading;
  if (latestLoads.get(element) === loading) fill(element, content);
}
