// The frame around the pages, and which of them an address shows.

/** @import { Page, Session } from "./types.js" */
/** @import { IconName } from "./ui/icons.js" */
import { approvalPage } from "./account/approval.js";
import { authorizedPage, connectionPage } from "./account/connections.js";
import { askConsent } from "./account/consent.js";
import { accountPage } from "./account/page.js";
import { chatPage } from "./chat/page.js";
import { documentsPage } from "./documents/page.js";
import { addressOf, currentAddress } from "./lib/address.js";
import { fill, h, markCurrent } from "./lib/dom.js";
import { signOut, startSession } from "./session.js";
import { statusPage } from "./status/page.js";
import { toggleTheme } from "./theme.js";
import { connectPage } from "./tools/connect.js";
import { toolsPage } from "./tools/page.js";
import { sourcesPage } from "./tools/sources.js";
import { button, iconButton } from "./ui/controls.js";
import { failure, toast, toasts } from "./ui/feedback.js";
import { icon } from "./ui/icons.js";

/** @typedef {{ name: string, title: string, make: (session: Session) => Page }} Route */

/** @type {Route} */
const CHAT = { name: "chat", title: "Chat", make: chatPage };
/** @type {(Route & { icon?: IconName, under?: string })[]} */
const ROUTES = [
  { ...CHAT, icon: "chat" },
  { name: "documents", title: "Documents", make: documentsPage, icon: "document" },
  { name: "tools", title: "Tools", make: toolsPage, icon: "tools" },
  { name: "sources", title: "APIs and servers", make: sourcesPage, under: "tools" },
  { name: "connect", title: "Connect a client", make: connectPage, under: "tools" },
  { name: "status", title: "Status", make: statusPage, icon: "pulse" },
  { name: "account", title: "Account", make: accountPage },
  { name: "approvals", title: "Approval", make: approvalPage },
  { name: "connections", title: "Connect an account", make: connectionPage },
  { name: "authorized", title: "Connect an account", make: authorizedPage },
];

/** @param {Session} session */
function run(session) {
  // Consent takes the whole window, so the page starts anew on the way to it and from it.
  const isConsent = () => currentAddress().page === "consent";
  const wasConsent = isConsent();
  addEventListener("hashchange", () => (wasConsent || isConsent()) && location.reload());
  return wasConsent ? askConsent(session, currentAddress().item) : showPages(session);
}

/** @param {Session} session */
function showPages(session) {
  const tabs = ROUTES.map(
    (route) => route.icon && h("a", { href: addressOf(route.name) }, icon(route.icon), route.title),
  );
  const nav = h("nav", { class: "nav", "aria-label": "Pages" }, tabs);
  const main = h("main", { tabindex: -1 });
  const account = session.me.auth === "required" && [
    h("a", { class: "caller muted", href: addressOf("account") }, session.me.caller),
    button("Sign out", () => signOut().catch(toast), "quiet"),
  ];
  fill(
    document.body,
    h("button", { class: "button skip", onclick: () => main.focus() }, "Skip to the content"),
    h(
      "header",
      { class: "top" },
      h(
        "a",
        { class: "brand", href: addressOf("chat") },
        h("img", { src: "/assets/icon.svg", alt: "" }),
        "Toolyard",
      ),
      nav,
      h(
        "div",
        { class: "row" },
        account,
        iconButton("theme", "Switch between light and dark", toggleTheme),
      ),
    ),
    main,
    toasts,
  );

  // A page is kept once it is made, so that an answer or an upload goes on behind another page.
  /** @type {Map<string, Page>} */
  const pages = new Map();
  function show() {
    const { page: name, item } = currentAddress();
    const known = ROUTES.find((route) => route.name === name);
    const route = known ?? CHAT;
    const page = pages.get(route.name) ?? route.make(session);
    pages.set(route.name, page);
    if (!page.element.isConnected) main.append(page.element);
    for (const each of pages.values()) each.element.hidden = each !== page;
    markCurrent(nav, addressOf(known?.under ?? route.name));
    document.title = `${route.title} · Toolyard`;
    page.show(known ? item : "");
  }
  addEventListener("hashchange", show);
  addEventListener("keydown", focusOnSlash);
  show();
}

/**
 * "/" goes to the page's search box or message box.
 * @param {KeyboardEvent} event
 */
function focusOnSlash(event) {
  if (event.key !== "/" || document.activeElement?.matches("input, textarea, select")) return;
  const box = document.querySelector(
    "main > :not([hidden]) :is(.search input, .composer textarea)",
  );
  if (!(box instanceof HTMLElement)) return;
  event.preventDefault();
  box.focus();
}

startSession().then(run, (error) => {
  fill(
    document.body,
    h(
      "main",
      { class: "gate" },
      failure(error, () => location.reload()),
    ),
  );
});
