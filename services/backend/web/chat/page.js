// The chat page: past conversations beside the open one.

/** @import { Page, Session } from "../types.js" */
import { addressOf, currentAddress } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { messageOf } from "../lib/format.js";
import { keepFresh } from "../lib/polling.js";
import { remember } from "../lib/storage.js";
import { iconButton } from "../ui/controls.js";
import { emptyState, failure, toast, waiting } from "../ui/feedback.js";
import { icon } from "../ui/icons.js";
import { createComposer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { followTheEnd } from "./follow.js";
import { createHistory } from "./history.js";
import { modelNote, welcome } from "./welcome.js";

const WATCH_PAUSE_MS = 2000;
/** How many conversations that are not answering this tab holds on to. */
const MOST_IDLE = 20;
const LONGEST_QUOTED = 60;
/** Tells of each conversation that is deleted. */
const otherTabs = new BroadcastChannel("toolyard.deleted-conversations");

/**
 * @param {Session} session
 * @returns {Page}
 */
export function chatPage(session) {
  const thread = h("div", { class: "thread" });
  const scroller = h("div", { class: "scroller" }, thread);
  const follow = followTheEnd(scroller, thread);
  const composer = createComposer(ask, () => conversation.stop());
  /** @type {Set<Conversation>} */
  const alive = new Set();
  const past = createHistory(alive, onDeleted);
  const toggle = iconButton("history", "Past conversations", () =>
    showPast(toggle.ariaExpanded !== "true"),
  );
  const element = h(
    "div",
    { class: "chat" },
    h("h1", { class: "unseen" }, "Chat"),
    h(
      "div",
      { class: "chat-start row" },
      toggle,
      h("button", { class: "button", onclick: startAfresh }, icon("plus"), "New chat"),
    ),
    past.element,
    h(
      "div",
      { class: "chat-main" },
      scroller,
      h("div", { class: "chat-foot" }, composer.element, modelNote(session)),
    ),
  );
  let conversation = begin("");

  /** @param {boolean} isShown In a narrow window, the list takes the conversation's place. */
  function showPast(isShown) {
    toggle.ariaExpanded = String(isShown);
    element.classList.toggle("browsing", isShown);
  }

  /** @param {string} id */
  function begin(id) {
    const idle = [...alive].filter((it) => !it.isBusy);
    for (const it of idle) if (!it.id) alive.delete(it);
    for (const it of idle.slice(0, -MOST_IDLE)) alive.delete(it);
    const begun = new Conversation(session, id, onChange);
    alive.add(begun);
    return begun;
  }

  /**
   * @param {Conversation} changed
   * @param {unknown} [error] Why its turn has just failed.
   */
  function onChange(changed, error) {
    if (changed.isGone) alive.delete(changed);
    if (changed.id) past.refresh();
    if (error && (changed !== conversation || element.hidden)) {
      const asked = changed.lastTurn?.message.slice(0, LONGEST_QUOTED);
      toast(new Error(`“${asked}” was not answered. ${messageOf(error)}`));
    }
    if (changed !== conversation) return;
    if (changed.isGone) return showGone();
    composer.setBusy(changed.isBusy);
    composer.moveTo(changed.id);
    showAddress();
  }

  /** What was being asked in a conversation that has gone can be asked in a new one. */
  function showGone() {
    const { lastTurn } = conversation;
    conversation = begin("");
    composer.setBusy(false);
    composer.moveTo("");
    if (lastTurn?.hasFailed) composer.giveBack(lastTurn.message);
    showAddress();
    const advice = "It has been deleted, or is someone else's. A message starts a new one.";
    fill(thread, emptyState("chat", "This conversation is gone", advice));
  }

  /** @param {string} id */
  function forget(id) {
    for (const it of alive) if (it.id === id) it.markGone();
    for (const name of ["draft", "agent"]) remember(`${name}.${id}`, null);
    past.refresh();
  }

  /** @param {string} id */
  function onDeleted(id) {
    if (id === conversation.id) startAfresh();
    else composer.focus();
    forget(id);
    otherTabs.postMessage(id);
  }

  function showAddress() {
    past.mark(conversation.id);
    // The site's bare address shows the chat too, and a reload must find the conversation.
    const page = currentAddress().page || (conversation.id && "chat");
    if (page !== "chat") return;
    history.replaceState(null, "", addressOf("chat", conversation.id));
  }

  /** @param {string} message */
  function ask(message) {
    if (!conversation.element.isConnected) fill(thread, conversation.element);
    follow(true);
    conversation.ask(message, composer.agent());
  }

  function startAfresh() {
    if (conversation.id) history.pushState(null, "", addressOf("chat"));
    open("");
  }

  /** @param {string} id A turn that is still running in the last conversation goes on. */
  async function open(id) {
    const opened = (conversation = [...alive].find((it) => id && it.id === id) ?? begin(id));
    showPast(false);
    showAddress();
    composer.setBusy(opened.isBusy);
    composer.turnTo(id, opened.lastTurn?.agent);
    composer.focus();
    follow(Boolean(id));
    fill(thread, opened.lastTurn ? opened.element : id ? waiting() : welcome(ask));
    if (!id) return;
    const problem = await opened.catchUp().catch((error) => failure(error, () => open(id)));
    if (opened !== conversation) return;
    composer.turnTo(id, opened.lastTurn?.agent);
    if (!opened.element.isConnected) fill(thread, problem ?? opened.element);
  }

  /** While the user was on another tab or page, anything may have happened. */
  function onReturn() {
    if (document.hidden || element.hidden) return;
    past.refresh();
    conversation.catchUp().catch(() => {});
  }

  // The next look makes up for one that fails.
  keepFresh(element, () => conversation.checkOpenCalls().catch(() => {}), WATCH_PAUSE_MS);
  addEventListener("visibilitychange", onReturn);
  otherTabs.onmessage = ({ data }) => forget(data);
  past.element.addEventListener("click", (event) => {
    if (event.target instanceof Element && event.target.closest("a")) showPast(false);
  });
  let wasShown = false;
  addEventListener("hashchange", () => (wasShown = currentAddress().page === "chat"));
  return {
    element,
    show(id) {
      // Coming from another page, the tab leads back to the conversation that was open.
      const staysOpen = id ? id === conversation.id : !wasShown && conversation.element.isConnected;
      wasShown = true;
      if (staysOpen) {
        showAddress();
        onReturn();
      } else {
        open(id);
        past.refresh();
      }
      composer.refreshAgents();
    },
  };
}
