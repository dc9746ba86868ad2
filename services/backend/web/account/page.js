// A person's own page: who they are, their connections, and the clients and keys that act for them.

/** @import { Child, Client, Key, Page, Session } from "../types.js" */
import { request, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ago } from "../lib/format.js";
import { codeBlock } from "../ui/code.js";
import { button, form, labelled } from "../ui/controls.js";
import { confirmed, openDialog } from "../ui/dialog.js";
import { badge, emptyState, load, toast } from "../ui/feedback.js";
import { paged } from "../ui/list.js";
import { connectionsSection } from "./connections.js";

/**
 * @param {Session} session
 * @returns {Page}
 */
export function accountPage({ me }) {
  const { person, groups = [], scopes } = me;
  const connections = connectionsSection();
  if (me.auth === "none" || (!person && scopes.includes("admin"))) {
    const element = h("div", { class: "sheet" }, h("h1", {}, "Account"), connections.element);
    return { element, show: connections.show };
  }
  if (!person) {
    const advice = "Clients and keys belong to a person, and you have not signed in as one.";
    const nothing = emptyState("lock", "There is no account to show", advice);
    return { element: h("div", { class: "sheet" }, h("h1", {}, "Account"), nothing), show() {} };
  }
  const [clients, keys] = [h("div"), h("div")];

  function show() {
    connections.show();
    load(clients, () => entries("clients", clientRow, "No client or browser is signed in."));
    load(keys, () =>
      entries("keys", keyRow, "You have no keys. A script or a chat app needs one."),
    );
  }

  /**
   * @template Entry
   * @param {string} plural
   * @param {(entry: Entry) => Child} row
   * @param {string} none
   */
  async function entries(plural, row, none) {
    const list = h("ul", { class: "card entries", "aria-label": `Your ${plural}` });
    const more = await paged(list, async (cursor) => {
      const page = await request(withQuery(`/api/gateway/${plural}`, { person, cursor }));
      return { rows: page[plural].map(row), next: page.next_cursor };
    });
    return list.firstChild ? [list, more] : h("p", { class: "muted" }, none);
  }

  /** @param {Client} client */
  function clientRow({ id, name, scopes, redirect_uri, is_current, created_at }) {
    const facts = [redirect_uri, scopes?.join(", "), `added ${ago(created_at)}`];
    const action = is_current ? badge("This one") : revoker(`clients/${id}`, name);
    return entry(name, facts, action);
  }

  /** @param {Key} key */
  function keyRow({ id, name, scopes, status, expires_at }) {
    const facts = [id, scopes.join(", "), `until ${new Date(expires_at).toLocaleDateString()}`];
    if (status === "revoked") return entry(name, facts.slice(0, 2), badge("Revoked"));
    async function rotate() {
      if (!(await confirmed(`Rotate ${name}?`, "Its old secret stops working.", "Rotate"))) return;
      showKey(await request(`/api/gateway/keys/${id}/rotate`, { method: "POST" }));
    }
    return entry(name, facts, [
      status === "expired" && badge("Expired", "warn"),
      button("Rotate", () => rotate().catch(toast)),
      revoker(`keys/${id}`, name),
    ]);
  }

  /**
   * @param {string} path
   * @param {string} name
   */
  function revoker(path, name) {
    async function revoke() {
      if (!(await confirmed(`Revoke ${name}?`, "It can no longer act for you.", "Revoke"))) return;
      await request(`/api/gateway/${path}`, { method: "DELETE" });
      show();
    }
    return button("Revoke", () => revoke().catch(toast));
  }

  function createKey() {
    const name = h("input", { required: true, placeholder: "laptop" });
    const ticks = scopes.slice(1).map((value) => h("input", { type: "checkbox", value }));
    const fields = [
      labelled("Name", name, "It can read, and lasts 90 days."),
      ticks.map((tick) => labelled(`Also ${tick.value}`, tick)),
    ];
    async function create() {
      const chosen = ticks.filter((tick) => tick.checked).map((tick) => tick.value);
      const body = { name: name.value, scopes: ["read", ...chosen] };
      const key = await request("/api/gateway/keys", { body });
      dialog.close();
      showKey(key);
    }
    const dialog = openDialog("Create a key", form(fields, "Create", create));
  }

  /** @param {{ key: string }} created */
  function showKey({ key }) {
    showSecret("Your key", "Copy it now. It is not shown again.", key);
  }

  async function inviteDevice() {
    const path = `/api/gateway/people/${encodeURIComponent(person ?? "")}/invitations?expires_in=1h`;
    const { url } = await request(path, { method: "POST" });
    const link = `${location.origin}/${new URL(url).hash}`;
    showSecret("Sign in on another device", "Open this there. It works once, for an hour.", link);
  }

  /**
   * @param {string} title
   * @param {string} advice
   * @param {string} secret
   */
  function showSecret(title, advice, secret) {
    openDialog(title, [h("p", {}, advice), codeBlock(secret)]);
    show();
  }

  const facts = [`Groups: ${groups.join(", ") || "none"}`, `Scopes: ${scopes.join(", ")}`];
  const another = button("Sign in on another device", () => inviteDevice().catch(toast));
  const element = h(
    "div",
    { class: "sheet" },
    h("header", { class: "stack tight" }, h("h1", {}, me.caller), hint(facts)),
    connections.element,
    section("Clients and browsers", another, clients),
    section("Keys", button("Create a key", createKey), keys),
  );
  return { element, show };
}

/**
 * @param {string} title
 * @param {Child} action
 * @param {Child} content
 */
function section(title, action, content) {
  const heading = h("div", { class: "heading" }, h("h2", {}, title), action);
  return h("section", { class: "stack" }, heading, content);
}

/**
 * @param {string} name
 * @param {(string | null | undefined)[]} facts
 * @param {Child} actions
 */
function entry(name, facts, actions) {
  const summary = h("div", { class: "stack tight" }, h("strong", {}, name), hint(facts));
  return h("li", { class: "heading" }, summary, h("div", { class: "row" }, actions));
}

/** @param {(string | null | undefined)[]} facts */
function hint(facts) {
  return h("p", { class: "hint plain" }, facts.filter(Boolean).join(" · "));
}
