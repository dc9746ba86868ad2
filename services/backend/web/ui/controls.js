// Buttons and form fields.

/** @import { Child } from "../types.js" */
/** @import { IconName } from "./icons.js" */
import { fill, h } from "../lib/dom.js";
import { DOUBLE_CLICK_MS } from "./deliberate.js";
import { failure } from "./feedback.js";
import { icon } from "./icons.js";

const TYPING_PAUSE_MS = 250;
let hints = 0;

/**
 * @param {Child} label
 * @param {() => unknown} onclick
 * @param {"" | "primary" | "danger" | "quiet"} look
 */
export function button(label, onclick, look = "") {
  return h("button", { type: "button", class: `button ${look}`, onclick }, label);
}

/**
 * @param {IconName} name
 * @param {string} label
 * @param {() => unknown} onclick
 */
export function iconButton(name, label, onclick) {
  const attributes = { type: "button", class: "icon-button", title: label, "aria-label": label };
  return h("button", { ...attributes, onclick }, icon(name));
}

/**
 * @param {Child} label
 * @param {HTMLElement} control
 * @param {string} [hint]
 */
export function labelled(label, control, hint) {
  const id = `hint-${++hints}`;
  if (hint) control.setAttribute("aria-describedby", id);
  const kind = control.getAttribute("type") === "checkbox" ? "field tick" : "field";
  return h(
    "div",
    { class: kind },
    h("label", {}, h("span", { class: "label" }, label), control),
    hint && h("p", { class: "hint", id }, hint),
  );
}

/**
 * A form that is submitted once at a time, and shows why `action` failed.
 * @param {Child} fields
 * @param {Child} verb What its button says.
 * @param {() => Promise<unknown>} action
 * @param {Child} [beside] What stands beside its button.
 */
export function form(fields, verb, action, beside) {
  const problem = h("div", { class: "slot" });
  const onclick = (/** @type {MouseEvent} */ event) => event.detail > 1 && event.preventDefault();
  const submit = h("button", { class: "button primary", onclick }, icon("spinner"), verb);
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (submit.ariaDisabled) return;
    submit.ariaDisabled = "true";
    fill(problem);
    const gesture = new Promise((over) => setTimeout(over, DOUBLE_CLICK_MS));
    try {
      await action();
      // A quick action is over before the second click of a double-click.
      await gesture;
    } catch (error) {
      fill(problem, failure(error));
      problem.scrollIntoView({ block: "nearest" });
    }
    submit.ariaDisabled = null;
  }
  const actions = h("div", { class: "row actions" }, submit, beside);
  return h("form", { class: "stack", onsubmit }, fields, problem, actions);
}

/**
 * @param {string} label
 * @param {() => void} search Called when typing pauses, and on Enter.
 */
export function searchBox(label, search) {
  let timer = 0;
  const searchIn = (/** @type {number} */ delay) => {
    clearTimeout(timer);
    timer = setTimeout(search, delay);
  };
  const input = h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    oninput: () => searchIn(TYPING_PAUSE_MS),
    onkeydown: (/** @type {KeyboardEvent} */ event) => event.key === "Enter" && searchIn(0),
  });
  const element = h("div", { class: "search" }, icon("search"), input);
  return { element, query: () => input.value.trim() };
}
