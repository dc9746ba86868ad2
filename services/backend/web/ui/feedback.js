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

export function needsAdmin() {
  return emptyState(
    "lock",
    "This needs an admin",
    "Ask one of your admins, or sign in as one. On the server, ",
    h("code", {}, "toolyard token"),
    " prints an admin's key.",
  );
}

/**
 * @param {"good" | "warn" | "bad"} tone
 * @param {Child[]} text
 */
export function notice(tone, ...text) {
  const picture = icon(tone === "good" ? "check" : "alert");
  return h("div", { class: `notice ${tone}` }, picture, h("p", {}, text));
}

/**
 * Something to know, where nothing has failed.
 * @param {string} text
 * @param {Child} [remedy]
 */
export function caution(text, remedy) {
  return h(
    "div",
    { class: "notice warn", role: "status" },
    icon("alert"),
    h("p", {}, text),
    remedy,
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
 * @param {{ ifChanged?: boolean }} [options] Leaves what reads the same, and so a selection in it.
 */
export async function load(element, make, { ifChanged } = {}) {
  if (!element.firstChild) fill(element, waiting());
  const loading = make().catch((error) => failure(error, () => load(element, make)));
  latestLoads.set(element, loading);
  const content = await loading;
  if (latestLoads.get(element) !== loading) return;
  if (ifChanged && h("div", {}, content).textContent === element.textContent) return;
  const focused = element.querySelector(":focus");
  const place = focused ? controlsLike(focused, element).indexOf(focused) : -1;
  fill(element, content);
  const successor = focused && controlsLike(focused, element)[place];
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
}

/**
 * @param {Element} control
 * @param {Element} within
 */
function controlsLike(control, within) {
  const nameOf = (/** @type {Element} */ each) => each.ariaLabel ?? each.textContent;
  return [...within.querySelectorAll(control.localName)].filter(
    (each) => nameOf(each) === nameOf(control),
  );
}
