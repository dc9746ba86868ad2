import { messageOf } from "./format.js";

/** @type {((text: string) => unknown) | undefined} */
const rawJson = Reflect.get(JSON, "rawJSON");

/**
 * As `JSON.parse`, but a number that would be rounded, such as a long id or amount, is written back
 * digit for digit.
 * @param {string} text
 */
export function parseJson(text) {
  /** @type {(key: string, value: unknown, context?: { source?: string }) => unknown} */
  const keepDigits = (_, value, context) => {
    if (typeof value !== "number" || !rawJson || !context?.source) return value;
    const isRounded =
      Math.abs(value) > Number.MAX_SAFE_INTEGER || digits(context.source) !== digits(`${value}`);
    return isRounded ? rawJson(context.source) : value;
  };
  return JSON.parse(text, keepDigits);
}

/**
 * A number's significant digits, which are the same however it is written.
 * @param {string} number
 */
function digits(number) {
  return number.replace(/e.*|\D/gi, "").match(/[1-9](\d*[1-9])?/)?.[0] ?? "";
}

/**
 * JSON to be read. Characters that hide or reorder text are spelled out, so that what a user
 * approves is what they saw.
 * @param {unknown} value
 */
export function showJson(value, indent = 2) {
  return spellOut(JSON.stringify(value, null, indent) ?? "");
}

/** @param {string} text Its characters that hide or reorder text become escapes. */
export function spellOut(text) {
  return text.replace(
    /[\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16)}`,
  );
}

/**
 * Whether it is a JSON object. A number whose digits are kept is not.
 * @param {unknown} value
 * @returns {value is Record<string, any>}
 */
export function isObject(value) {
  return value instanceof Object && !Array.isArray(value);
}

/**
 * Whether two values are the same JSON, in whatever order their fields stand.
 * @param {unknown} one
 * @param {unknown} other
 */
export function isSameJson(one, other) {
  /** @type {(key: string, value: unknown) => unknown} */
  const sorted = (_, value) =>
    isObject(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return JSON.stringify(one, sorted) === JSON.stringify(other, sorted);
}

/**
 * @param {string} name What to call it in an error.
 * @param {string} text An empty one gives undefined.
 */
export function readJson(name, text) {
  try {
    return text.trim() ? parseJson(text) : undefined;
  } catch (cause) {
    throw new Error(`${name} is not valid JSON: ${messageOf(cause)}`, { cause });
  }
}
