// Where a collection's documents come from: as fields to fill in, and as facts to read.

/** @import { Child } from "../../types.js" */
/** @import { SyncSource } from "../types.js" */
import { fill, h } from "../../lib/dom.js";
import { messageOf } from "../../lib/format.js";
import { parseJson } from "../../lib/json.js";
import { valueBlock } from "../../ui/code.js";
import { labelled } from "../../ui/controls.js";

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {"text" | "url" | "number" | "lines" | "json" | "password" | "headers"} type
 * @property {string} [hint]
 * @property {boolean} [required]
 */

/** @type {Field} */
const EVERY = {
  name: "every",
  label: "Sync every",
  type: "text",
  hint: "Such as 15m, 1h or 1d. If empty, only on request.",
};
/** @type {Record<string, { label: string, fields: Field[] }>} */
const KINDS = {
  git: {
    label: "A Git repository",
    fields: [
      {
        name: "url",
        label: "Address",
        type: "url",
        required: true,
        hint: "The one for cloning over HTTP or HTTPS.",
      },
      { name: "branch", label: "Branch", type: "text", hint: "If empty, its main one." },
      {
        name: "paths",
        label: "Paths",
        type: "lines",
        hint: "One a line, as in .gitignore: docs, *.md or !docs/old. If empty, every file.",
      },
      {
        name: "secret",
        label: "Token",
        type: "password",
        hint: "A token, or user:password. It is stored encrypted, and never shown.",
      },
      {
        name: "file_url",
        label: "Start of a file's page",
        type: "url",
        hint: "Needed only for links to a host other than GitHub, GitLab, Bitbucket, Gitea or Forgejo.",
      },
      EVERY,
    ],
  },
  web: {
    label: "A web site",
    fields: [
      {
        name: "url",
        label: "Address",
        type: "url",
        required: true,
        hint: "The first page, or a sitemap. Only pages under it are visited.",
      },
      {
        name: "include",
        label: "Pages to store",
        type: "lines",
        hint: "One pattern a line, from the site's root. If empty, all.",
      },
      { name: "max_pages", label: "Most pages to visit", type: "number", hint: "If empty, 1,000." },
      {
        name: "headers",
        label: "Headers",
        type: "headers",
        hint: "One a line, as Authorization: Bearer TOKEN. They are stored encrypted, and never shown.",
      },
      EVERY,
    ],
  },
  tools: {
    label: "An API or an MCP server",
    fields: [
      {
        name: "list",
        label: "Listing",
        type: "json",
        required: true,
        hint: 'JSON: a read-only tool and jq filters, as {"tool": "wiki__listPages", "id": ".id", "title": ".title", "text": ".body"}. It also takes arguments, items, next, version and url.',
      },
      {
        name: "read",
        label: "Reading",
        type: "json",
        hint: 'If the list lacks the text, JSON such as {"tool": "wiki__getPage", "arguments": "{id}", "text": ".body"}.',
      },
      {
        name: "format",
        label: "Format",
        type: "text",
        hint: "markdown, html or text. If empty, markdown.",
      },
      EVERY,
    ],
  },
};

/** @param {SyncSource} [stored] */
export function sourceFields(stored) {
  const options = Object.entries(KINDS).map(([value, { label }]) =>
    h("option", { value, selected: value === stored?.kind }, label),
  );
  const kind = h("select", { onchange: showKind }, h("option", { value: "" }, "None"), options);
  const shown = h("div", { class: "stack slot" });
  // Each kind keeps what was typed for it, while another is looked at.
  const forms = new Map(
    Object.entries(KINDS).map(([name, { fields }]) => [
      name,
      fields.map((field) => controlFor(field, name === stored?.kind ? stored : undefined)),
    ]),
  );
  const chosen = () => forms.get(kind.value) ?? [];

  function showKind() {
    fill(
      shown,
      chosen().map(({ element }) => element),
    );
  }

  /** Null for none. A secret that is left out stays as it is. */
  function read() {
    if (!kind.value) return null;
    const given = chosen().map(({ field, read }) => [field.name, read()]);
    const source = Object.fromEntries(given.filter(([, value]) => value !== undefined));
    const isKept = chosen().some(({ field, isStored }) => isStored && !(field.name in source));
    if (isKept && URL.parse(source.url)?.origin !== URL.parse(stored?.url ?? "")?.origin) {
      throw new Error(
        "What is stored for signing in was given for another server. Enter it again, or remove it.",
      );
    }
    return { kind: kind.value, ...source };
  }

  showKind();
  const hint = "With none, people add its files. Taking a source away keeps its documents.";
  return {
    element: [labelled("Source", kind, hint), shown],
    read,
    /** What the form calls each of the fields that the API's errors name. */
    labels: () => chosen().map(({ field }) => field),
  };
}

/**
 * @param {SyncSource} source
 * @returns {[string, Child][]}
 */
export function sourceFacts(source) {
  const folder = { label: `The server's folder ${source.path}`, fields: [] };
  const { label, fields } = KINDS[source.kind] ?? folder;
  const given = fields.filter((field) => field !== EVERY && field.name in source);
  const facts = given.map(({ name, label, type }) => {
    const value = source[name];
    return [label, type === "json" ? valueBlock(value) : [value].flat().join(", ")];
  });
  const all = [
    ["Source", label],
    ...facts,
    ["Token", source.has_secret && "Stored"],
    ["Headers", source.header_names?.join(", ")],
    ["Synced", source.every ? `Every ${source.every}` : "On request"],
  ];
  return /** @type {[string, Child][]} */ (all.filter(([, value]) => value));
}

/**
 * @param {Field} field
 * @param {SyncSource} [stored]
 */
function controlFor(field, stored) {
  const { name, label, type, hint, required } = field;
  const isStored = Boolean(
    type === "password" ? stored?.has_secret : type === "headers" && stored?.header_names,
  );
  const placeholder = isStored ? "Leave empty to keep what is stored" : undefined;
  const common = {
    required,
    placeholder,
    spellcheck: "false",
    autocomplete: type === "password" ? "new-password" : "off",
  };
  const control = ["lines", "json", "headers"].includes(type)
    ? h("textarea", { ...common, class: "mono", rows: type === "json" ? 6 : 2 })
    : h("input", { ...common, type, min: type === "number" && 1 });
  const value = stored?.[name] ?? "";
  control.value =
    value && type === "json" ? JSON.stringify(value, null, 2) : [value].flat().join("\n");
  const drop = h("input", { type: "checkbox" });
  function read() {
    const text = control.value.trim();
    if (text) return valueOf(field, text);
    return drop.checked ? null : undefined;
  }
  const dropping = isStored && labelled(`Remove the stored ${label.toLowerCase()}`, drop);
  return { field, isStored, read, element: [labelled(label, control, hint), dropping] };
}

/**
 * @param {Field} field
 * @param {string} text
 */
function valueOf({ type, label }, text) {
  const lines = text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
  if (type === "lines") return lines;
  if (type === "number") return Number(text);
  if (type === "headers") return Object.fromEntries(lines.map(headerIn));
  try {
    return type === "json" ? parseJson(text) : text;
  } catch (cause) {
    throw new Error(`“${label}” is not JSON. ${messageOf(cause)}`, { cause });
  }
}

/**
 * @param {string} line
 * @param {number} index
 */
function headerIn(line, index) {
  const [, name, value] = /^([^:\s]+):\s*(.+)$/.exec(line) ?? [];
  if (!name) throw new Error(`Line ${index + 1} of “Headers” must be a name, a colon and a value.`);
  return [name, value];
}
