// Where a collection's documents come from: as fields to fill in, and as facts to read.

/** @import { Child } from "../../types.js" */
/** @import { Input } from "../../ui/inputs.js" */
/** @import { SyncSource } from "../types.js" */
import { fill, h } from "../../lib/dom.js";
import { readJson, showJson } from "../../lib/json.js";
import { valueBlock } from "../../ui/code.js";
import { area, choice, labelsOf, lines, readAll, text, tick } from "../../ui/inputs.js";

const KINDS = { git: "A Git repository", web: "A web site", tools: "An API or an MCP server" };
export const LABELS = {
  url: "Address",
  branch: "Branch",
  paths: "Paths",
  secret: "Token",
  file_url: "Start of a file's page",
  include: "Pages to store",
  max_pages: "Most pages to visit",
  headers: "Headers",
  list: "Listing",
  read: "Reading",
  format: "Format",
  every: "Sync every",
};

/** @typedef {keyof typeof LABELS} Key */
/** @typedef {Record<string, any>} Stored */

/** @type {Record<keyof typeof KINDS, (stored: Stored) => Input[]>} */
const INPUTS = {
  git: (stored) => [
    line("url", stored, "The one for cloning over HTTP or HTTPS.", { type: "url", required: true }),
    line("branch", stored, "If empty, its main one."),
    patterns("paths", stored, "As in .gitignore: docs, *.md or !docs/old. If empty, every file."),
    secret(
      line("secret", {}, "A token, or user:password. It is stored encrypted, and never shown.", {
        type: "password",
        autocomplete: "new-password",
      }),
      stored.has_secret,
    ),
    line(
      "file_url",
      stored,
      "For links to the originals, unless the host is GitHub, GitLab, Bitbucket, Gitea or Forgejo.",
      { type: "url" },
    ),
  ],
  web: (stored) => [
    line("url", stored, "The first page, or a sitemap. Only pages under it are visited.", {
      type: "url",
      required: true,
    }),
    patterns("include", stored, "Patterns from the site's root. If empty, every page."),
    reading(
      line("max_pages", stored, "If empty, 1,000.", { type: "number", min: 1 }),
      (given) => given && Number(given),
    ),
    secret(
      reading(
        lines(
          "headers",
          LABELS.headers,
          [],
          "As in Authorization: Bearer TOKEN. They are stored encrypted, and never shown.",
        ),
        headersIn,
      ),
      stored.header_names,
    ),
  ],
  tools: (stored) => [
    json(
      "list",
      stored,
      'A read-only tool and jq filters, as in {"tool": "wiki__listPages", "id": ".id", "title": ".title", "text": ".body"}. It also takes arguments, items, next, version and url.',
      true,
    ),
    json(
      "read",
      stored,
      'If the list lacks the text, as in {"tool": "wiki__getPage", "arguments": "{id}", "text": ".body"}.',
    ),
    choice("format", LABELS.format, stored.format, [
      ["", "Markdown"],
      ["html", "HTML"],
      ["text", "Plain text"],
    ]),
  ],
};

/**
 * Reads as null for no source. A secret that is left out stays as it is.
 * @param {SyncSource} [stored]
 * @returns {Input}
 */
export function sourceInput(stored) {
  const hint = "With none, people add its files. Taking a source away keeps its documents.";
  const kind = choice(
    "kind",
    "Source",
    stored?.kind,
    [["", "None"], ...Object.entries(KINDS)],
    hint,
  );
  const every = line("every", stored ?? {}, "Such as 15m, 1h or 1d. If empty, only on request.");
  // Each kind keeps what was typed for it, while another is looked at.
  const forms = new Map(
    Object.entries(INPUTS).map(([name, make]) => [
      name,
      [...make(name === stored?.kind ? stored : {}), every],
    ]),
  );
  const [shown, chosen] = [h("div", { class: "stack slot" }), () => forms.get(kind.read()) ?? []];
  const showKind = () =>
    fill(
      shown,
      chosen().map(({ element }) => element),
    );

  async function read() {
    if (!kind.read()) return null;
    const source = await readAll([kind, ...chosen()]);
    const hasSecret = stored?.kind === source.kind && (stored?.has_secret || stored?.header_names);
    const keepsIt = hasSecret && !("secret" in source || "headers" in source);
    if (keepsIt && URL.parse(source.url)?.origin !== URL.parse(stored?.url ?? "")?.origin) {
      throw new Error(
        "What is stored for signing in was given for another server. Enter it again, or remove it.",
      );
    }
    return source;
  }

  kind.element.addEventListener("change", showKind);
  showKind();
  const element = h("div", { class: "stack" }, kind.element, shown);
  return {
    key: "source",
    label: "Source",
    element,
    read,
    inner: labelsOf([...forms.values()].flat()),
  };
}

/**
 * @param {SyncSource} source
 * @returns {[string, Child][]}
 */
export function sourceFacts(source) {
  const { kind, every, path, has_secret, header_names } = source;
  /** @type {Stored} */
  const shown = { ...source, secret: has_secret && "Stored", headers: header_names, every: null };
  const given = Object.entries(LABELS).filter(([key]) => shown[key]);
  return [
    ["Source", KINDS[/** @type {keyof typeof KINDS} */ (kind)] ?? `The server's folder ${path}`],
    ...given.map(([key, label]) => {
      const value = ["list", "read"].includes(key)
        ? valueBlock(shown[key])
        : [shown[key]].flat().join(", ");
      return /** @type {[string, Child]} */ ([label, value]);
    }),
    ["Synced", every ? `Every ${every}` : "On request"],
  ];
}

/**
 * @param {Key} key
 * @param {Stored} stored
 * @param {string} hint
 */
function line(key, stored, hint, attributes = {}) {
  return text(key, LABELS[key], stored[key], { hint, ...attributes });
}

/**
 * @param {Key} key
 * @param {Stored} stored
 * @param {string} hint
 */
function patterns(key, stored, hint) {
  return reading(lines(key, LABELS[key], stored[key], hint), (all) =>
    all.length ? all : undefined,
  );
}

/**
 * @param {Key} key
 * @param {Stored} stored
 * @param {string} hint
 */
function json(key, stored, hint, required = false) {
  const input = area(key, LABELS[key], showJson(stored[key]), {
    class: "mono",
    rows: 6,
    hint,
    required,
  });
  return reading(input, (given) => readJson(`“${LABELS[key]}”`, given));
}

/**
 * @param {Input} input
 * @param {unknown} isStored
 * @returns {Input}
 */
function secret(input, isStored) {
  if (!isStored) return input;
  const drop = tick("", `Remove the stored ${input.label.toLowerCase()}`, false);
  input.element
    .querySelector("input, textarea")
    ?.setAttribute("placeholder", "Leave empty to keep what is stored");
  const element = h("div", { class: "stack tight" }, input.element, drop.element);
  return { ...reading(input, (given) => given ?? (drop.read() ? null : undefined)), element };
}

/**
 * @param {Input} input
 * @param {(given: any) => unknown} convert
 * @returns {Input}
 */
function reading(input, convert) {
  return { ...input, read: () => convert(input.read()) };
}

/** @param {string[]} given */
function headersIn(given) {
  const headers = given.map((each, index) => {
    const [, name, value] = /^([^:\s]+):\s*(.+)$/.exec(each) ?? [];
    if (!name) {
      throw new Error(`Line ${index + 1} of “Headers” must be a name, a colon and a value.`);
    }
    return [name, value];
  });
  return headers.length ? Object.fromEntries(headers) : undefined;
}
