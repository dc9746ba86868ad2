// The catalogue: every tool, to search and to try.

/** @import { Listing, Page, Session } from "../types.js" */
import { addressOf } from "../lib/address.js";
import { atGateway, request, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { isAdmin } from "../session.js";
import { searchBox } from "../ui/controls.js";
import { emptyState, load } from "../ui/feedback.js";
import { paged } from "../ui/list.js";
import { panes } from "../ui/panes.js";
import { trials } from "./trial.js";

const BEST_MATCHES = 10;

/**
 * Its item is a tool's name, or `pets__*` for the tools of one API or server.
 * @param {Session} session
 * @returns {Page}
 */
export function toolsPage(session) {
  const search = searchBox("Search by what you want to do", refresh);
  const results = h("div", { class: "results" });
  const trialOf = trials(session);
  const view = panes(
    "tools",
    [h("h1", { class: "unseen" }, "Tools"), search.element, results],
    async (name) => (name ? trialOf(name) : invitation(session)),
  );

  /** The API or server that the list is limited to. */
  let source = "";

  async function refresh() {
    await load(results, () => catalogue(search.query(), source));
    view.mark();
  }

  return {
    element: view.element,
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
  const [list, total] = [h("ul", { class: "rows" }), h("p", { class: "caption" })];
  const limit = query ? BEST_MATCHES : undefined;
  const more = await paged(list, async (cursor) => {
    /** @type {Listing & { tools: { name: string, summary: string }[] }} */
    const page = await request(withQuery(atGateway("tools"), { query, source, limit, cursor }));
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
    return { rows, next: query ? null : page.next_cursor };
  });
  return list.firstChild
    ? [total, list, more]
    : emptyState(
        "search",
        "No tools found",
        source ? `${source} has none for you.` : "Try other words.",
      );
}

/** @param {Session} session */
function invitation(session) {
  const register = h("a", { href: addressOf("sources") }, "register an API or an MCP server");
  return emptyState(
    "tools",
    "Try a tool",
    "Choose one to see what it takes and to run it.",
    isAdmin(session) && [" To add your own, ", register, "."],
  );
}
