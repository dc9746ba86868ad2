// One's own page: connections, the clients and keys that act for one, and usage.

/** @import { Page, Session } from "../types.js" */
import { isAdmin } from "../session.js";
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
  const { auth, caller, person, groups = [], scopes } = session.me;
  if (auth === "none") {
    const lead = "Sign-in is off, so everyone who opens this page is the same user.";
    return sheetPage("Account", lead, [connectionsSection()]);
  }
  const facts = `Groups: ${groups.join(", ") || "none"} · Scopes: ${scopes.join(", ")}`;
  if (!person) {
    const lead = `${facts}. You came with a key that is no person's, so you have no clients or keys.`;
    const parts = isAdmin(session) ? [connectionsSection()] : [usageSection(), ownBudgets(session)];
    return sheetPage(caller, lead, parts);
  }
  return sheetPage(caller, facts, [
    connectionsSection(),
    clientsSection(person, inviteDevice),
    keysSection(session, person),
    usageSection({ person }),
    ownBudgets(session),
  ]);
}
