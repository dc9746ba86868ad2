// The fields of a form. Each stands for one field of a request, which is its `key`.

import { h } from "../lib/dom.js";
import { labelled } from "./controls.js";

/**
 * @typedef {object} Input
 * @property {string} key
 * @property {string} label
 * @property {HTMLElement} element
 * @property {() => any} read Undefined leaves the field out. It may give a promise.
 * @property {Record<string, string>} [inner] The labels of the fields within it.
 */
/** @typedef {{ hint?: string, [attribute: string]: string | number | boolean | undefined }} Extras */
/** @typedef {(readonly [value: string, label: string])[]} Choices */

let suggestionLists = 0;

/**
 * One line.
 * @param {string} key
 * @param {string} label
 * @param {string | number | null | undefined} value
 * @param {Extras} extras
 * @param {string[]} [suggestions]
 * @returns {Input}
 */
export function text(key, label, value, { hint, ...attributes } = {}, suggestions) {
  const list = suggestions && `suggestions-${++suggestionLists}`;
  const plain = { autocapitalize: "none", autocomplete: "off", spellcheck: "false" };
  const control = h("input", { ...plain, value, list, ...attributes });
  const element = labelled(label, control, hint);
  const options = suggestions?.map((value) => h("option", { value }));
  if (options) element.append(h("datalist", { id: list }, options));
  return { key, label, element, read: () => control.value.trim() || undefined };
}

/**
 * A text that is sent as it is written.
 * @param {string} key
 * @param {string} label
 * @param {string | undefined} value
 * @param {Extras} extras
 * @returns {Input}
 */
export function area(key, label, value, { hint, ...attributes } = {}) {
  const control = h("textarea", { class: "grows", ...attributes });
  control.value = value ?? "";
  return { key, label, element: labelled(label, control, hint), read: () => control.value };
}

/**
 * A list, with one item on each line.
 * @param {string} key
 * @param {string} label
 * @param {string[] | undefined} values
 * @param {string} hint
 * @returns {Input}
 */
export function lines(key, label, values, hint) {
  const extras = { class: "grows tall", spellcheck: "false", hint: `One on each line. ${hint}` };
  const input = area(key, label, values?.join("\n"), extras);
  return { ...input, read: () => input.read().match(/\S(.*\S)?/g) ?? [] };
}

/**
 * @param {string} key
 * @param {string} label
 * @param {boolean | undefined} checked
 * @param {string} [hint]
 * @returns {Input}
 */
export function tick(key, label, checked, hint) {
  const control = h("input", { type: "checkbox", checked });
  return { key, label, element: labelled(label, control, hint), read: () => control.checked };
}

/**
 * Any number of `choices`.
 * @param {string} key
 * @param {string} label
 * @param {string[]} chosen
 * @param {Choices} choices
 * @param {string} [hint]
 * @returns {Input}
 */
export function ticks(key, label, chosen, choices, hint) {
  const boxes = choices.map(([value, name]) => tick(value, name, chosen.includes(value)));
  const element = h(
    "fieldset",
    { class: "stack tight" },
    h("legend", { class: "label" }, label),
    boxes.map((box) => box.element),
    hint && h("p", { class: "hint" }, hint),
  );
  return { key, label, element, read: () => boxes.filter((it) => it.read()).map((it) => it.key) };
}

/**
 * One of `choices`.
 * @param {string} key
 * @param {string} label
 * @param {string | undefined} chosen
 * @param {Choices} choices
 * @param {string} [hint]
 * @returns {Input}
 */
export function choice(key, label, chosen, choices, hint) {
  const options = choices.map(([value, name]) =>
    h("option", { value, selected: value === chosen }, name),
  );
  const control = h("select", {}, options);
  const element = labelled(label, control, hint);
  return { key, label, element, read: () => control.value || undefined };
}

/**
 * @param {Input[]} inputs
 * @returns {Promise<Record<string, any>>}
 */
export async function readAll(inputs) {
  const values = await Promise.all(inputs.map(async ({ key, read }) => [key, await read()]));
  return Object.fromEntries(values.filter(([, value]) => value !== undefined));
}

/**
 * @param {Input[]} inputs
 * @returns {Record<string, string>}
 */
export function labelsOf(inputs) {
  const own = inputs.map(({ key, label }) => [key, label.replace(" (optional)", "")]);
  return Object.assign({}, ...inputs.map(({ inner }) => inner), Object.fromEntries(own));
}
