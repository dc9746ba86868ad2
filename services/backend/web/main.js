// The frame around the pages, and which of them an address shows.

/** @import { Page, Session } from "./types.js" */
/** @import { Route } from "./routes.js" */
import { askConsent } from "./account/consent.js";
import { waitingCount } from "./account/inbox.js";
import { addressOf, currentAddress } from "./lib/address.js";
import { fill, h, markCurrent } from "./lib/dom.js";
import { CHAT, ROUTES, SECTIONS } from "./routes.js";
import { isAdmin, signOut, startSession } from "./session.js";
import { toggleTheme } from "./theme.js";
import { button, iconButton } from "./ui/controls.js";
import { failure, needsAdmin, toast, toasts } from "./ui/feedback.js";
import { icon } from "./ui/icons.js";
import { sheetPage } from "./ui/sheet.js";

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
  const isOffered = (/** @type {Route} */ route) => !route.forAdmins || isAdmin(session);
  const links = SECTIONS.filter(({ routes }) => isOffered(routes[0])).map(
    ({ title, picture, routes: [{ name }] }) =>
      h(
        "a",
        { href: addressOf(name) },
        icon(picture),
        title,
        name === "approvals" && waitingCount(),
      ),
  );
  const nav = h("nav", { class: "nav", "aria-label": "Pages" }, links);
  const tabs = h("nav", { class: "tabs slot" });
  const main = h("main", { tabindex: -1 });
  fill(
    document.body,
    h("button", { class: "button skip", onclick: () => main.focus() }, "Skip to the content"),
    topBar(session, nav),
    tabs,
    main,
    toasts,
  );

  /** @param {Route} route */
  function showPlace(route) {
    const section = SECTIONS.find(({ routes }) => routes.includes(route));
    const siblings = section?.routes.filter(isOffered) ?? [];
    // Within a section the tabs stay, and so the focus on them.
    if (tabs.ariaLabel !== section?.title) {
      tabs.ariaLabel = section?.title ?? null;
      const links = siblings.map(({ name, title }) => h("a", { href: addressOf(name) }, title));
      fill(tabs, links.length > 1 && links);
    }
    markCurrent(nav, addressOf((siblings[0] ?? route).name));
    markCurrent(tabs, addressOf(route.name));
    const tab = tabs.querySelector("[aria-current]");
    if (tab instanceof HTMLElement) tabs.scrollLeft = tab.offsetLeft - tabs.clientWidth / 3;
    document.title = `${route.title} · Toolyard`;
  }

  // A page is kept once it is made, so that an answer or an upload goes on behind another page.
  /** @type {Map<Route, Page>} */
  const pages = new Map();
  function show() {
    const { page: name, item } = currentAddress();
    const known = ROUTES.find((route) => route.name === name);
    const route = known ?? CHAT;
    const page =
      pages.get(route) ??
      (isOffered(route) ? route.make(session) : sheetPage(route.title, "", [needsAdmin()]));
    pages.set(route, page);
    if (!page.element.isConnected) main.append(page.element);
    for (const each of pages.values()) each.element.hidden = each !== page;
    showPlace(route);
    page.show(known ? item : "");
  }
  addEventListener("hashchange", show);
  addEventListener("keydown", focusOnSlash);
  show();
}

/**
 * @param {Session} session
 * @param {HTMLElement} nav
 */
function topBar({ me }, nav) {
  const logo = h("img", { src: "/assets/icon.svg", alt: "" });
  const name = h("span", { class: "clip" }, me.caller || "Account");
  return h(
    "header",
    { class: "top" },
    h("a", { class: "brand", href: addressOf("chat") }, logo, "Toolyard"),
    nav,
    h(
      "div",
      { class: "row" },
      h("a", { class: "caller button quiet", href: addressOf("account") }, icon("person"), name),
      me.auth === "required" && button("Sign out", () => signOut().catch(toast), "quiet"),
      iconButton("theme", "Switch between light and dark", toggleTheme),
    ),
  );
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
