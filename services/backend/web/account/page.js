// One's own page: connections, the clients and keys that act for one, and usage.

/** @import { Page, Session } from "../types.js" */
import { request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { isAdmin } from "../session.js";
import { load } from "../ui/feedback.js";
import { sheetPage } from "../ui/sheet.js";
import { ownBudgets } from "../usage/budgets.js";
import { usageSection } from "../usage/page.js";
import { clientsSection, inviteDevice } from "./clients.js";
import { connectionsSection } from "./connections.js";
import { keysSection } from "./keys.js";

/**
 * @param {Session} session
 * @returns {Page}
 */
export function accountPage(session) {
  const { auth, caller, person } = session.me;
  if (auth === "none") {
    const lead = "Sign-in is off, so everyone who opens this page is the same user.";
    return sheetPage("Account", lead, [connectionsSection()]);
  }
  if (!person) {
    const lead = "You came with a key that is no person's, so you have no clients or keys.";
    const parts = isAdmin(session) ? [connectionsSection()] : [usageSection(), ownBudgets(session)];
    return sheetPage(caller, lead, [rightsSection(), ...parts]);
  }
  return sheetPage(caller, undefined, [
    rightsSection(),
    connectionsSection(),
    clientsSection(person, inviteDevice),
    keysSection(session, person),
    usageSection({ person }),
    ownBudgets(session),
  ]);
}

/** They are read at each visit, as an admin may have changed them. */
function rightsSection() {
  const element = h("div", { class: "muted" });
  async function describe() {
    /** @type {Session["me"]} */
    const { groups = [], scopes } = await request("/api/me");
    return `Groups: ${groups.join(", ") || "none"} · Scopes: ${scopes.join(", ")}`;
  }
  return { element, show: () => load(element, describe) };
}
