// The chat page: past conversations beside the open one.

/** @import { Page, Session } from "../types.js" */
import { addressOf, currentAddress } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { iconButton } from "../ui/controls.js";
import { failure, waiting } from "../ui/feedback.js";
import { icon } from "../ui/icons.js";
import { createComposer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { createHistory } from "./history.js";
import { modelNote, welcome } from "./welcome.js";

/** Within this many pixels of the end, the view follows a growing answer. */
const NEAR_THE_END = 60;

/**
 * @param {Session} session
 * @returns {Page}
 */
export function chatPage(session) {
  const thread = h("div", { class: "thread" });
  const scroller = h("div", { class: "scroller" }, thread);
  const follow = followTheEnd(scroller, thread);
  const composer = createComposer(ask, () => conversation.stop());
  const past = createHistory((deleted) => deleted === conversation.id && startAfresh());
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
  let conversation = new Conversation(session, "", onChange);

  /** @param {boolean} isShown In a narrow window, the list takes the conversation's place. */
  function showPast(isShown) {
    toggle.ariaExpanded = String(isShown);
    element.classList.toggle("browsing", isShown);
  }

  /** @param {Conversation} changed */
  function onChange(changed) {
    if (!changed.isBusy) past.refresh();
    if (changed !== conversation) return;
    composer.setBusy(changed.isBusy);
    showAddress();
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

  /** @param {string} id A turn that is still running in the last conversation goes on, and is kept. */
  async function open(id) {
    const opened = (conversation = new Conversation(session, id, onChange));
    showPast(false);
    showAddress();
    composer.setBusy(false);
    composer.focus();
    follow(Boolean(id));
    fill(thread, id ? waiting() : welcome(ask));
    if (!id) return;
    const content = await opened.restore().then(
      () => opened.element,
      (error) => failure(error, () => open(id)),
    );
    if (opened === conversation) fill(thread, content);
  }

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
      if (staysOpen) showAddress();
      else open(id);
      past.refresh();
      composer.refreshAgents();
    },
  };
}

/**
 * Keeps the end of `content` in view until the user scrolls up. Returns a switch for that.
 * @param {HTMLElement} scroller
 * @param {HTMLElement} content
 */
function followTheEnd(scroller, content) {
  let [isFollowing, lastTop] = [false, 0];
  scroller.addEventListener("scroll", () => {
    const { scrollTop, scrollHeight, clientHeight } = scroller;
    if (scrollHeight - scrollTop - clientHeight < NEAR_THE_END) isFollowing = true;
    else if (scrollTop < lastTop) isFollowing = false;
    lastTop = scrollTop;
  });
  // What the user unfolds must not scroll away from them.
  content.addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.closest("summary")) isFollowing = false;
  });
  new ResizeObserver(() => isFollowing && scroller.scrollTo(0, scroller.scrollHeight)).observe(
    content,
  );
  return (/** @type {boolean} */ follows) => (isFollowing = follows);
}
