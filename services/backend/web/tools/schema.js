// Reads a JSON Schema, and shows it as an outline. It comes from another server, so any part may be
// missing or malformed.

/** @import { Child, Schema } from "../types.js" */
import { h } from "../lib/dom.js";
import { isObject, showJson } from "../lib/json.js";
import { fold } from "../ui/fold.js";

/** A schema may refer to itself. */
const MOST_REFERENCES = 8;

/**
 * Follows a `$ref`, and looks through alternatives that only add null.
 * @param {unknown} schema
 * @param {Schema} root What a `$ref` points into.
 * @returns {Schema}
 */
export function resolve(schema, root, steps = 0) {
  if (!isObject(schema)) return {};
  if (steps > MOST_REFERENCES) return schema;
  const alternatives = alternativesOf(schema);
  if (alternatives.length === 1) {
    const own = Object.entries(schema).filter(([key]) => key !== "anyOf" && key !== "oneOf");
    return { ...resolve(alternatives[0], root, steps + 1), ...Object.fromEntries(own) };
  }
  const { $ref, ...own } = schema;
  if (typeof $ref !== "string" || !$ref.startsWith("#")) return schema;
  const path = $ref.split("/").slice(1);
  const unescape = (/** @type {string} */ step) => step.replaceAll("~1", "/").replaceAll("~0", "~");
  const target = path.reduce((/** @type {any} */ part, step) => part?.[unescape(step)], root);
  return { ...resolve(target, root, steps + 1), ...own };
}

/**
 * @param {Schema} schema An object's.
 * @param {Schema} root
 */
export function propertiesOf({ properties, required }, root) {
  return Object.entries(isObject(properties) ? properties : {}).map(([name, property]) => ({
    name,
    schema: resolve(property, root),
    isRequired: Array.isArray(required) && required.includes(name),
  }));
}

/**
 * The types besides null that it allows. "any" stands for an alternative that names none.
 * @param {Schema} schema
 * @param {Schema} root
 */
export function typesOf(schema, root) {
  const forms = schema.type ? [schema] : alternativesOf(schema).map((it) => resolve(it, root));
  const types = forms.flatMap(({ type }) => type ?? "any").filter((type) => type !== "null");
  return [...new Set(types.map(String))];
}

/**
 * @param {Schema} schema
 * @returns {Schema[]}
 */
export function alternativesOf({ anyOf, oneOf }) {
  const all = anyOf ?? oneOf;
  return Array.isArray(all) ? all.filter((it) => isObject(it) && it.type !== "null") : [];
}

/** @param {Schema} schema */
export function descriptionOf({ description }) {
  return typeof description === "string" ? description : undefined;
}

/**
 * @param {string} name
 * @param {string} kind
 * @param {boolean} isRequired
 */
export function fieldTitle(name, kind, isRequired) {
  const facts = isRequired ? `${kind} · required` : kind;
  return [h("span", { class: "mono" }, name), " ", h("span", { class: "hint" }, facts)];
}

/**
 * Each field with its type and description. What is within one is made when it is opened.
 * @param {Schema} schema
 * @param {Schema} root
 * @returns {Child}
 */
export function outline(schema, root) {
  const rows = partsOf(schema, root).map(({ name, schema: part, isRequired }) => {
    const title = fieldTitle(name, typesOf(part, root).join(" or ") || "any", isRequired);
    const choices = Array.isArray(part.enum) && `One of ${showJson(part.enum, 0).slice(1, -1)}`;
    const hints = [descriptionOf(part), choices].map((it) => it && h("p", { class: "hint" }, it));
    const hasParts = partsOf(part, root).length > 0;
    return h("li", {}, hasParts ? fold(title, () => [hints, outline(part, root)]) : [title, hints]);
  });
  return h("ul", { class: "outline stack tight" }, rows);
}

/**
 * @param {Schema} schema
 * @param {Schema} root
 */
function partsOf(schema, root) {
  /** @type {(name: string, part: Schema) => ReturnType<typeof propertiesOf>[0]} */
  const part = (name, part) => ({ name, schema: resolve(part, root), isRequired: false });
  return [
    ...propertiesOf(schema, root),
    ...(schema.items ? [part("each item", schema.items)] : []),
    ...alternativesOf(schema).map((form, index) => part(index ? "or" : "either", form)),
  ];
}
