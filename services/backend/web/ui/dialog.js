/** @import { Child } from "../types.js" */
import { h } from "../lib/dom.js";
import { codeBlock } from "./code.js";
import { button, iconButton } from "./controls.js";

/**
 * Opens a modal dialog, which Escape closes, as does going to another address.
 * @param {string} title
 * @param {Child} content
 * @param {"" | "drawer"} look
 * @returns {HTMLDialogElement}
 */
export function openDialog(title, content, look = "") {
  const close = () => dialog.close();
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    // A stray click must not throw a half-filled form away.
    { class: look, "aria-label": title, closedby: look === "drawer" ? "any" : "closerequest" },
    h("header", {}, h("h2", {}, title), iconButton("close", "Close", close)),
    h("div", { class: "stack" }, content),
  );
  addEventListener("hashchange", close);
  dialog.addEventListener("close", () => {
    removeEventListener("hashchange", close);
    dialog.remove();
  });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Asks before something that cannot be undone.
 * @param {string} question
 * @param {string} consequence
 * @param {string} verb
 * @returns {Promise<boolean>}
 */
export function confirmed(question, consequence, verb) {
  const dialog = openDialog(question, [
    h("p", {}, consequence),
    h(
      "div",
      { class: "row" },
      button(verb, () => dialog.close("yes"), "danger"),
      button("Cancel", () => dialog.close()),
    ),
  ]);
  return new Promise((answer) => {
    dialog.addEventListener("close", () => answer(dialog.returnValue === "yes"));
  });
}

/**
 * Shows a key or a link that is given out only once.
 * @param {string} title
 * @param {string} advice
 * @param {string} secret
 */
export function showSecret(title, advice, secret) {
  openDialog(title, [h("p", {}, advice), codeBlock(secret)]);
}
