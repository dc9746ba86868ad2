// The ways to sign in: at the identity provider, by an invitation, or with a key.

/** @import { SignInState } from "../types.js" */
import { isRefusal, request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { remember } from "../lib/storage.js";
import { form, labelled } from "../ui/controls.js";
import { failure } from "../ui/feedback.js";
import { showGate } from "../ui/gate.js";

const TITLE = "Sign in to Toolyard";

/**
 * Ends once a key has been taken. The other ways load the page anew.
 * @param {SignInState} state
 * @param {string} reason
 * @returns {Promise<void>}
 */
export function signIn(state, reason) {
  return new Promise((signedIn) => {
    const byKey = keyForm(signedIn);
    const fault = state.failure && failure(state.failure);
    if (state.has_issuer) {
      const byIssuer = form([], "Continue with single sign-on", () => setOut(state));
      const folded = h("details", { class: "fold" }, h("summary", {}, "Use a key instead"), byKey);
      showGate(TITLE, reason, fault, byIssuer, folded);
      return byIssuer.querySelector("button")?.focus();
    }
    const hint = "An admin makes your link under People. The first admin's is in the server's log.";
    const lead = reason || "Open your invitation link in this browser, or give a key.";
    showGate(TITLE, lead, fault, byKey, h("p", { class: "hint" }, hint));
    byKey.querySelector("input")?.focus();
  });
}

/**
 * It takes a click, so that a mail scanner that opens the link does not spend it.
 * @param {string} invitation
 * @param {SignInState} state
 * @returns {Promise<void>}
 */
export function acceptInvitation(invitation, state) {
  return new Promise((accepted) => {
    async function accept() {
      remember("key", null);
      await request("/api/sign-in/invitation", { body: { invitation } });
      accepted();
    }
    const lead = [
      "This link signs this browser in, and works once.",
      state.signed_in && " It takes the place of whoever is signed in now.",
    ];
    const other = h("a", { href: "/" }, state.signed_in ? "Stay as I am" : "Sign in another way");
    showGate("You are invited to Toolyard", lead, form([], "Accept the invitation", accept), other);
  });
}

/** @param {SignInState} state */
async function setOut({ address }) {
  // The provider sends the browser back to the public address, so the sign-in must begin there.
  if (address && address !== location.origin) return location.assign(`${address}/${location.hash}`);
  const { url } = await request("/api/sign-in/issuer", { method: "POST" });
  remember("set-out-from", location.hash);
  location.assign(url);
}

/** @param {() => void} signedIn */
function keyForm(signedIn) {
  const key = h("input", {
    type: "password",
    required: true,
    autocomplete: "current-password",
    pattern: "\\s*[!-~]+\\s*",
    title: "A key has no spaces or accents.",
  });
  const stay = h("input", { type: "checkbox" });
  async function tryKey() {
    if (key.value.includes("/#/invitation/")) {
      throw new Error("That is an invitation. Open it in the address bar.");
    }
    remember("key", key.value.trim(), stay.checked ? "localStorage" : "sessionStorage");
    try {
      await request("/api/me");
      signedIn();
    } catch (error) {
      remember("key", null);
      throw isRefusal(error) ? new Error("That key is wrong, expired or revoked.") : error;
    }
  }
  const fields = [labelled("API key", key), labelled("Stay signed in on this device", stay)];
  return form(fields, "Sign in", tryKey);
}
