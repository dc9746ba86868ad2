// What a newcomer can do first. It offers only what they may do, and marks what is done.

/** @import { Session } from "../types.js" */
/** @import { IconName } from "./icons.js" */
import { addressOf } from "../lib/address.js";
import { atGateway, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { icon } from "./icons.js";

export function firstSteps() {
  const element = h("section", { class: "first-steps stack", "aria-label": "First steps" });
  const refresh = () =>
    steps().then(
      (content) => fill(element, content),
      () => fill(element),
    );
  // A step is taken on another page, so they are read whenever they come into view.
  new IntersectionObserver((seen) => seen.some((it) => it.isIntersecting) && refresh()).observe(
    element,
  );
  return element;
}

async function steps() {
  /** @type {[Session["me"], { collections: { documents: number, writable: boolean }[] }]} */
  const [me, { collections }] = await Promise.all([
    request("/api/me"),
    request("/api/collections"),
  ]);
  const isAdmin = me.scopes.includes("admin");
  /** @type {(plural: string) => Promise<number>} */
  const total = async (plural) => isAdmin && (await request(`${atGateway(plural)}?limit=1`)).total;
  const [apis, servers, people] = await Promise.all([
    total("apis"),
    total("servers"),
    total("people"),
  ]);
  const [hasDocuments, hasSources] = [
    collections.some((it) => it.documents > 0),
    apis + servers > 0,
  ];
  const cards = [
    collections.some((it) => it.writable) &&
      step(
        "documents",
        "upload",
        "Add your documents",
        "Get answers that cite them.",
        hasDocuments,
      ),
    isAdmin &&
      step(
        "sources",
        "tools",
        "Add an API or a server",
        "Its operations become tools.",
        hasSources,
      ),
    step("connect", "plug", "Connect a client", "Use it all from any MCP client.", false),
    isAdmin &&
      step(
        "people",
        "person",
        "Invite someone",
        "Each has their own account.",
        people > (me.person ? 1 : 0),
      ),
  ];
  const isEmpty = isAdmin && !hasDocuments && !hasSources;
  return [
    isEmpty && h("h3", {}, "Nothing has been added yet. Start here."),
    h("div", { class: "steps" }, cards),
  ];
}

/**
 * @param {string} page
 * @param {IconName} picture
 * @param {string} title
 * @param {string} text
 * @param {boolean} isDone
 */
function step(page, picture, title, text, isDone) {
  return h(
    "a",
    { class: "card", href: addressOf(page) },
    icon(isDone ? "check" : picture),
    h("strong", {}, title),
    h("span", { class: "hint" }, isDone ? "Done. You can add more." : text),
  );
}
