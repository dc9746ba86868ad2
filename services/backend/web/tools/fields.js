// Form fields made from a JSON Schema. A field that is left empty is not sent.

/** @import { Schema } from "../types.js" */
import { h } from "../lib/dom.js";
import { isObject, isSameJson, parseJson, readJson, showJson } from "../lib/json.js";
import { labelled } from "../ui/controls.js";
import { fold } from "../ui/fold.js";
import { fileField, filesTaken } from "./files.js";
import { descriptionOf, fieldTitle, propertiesOf, resolve, typesOf } from "./schema.js";

/** @typedef {{ element: HTMLElement, read: () => unknown }} Field `read` may give a promise. */
/** @typedef {ReturnType<typeof propertiesOf>[0]} Property */
/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */

/** An object that is nested deeper starts folded. This also ends a schema that refers to itself. */
const DEEPEST = 3;
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;
const LONG_TEXT = /^(text|body|content|message|prompt|description|code)$/;

/**
 * @param {Schema} schema An object's.
 * @param {Schema} root What a `$ref` points into.
 * @param {unknown} given What the fields start with, as far as they can show it.
 * @param {boolean} isNeeded Whether the object must be sent. If not, none of its fields must.
 * @returns {Field}
 */
export function fieldsOf(schema, root, given, depth = 0, isNeeded = true) {
  const values = new Map(Object.entries(isObject(given) ? given : {}));
  const fields = propertiesOf(schema, root).map(({ name, schema, isRequired }) => {
    const property = { name, schema, isRequired: isNeeded && isRequired };
    return { name, ...fieldFor(property, root, values.get(name), depth) };
  });
  return {
    element: h(
      "div",
      { class: "stack" },
      fields.map((field) => field.element),
    ),
    async read() {
      const all = await Promise.all(fields.map(async ({ name, read }) => [name, await read()]));
      const filled = all.filter(([, value]) => value !== undefined);
      return filled.length > 0 || isNeeded ? Object.fromEntries(filled) : undefined;
    },
  };
}

/**
 * @param {Property} property
 * @param {Schema} root
 * @param {unknown} value
 * @param {number} depth
 * @returns {Field}
 */
function fieldFor(property, root, value, depth) {
  const { name, schema, isRequired } = property;
  const files = filesTaken(schema);
  if (files) return fileField(property, files, value);
  if (propertiesOf(schema, root).length > 0) return objectField(property, root, value, depth);
  const { kind, control, parse, show } = controlFor(name, schema, root);
  Object.assign(control, { required: isRequired, spellcheck: false });
  if (value !== undefined) control.value = show(value);
  if (schema.default != null) control.setAttribute("placeholder", show(schema.default));
  return {
    element: labelled(fieldTitle(name, kind, isRequired), control, descriptionOf(schema)),
    read: () => (control.value === "" ? undefined : parse(control.value)),
  };
}

/**
 * @param {Property} property
 * @param {Schema} root
 * @param {unknown} value
 * @param {number} depth
 * @returns {Field}
 */
function objectField({ name, schema, isRequired }, root, value, depth) {
  /** @type {Field | undefined} */
  let fields;
  function content() {
    fields = fieldsOf(schema, root, value, depth + 1, isRequired && depth < DEEPEST);
    const hint = descriptionOf(schema);
    return h("div", { class: "stack" }, hint && h("p", { class: "hint" }, hint), fields.element);
  }
  const title = fieldTitle(name, "object", isRequired);
  const element =
    depth === 0 || (isRequired && depth < DEEPEST)
      ? h("fieldset", {}, h("legend", { class: "label" }, title), content())
      : h("div", { class: "nested" }, fold(title, content, value !== undefined));
  return { element, read: () => fields?.read() };
}

/**
 * @param {string} name
 * @param {Schema} schema
 * @param {Schema} root
 * @returns {{ kind: string, control: Control, parse: (text: string) => unknown, show: (value: unknown) => string }}
 */
function controlFor(name, schema, root) {
  const types = typesOf(schema, root);
  const only = (/** @type {string[]} */ ...some) =>
    types.length > 0 && types.every((type) => some.includes(type));
  const choices = Array.isArray(schema.enum) ? schema.enum : only("boolean") && [true, false];
  if (choices) {
    const options = choices.map((choice, value) => h("option", { value }, asText(choice)));
    return {
      kind: "choice",
      control: h("select", {}, h("option", { value: "" }, "Not set"), options),
      parse: (index) => choices[Number(index)],
      show: (value) => String(choices.findIndex((choice) => isSameJson(choice, value))),
    };
  }
  if (only("integer", "number")) {
    // A number input would round a 64-bit id.
    const kind = [types.join(" or "), ...boundsOf(schema)].join(" ");
    return { kind, control: h("input"), parse: (text) => readNumber(name, text), show: asText };
  }
  if (only("string")) {
    return { kind: "text", control: textBox(name), parse: (text) => text, show: asText };
  }
  if (only("string", "integer", "number")) {
    const parse = (/** @type {string} */ text) => numberOrText(text, types.includes("number"));
    return { kind: "text or number", control: textBox(name), parse, show: asText };
  }
  if (only("array") && typesOf(resolve(schema.items, root), root).join() === "string") {
    return {
      kind: "list, one on each line",
      control: h("textarea", { class: "grows tall" }),
      parse: (text) => text.split("\n").filter((line) => line.trim()),
      show: (value) => [value].flat().map(asText).join("\n"),
    };
  }
  return {
    kind: types.length === 1 ? `${types[0]} as JSON` : "JSON",
    control: h("textarea", { class: "mono grows tall" }),
    parse: (text) => readJson(name, text),
    show: (value) => showJson(value),
  };
}

/**
 * An input would join pasted lines into one, so even a short text is a text area.
 * @param {string} name
 */
function textBox(name) {
  if (LONG_TEXT.test(name)) return h("textarea", { class: "grows tall" });
  const box = h("textarea", { class: "grows", rows: 1 });
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    if (box.value.includes("\n")) return;
    event.preventDefault();
    box.form?.requestSubmit();
  });
  return box;
}

/**
 * @param {string} name
 * @param {string} text
 */
function readNumber(name, text) {
  if (NUMBER.test(text.trim())) return parseJson(text);
  throw new Error(`${name} must be a number, such as 12 or -0.5.`);
}

/**
 * A number only if that is written the same, so that 007 and 1.10 stay as they are.
 * @param {string} text
 * @param {boolean} takesFractions
 */
function numberOrText(text, takesFractions) {
  const isNumber = NUMBER.test(text) && (takesFractions || !/[.e]/i.test(text));
  return isNumber && showJson(parseJson(text)) === text ? parseJson(text) : text;
}

/** @param {unknown} value */
function asText(value) {
  return typeof value === "string" ? value : showJson(value, 0);
}

/** @param {Schema} schema */
function boundsOf({ minimum, maximum }) {
  return [
    ...(minimum === undefined ? [] : [`from ${showJson(minimum)}`]),
    ...(maximum === undefined ? [] : [`up to ${showJson(maximum)}`]),
  ];
}
