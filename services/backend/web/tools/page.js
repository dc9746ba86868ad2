// The catalogue: every tool, to search and to try. It uses the discovery tools, which any caller may.

/** @import { Child, Listing, Page, ToolDetails } from "../types.js" */
import { addressOf } from "../lib/address.js";
import { request, withQuery } from "../lib/api.js";
import { callTool } from "../lib/calls.js";
import { fill, h } from "../lib/dom.js";
import { count, duration } from "../lib/format.js";
import { valueBlock } from "../ui/code.js";
import { form, searchBox } from "../ui/controls.js";
import { badge, emptyState, load } from "../ui/feedback.js";
import { paged } from "../ui/list.js";
import { panes } from "../ui/panes.js";
import { argumentsEditor } from "./arguments.js";
import { underTabs } from "./tabs.js";

/**
 * Its item is a tool's name, or `pets__*` for the tools of one API or server.
 * @returns {Page}
 */
export function toolsPage() {
  const search = searchBox("Search by what you want to do", refresh);
  const results = h("div", { class: "results" });
  const view = panes(
    "tools",
    [h("h1", { class: "unseen" }, "Tools"), search.element, results],
    describe,
  );

  /** The API or server that the list is limited to. */
  let source = "";

  async function refresh() {
    await load(results, () => catalogue(search.query(), source));
    view.mark();
  }

  return {
    element: underTabs("tools", view.element),
    show(name) {
      const ofSource = name.endsWith("__*") ? name.slice(0, -3) : "";
      if (ofSource || !name.startsWith(`${source}__`)) source = ofSource;
      view.show(ofSource ? "" : name);
      // Choosing a listed tool must not fold a long list back to its first page.
      if (!results.querySelector("li > [aria-current]")) refresh();
    },
  };
}

/**
 * @param {string} query
 * @param {string} source
 */
async function catalogue(query, source) {
  const [list, total] = [h("ul", { class: "rows" }), h("h4")];
  const more = await paged(list, async (cursor) => {
    /** @type {Listing & { tools: { name: string, summary: string }[] }} */
    const page = await (source
      ? request(withQuery("/api/gateway/tools", { query, source, cursor }))
      : callTool("list_tools", { query: query || undefined, cursor }));
    fill(
      total,
      query ? "Best matches" : count(page.total, "tool"),
      source && [` of ${source} · `, h("a", { href: addressOf("tools") }, "Show all")],
    );
    const rows = page.tools.map(({ name, summary }) =>
      h(
        "li",
        {},
        h(
          "a",
          { href: addressOf("tools", name), title: name },
          h("strong", { class: "mono clip" }, name),
          h("span", { class: "hint excerpt" }, summary),
        ),
      ),
    );
    return { rows, next: page.next_cursor };
  });
  return list.firstChild
    ? [total, list, more]
    : emptyState(
        "search",
        "No tools found",
        "Try other words, or ",
        h("a", { href: addressOf("sources") }, "register an API"),
        ".",
      );
}

/**
 * @param {string} name
 * @returns {Promise<Child>}
 */
async function describe(name) {
  if (!name) {
    return emptyState(
      "tools",
      "Try a tool",
      "Choose one to see what it takes and to run it. To add your own, ",
      h("a", { href: addressOf("sources") }, "register an API or an MCP server"),
      ".",
    );
  }
  /** @type {ToolDetails} */
  const tool = await callTool("get_details", { name, type: "tool" });
  const editor = argumentsEditor(tool.input_schema ?? {});
  const result = h("section", {
    class: "stack tight slot",
    "aria-label": "Result",
    "aria-live": "polite",
  });

  async function run() {
    fill(result);
    const [given, start] = [editor.read(), performance.now()];
    const value = await callTool(tool.name, given);
    fill(result, h("h4", {}, `Result · ${duration(performance.now() - start)}`), valueBlock(value));
    result.scrollIntoView({ block: "nearest" });
  }

  return [
    h(
      "header",
      { class: "stack tight" },
      h("div", { class: "row" }, h("h2", { class: "mono" }, tool.name), effectOf(tool)),
      h("p", { class: "plain muted" }, textOf(tool.description)),
    ),
    h("div", { class: "card" }, form(editor.element, "Run", run, editor.switcher)),
    result,
    h(
      "details",
      { class: "fold" },
      h("summary", {}, "Input schema"),
      valueBlock(tool.input_schema),
    ),
  ];
}

/** @param {ToolDetails} tool */
function effectOf({ annotations }) {
  if (annotations?.read_only) return badge("Read-only", "good");
  return annotations?.destructive ? badge("May change or delete", "bad") : badge("Writes", "warn");
}

/** @param {unknown} description One that is too long for a reply is folded away. */
function textOf(description) {
  return typeof description === "string" ? description : "Its description is too long to show.";
}
