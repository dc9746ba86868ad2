// A tool's result, with its texts, lists and images shown as what they are.

/** @import { Child } from "../types.js" */
import { h } from "../lib/dom.js";
import { isObject, parseJson, showJson } from "../lib/json.js";
import { codeBlock, valueBlock } from "./code.js";
import { button } from "./controls.js";
import { fold } from "./fold.js";
import { table, tableRow } from "./table.js";

const [MOST_ROWS, MOST_COLUMNS, LONGEST_CELL] = [200, 30, 300];

/**
 * @param {unknown} result
 * @returns {Child}
 */
export function resultView(result) {
  if (!isObject(result)) return valueBlock(result);
  const fields = Object.entries(result).map(([name, value]) => ({
    name,
    value,
    view: viewOf(name, value),
  }));
  const rest = fields.filter(({ view }) => !view).map(({ name, value }) => [name, value]);
  if (rest.length === fields.length) return valueBlock(result);
  return [
    fields.map(
      ({ name, view }) => view && [fields.length > 1 && h("p", { class: "hint" }, name), view],
    ),
    rest.length > 0 && valueBlock(Object.fromEntries(rest)),
    fold("All as JSON", () => valueBlock(result)),
  ];
}

/**
 * Nothing for a value that reads best as JSON.
 * @param {string} name
 * @param {unknown} value
 * @returns {Child}
 */
function viewOf(name, value) {
  if (typeof value === "string") return value.includes("\n") && codeBlock(value);
  if (!Array.isArray(value) || value.length === 0 || !value.every(isObject)) return;
  const areBlocks = /^_*content$/.test(name) && value.every(({ type }) => typeof type === "string");
  return areBlocks ? value.map(blockView) : tableOf(name, value);
}

/** @param {Record<string, any>} block One of MCP's content blocks. */
function blockView(block) {
  const { text, data, blob = data, mimeType } = block.resource ?? block;
  if (typeof text === "string") return textView(text);
  try {
    const bytes = Uint8Array.from(atob(blob), (character) => character.charCodeAt(0));
    return fileView(bytes, String(mimeType ?? "file"), block.type === "image");
  } catch {
    return valueBlock(block);
  }
}

/** @param {string} text Servers often write JSON into it. */
function textView(text) {
  try {
    const value = parseJson(text);
    if (value instanceof Object) return viewOf("result", value) || valueBlock(value);
  } catch {
    // It is plain text.
  }
  return codeBlock(text);
}

/**
 * @param {Uint8Array<ArrayBuffer>} bytes
 * @param {string} type
 * @param {boolean} isImage
 */
function fileView(bytes, type, isImage) {
  // With its own type, a browser might open it as a page of this site.
  const file = new Blob([bytes], { type: "application/octet-stream" });
  function download() {
    const href = URL.createObjectURL(file);
    h("a", { href, download: `result.${type.match(/\/([a-z0-9]{2,4})\b/)?.[1] ?? "bin"}` }).click();
    URL.revokeObjectURL(href);
  }
  const facts = h("span", { class: "hint" }, `${type} · ${file.size.toLocaleString("en")} bytes`);
  const element = h(
    "div",
    { class: "stack tight" },
    h("div", { class: "row" }, button("Download", download), facts),
  );
  // It is drawn, since the page may load no image. One that cannot be is still there to download.
  if (isImage) {
    createImageBitmap(file).then(
      (bitmap) => element.prepend(canvasOf(bitmap)),
      () => {},
    );
  }
  return element;
}

/** @param {ImageBitmap} bitmap */
function canvasOf(bitmap) {
  const { width, height } = bitmap;
  const canvas = h("canvas", { width, height, role: "img", "aria-label": "The tool's image" });
  canvas.getContext("2d")?.drawImage(bitmap, 0, 0);
  return canvas;
}

/**
 * @param {string} name
 * @param {Record<string, unknown>[]} items
 */
function tableOf(name, items) {
  const shown = items.slice(0, MOST_ROWS).map((item) => new Map(Object.entries(item)));
  const names = [...new Set(shown.flatMap((item) => [...item.keys()]))];
  // What can be read at a glance comes first.
  const isBulky = (/** @type {string} */ column) =>
    Number(shown.some((item) => /^([[{]|"https?:)/.test(showJson(item.get(column), 0))));
  const columns = names.slice(0, MOST_COLUMNS).sort((a, b) => isBulky(a) - isBulky(b));
  const rows = shown.map((item) => tableRow(columns.map((column) => cellOf(item.get(column)))));
  const size = `${shown.length} of ${items.length} rows and ${columns.length} of ${names.length} columns`;
  const isCut = shown.length < items.length || columns.length < names.length;
  return (
    columns.length > 0 && [
      table(name, columns, h("tbody", {}, rows)),
      isCut && h("p", { class: "hint" }, `This shows ${size}. The JSON has all.`),
    ]
  );
}

/** @param {unknown} value */
function cellOf(value) {
  const text = typeof value === "string" ? value : showJson(value, 0);
  const shown = text.length > LONGEST_CELL ? `${text.slice(0, LONGEST_CELL)}…` : text;
  return h("div", { class: "cell excerpt", title: shown }, shown);
}
