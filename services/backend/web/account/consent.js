// Asks a person whether a client may act for them.

/** @import { ConsentRequest, Session } from "../types.js" */
import { request, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { signOut } from "../session.js";
import { button, form, labelled } from "../ui/controls.js";
import { failure, toast } from "../ui/feedback.js";
import { showGate } from "../ui/gate.js";

const ROUTE = "/api/gateway/oauth/consent";

/**
 * @param {Session} session
 * @param {string} sealed The client's request, as the gateway has put it in the address.
 */
export async function askConsent({ me }, sealed) {
  const who = ["You are signed in as ", h("strong", {}, me.caller), "."];
  /** @type {ConsentRequest} */
  let asked;
  try {
    asked = await request(withQuery(ROUTE, { request: sealed }));
  } catch (error) {
    const leave = button("Sign out", () => signOut().catch(toast));
    return showGate("This client cannot connect", who, failure(error), leave);
  }
  const readOnly = h("input", { type: "checkbox", onchange: showRights });
  const rights = h("p");
  const title = `Connect ${asked.client_name}?`;
  document.title = `${title} · Toolyard`;

  function showRights() {
    const mayChange = asked.scopes.length > 1 && !readOnly.checked;
    const more = asked.is_whole_account ? "do all that you can, " : "read and change data, ";
    fill(rights, "It will be able to ", mayChange ? more : "search and read, ", "in your name.");
  }

  /** @param {boolean} allow */
  async function answer(allow) {
    const body = { request: sealed, allow, read_only: readOnly.checked };
    const { redirect_to } = await request(ROUTE, { body });
    // An app's own scheme leaves this page open.
    const outcome = allow ? `${asked.client_name} is connected` : "Nothing was connected";
    showGate(outcome, "You can close this tab.");
    location.replace(redirect_to);
  }

  showRights();
  const fields = [
    rights,
    asked.scopes.length > 1 && labelled("Give read-only access", readOnly),
    destination(asked),
  ];
  const deny = button("Deny", () =>
    answer(false).catch((error) => showGate(title, who, failure(error))),
  );
  showGate(
    title,
    who,
    form(fields, "Allow", () => answer(true), deny),
  );
}

/** @param {ConsentRequest} asked */
function destination({ redirect_uri, stays_on_device, client_host }) {
  const { protocol, host } = new URL(redirect_uri);
  const elsewhere = protocol === "https:" ? host : `whatever opens ${protocol} addresses`;
  const place = stays_on_device ? "a program on this device" : elsewhere;
  const origin = client_host
    ? `Its name comes from ${client_host}.`
    : "It has chosen its own name.";
  return h(
    "div",
    { class: "stack tight" },
    h("p", {}, "The access goes to ", h("strong", {}, place), ":"),
    h("p", { class: "mono plain" }, redirect_uri),
    h("p", { class: "hint" }, `${origin} Allow it only if you have just asked it to connect.`),
  );
}
