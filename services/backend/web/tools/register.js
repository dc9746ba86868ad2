// The forms that register or edit an API or an MCP server.

/** @import { Source } from "../types.js" */
/** @import { Input } from "../ui/inputs.js" */
import { h } from "../lib/dom.js";
import { isSameJson } from "../lib/json.js";
import { labelled } from "../ui/controls.js";
import { area, lines, text, tick } from "../ui/inputs.js";
import { AUTH_LABELS, authInput } from "./auth.js";

export const SOURCE_LABELS = {
  ...AUTH_LABELS,
  spec_url: "URL of its OpenAPI document",
  spec: "The document as a file",
  base_url: "Base URL",
  headers: "Headers",
};

/** @param {Source} [api] */
export function apiInputs(api) {
  const address = text("spec_url", SOURCE_LABELS.spec_url, api?.spec_url, {
    type: "url",
    placeholder: "https://api.example.com/openapi.json",
  });
  return [
    nameInput(api),
    address,
    documentInput(address, api),
    text("base_url", `${SOURCE_LABELS.base_url} (optional)`, api?.base_url, {
      type: "url",
      hint: "Where calls go, in place of the servers that the document names.",
    }),
    authInput(api, false),
    headersInput(api),
    narrowing("tags", "Only these tags (optional)", api, "With none, every tag is taken."),
    narrowing(
      "operations",
      "Only these operations (optional)",
      api,
      "An id, a path, or a method and a path. * is any text, and ! at the start leaves out.",
    ),
    timeoutInput(api),
  ];
}

/** @param {Source} [server] */
export function serverInputs(server) {
  return [
    nameInput(server),
    text("url", "URL", server?.url, {
      type: "url",
      required: true,
      placeholder: "https://example.com/mcp",
      hint: "Its MCP endpoint.",
    }),
    tick(
      "trust_annotations",
      "Trust it to say which tools only read",
      server?.trust_annotations,
      "Otherwise all its tools count as writes.",
    ),
    tick(
      "pin",
      "Pin its tools",
      server?.pin,
      "A new or changed tool is withheld until an admin accepts it.",
    ),
    authInput(server, true),
    headersInput(server),
    timeoutInput(server),
  ];
}

/** @param {Source} [source] */
function nameInput(source) {
  return text("name", "Name", source?.name, {
    required: true,
    readonly: Boolean(source),
    hint: source ? undefined : "Letters, digits and hyphens. Its tools' names start with it.",
  });
}

/**
 * @param {"tags" | "operations"} key
 * @param {string} label
 * @param {Source | undefined} api
 * @param {string} hint
 * @returns {Input}
 */
function narrowing(key, label, api, hint) {
  const input = lines(key, label, api?.[key], hint);
  const read = () => (isSameJson(input.read(), api?.[key] ?? []) ? undefined : input.read());
  return { ...input, read };
}

/** @param {Source} [source] */
function timeoutInput(source) {
  const hint = "How long a call may take, such as 90s or 2m.";
  return text("timeout", "Time limit (optional)", source?.timeout, { hint });
}

/**
 * @param {Input} address
 * @param {Source} [api]
 * @returns {Input}
 */
function documentInput(address, api) {
  const file = h("input", { type: "file", accept: ".json,.yaml,.yml" });
  const isStored = api && !api.spec_url;
  const hint = isStored
    ? "Choose none to keep the stored one."
    : "Swagger 2 or OpenAPI 3, in JSON or YAML.";
  return {
    key: "spec",
    label: SOURCE_LABELS.spec,
    element: labelled("Or the document as a file", file, hint),
    read() {
      const [chosen, url] = [file.files?.[0], address.read()];
      if (chosen ? url : !url && !isStored) {
        throw new Error("Give either the document's URL or its file.");
      }
      return chosen?.text();
    },
  };
}

/**
 * @param {Source} [source]
 * @returns {Input}
 */
function headersInput(source) {
  const stored = source?.header_names.join(", ");
  const fate = stored
    ? `They replace the stored ones (${stored}), which stay if you give none.`
    : "They are stored encrypted, and never shown again.";
  const given = area("headers", `${SOURCE_LABELS.headers} (optional)`, "", {
    class: "mono grows",
    spellcheck: "false",
    placeholder: "Authorization: Bearer …",
    hint: `One on each line. ${fate}`,
  });
  const drop = tick("", "Remove the stored headers", false);
  return {
    ...given,
    element: h("div", { class: "stack tight" }, given.element, stored && drop.element),
    read: () => (given.read().trim() || drop.read() ? parseHeaders(given.read()) : undefined),
  };
}

/** @param {string} text */
function parseHeaders(text) {
  const headers = text.split("\n").flatMap((line, index) => {
    if (!line.trim()) return [];
    const [, name, value] = /^\s*([^:\s]+)\s*:(.*)$/.exec(line) ?? [];
    if (!name) throw new Error(`Line ${index + 1} of the headers must look like “Name: value”.`);
    return [[name, value?.trim()]];
  });
  return Object.fromEntries(headers);
}
