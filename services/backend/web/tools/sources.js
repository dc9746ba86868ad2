// The registered APIs and MCP servers.

/** @import { Child, Page, Source } from "../types.js" */
/** @import { Section } from "../ui/sheet.js" */
import { addressOf } from "../lib/address.js";
import { atGateway, change } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, messageOf } from "../lib/format.js";
import { inFormWords } from "../lib/wording.js";
import { button } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { openEditor } from "../ui/editor.js";
import { action, adder, listSection, remover } from "../ui/entries.js";
import { badge, notice, toast } from "../ui/feedback.js";
import { fold } from "../ui/fold.js";
import { sheetPage } from "../ui/sheet.js";
import { apiInputs, serverInputs, SOURCE_LABELS } from "./register.js";

const APIS = {
  plural: "apis",
  title: "REST APIs",
  adding: "Register an API",
  inputs: apiInputs,
  none: "No APIs yet. Give Toolyard an OpenAPI document, and each operation becomes a tool.",
};
const SERVERS = {
  plural: "servers",
  title: "MCP servers",
  adding: "Register a server",
  inputs: serverInputs,
  none: "No servers yet. Give Toolyard the address of one, and its tools join the catalogue.",
};

/** @returns {Page} */
export function sourcesPage() {
  const lead = "Their tools join the catalogue, for chat and for every client.";
  return sheetPage("APIs and servers", lead, [APIS, SERVERS].map(section));
}

/**
 * Why its tools cannot be used, if they cannot.
 * @param {Source} source
 */
export function faultOf({ error, origins, tool_count }) {
  if (error) return inFormWords(error, SOURCE_LABELS);
  if (origins?.length === 0 && tool_count > 0) {
    return "Its document names no server, so calls have nowhere to go. Give it a “Base URL”.";
  }
}

/**
 * @param {typeof APIS} kind
 * @returns {Section}
 */
function section({ plural, title, adding, inputs, none }) {
  /** @type {Section} */
  const list = listSection({ title, plural, none, describe, action: adder(adding, edit) });

  /** @param {Source} [source] */
  function edit(source) {
    const [heading, verb] = source ? [`Edit ${source.name}`, "Save"] : [adding, "Register"];
    openEditor(heading, verb, inputs(source), async (body) => {
      const saved = await (source
        ? change("PUT", atGateway(plural, source.name), body)
        : change("POST", atGateway(plural), body));
      list.show();
      report(saved, source ? "Saved" : "Registered");
    });
  }

  /**
   * @param {Source} source
   * @param {string} done
   */
  function report(source, done) {
    const [{ name, tool_count }, fault] = [source, faultOf(source)];
    if (!fault) return toast(`${done} ${name}, with ${count(tool_count, "tool")}`);
    const mend = button("Edit", () => (dialog.close(), edit(source)), "primary");
    const keep = button("Keep it as it is", () => dialog.close());
    const dialog = openDialog(`${name} is stored, but does not work yet`, [
      notice("warn", fault),
      h("div", { class: "row" }, mend, keep),
    ]);
  }

  /** @param {Source} source */
  async function sync({ name }) {
    const synced = await change("POST", atGateway(plural, name, "sync")).catch((cause) => {
      throw new Error(inFormWords(messageOf(cause), SOURCE_LABELS), { cause });
    });
    const counts = ["added", "changed", "removed"].map((kind) => `${synced[kind].length} ${kind}`);
    const broken = synced.broken_skills.length;
    const skills = broken ? `. A tool is now missing from ${count(broken, "skill")}` : "";
    toast(`Synced ${name}: ${counts.join(", ")}${skills}`);
    await list.show();
  }

  /** @param {Source} source */
  function describe(source) {
    const { name, title, tool_count, url, auth, origins = [], warnings = [] } = source;
    const fault = faultOf(source);
    const loss = `Its ${count(tool_count, "tool")}, its secrets and everyone's connections go with it.`;
    const tools = h("a", { href: addressOf("tools", `${name}__*`) }, count(tool_count, "tool"));
    const connect = h("a", { href: addressOf("connections", name) }, "connect");
    return {
      name,
      badges: [tools, fault && badge("Not working", "bad"), source.pin && badge("Pinned")],
      facts: [
        title,
        url === null ? "a program from the config file" : url,
        ...origins,
        auth?.per_person && ["each person must ", connect],
        auth?.type === "oauth" && !auth.per_person && ["an admin must ", connect, " once"],
      ],
      more: [
        fault && h("p", { class: "fault" }, fault),
        warnings.map((text) => h("p", { class: "caution" }, inFormWords(text, SOURCE_LABELS))),
        leftOut(source, list.show),
      ],
      actions: url !== null && [
        source.spec_url && action("Sync", () => sync(source)),
        action("Edit", () => edit(source)),
        remover(name, loss, atGateway(plural, name), list.show),
      ],
    };
  }

  return list;
}

/**
 * The operations that could not be imported, and the tools that an admin took out.
 * @param {Source} source
 * @param {() => unknown} refresh
 */
function leftOut({ skipped = [], deleted_tools }, refresh) {
  /** @param {string} tool */
  async function restore(tool) {
    await change("POST", atGateway("tools", tool, "restore"));
    await refresh();
  }
  /** @type {(summary: string, rows: Child[]) => Child} */
  const folded = (summary, rows) =>
    rows.length > 0 && fold(summary, () => h("ul", { class: "hint stack tight" }, rows));
  return [
    folded(
      `${count(skipped.length, "operation")} skipped`,
      skipped.map(({ operation, reason }) => h("li", {}, h("code", {}, operation), ` ${reason}`)),
    ),
    folded(
      `${count(deleted_tools.length, "tool")} taken out`,
      deleted_tools.map((tool) =>
        h(
          "li",
          { class: "row" },
          h("code", {}, tool),
          action("Restore", () => restore(tool)),
        ),
      ),
    ),
  ];
}
