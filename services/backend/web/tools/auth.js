// The part of a source's form that says how calls prove themselves.

/** @import { Auth, Source } from "../types.js" */
/** @import { Input } from "../ui/inputs.js" */
import { fill, h } from "../lib/dom.js";
import { button } from "../ui/controls.js";
import { choice, lines, readAll, text, tick } from "../ui/inputs.js";

const TYPES = {
  none: "None",
  header: "A key in a header",
  query: "A key in the query",
  basic: "User and password",
  client_credentials: "OAuth client credentials",
  oauth: "OAuth, in the browser",
};
export const AUTH_LABELS = {
  auth: "Authentication",
  secret: "Secret",
  prefix: "Prefix",
  authorization_url: "Authorization URL",
  token_url: "Token URL",
  client_id: "Client id",
  scopes: "Scopes",
  per_person: "Each person connects their own account",
};

/**
 * @param {Source | undefined} source
 * @param {boolean} isServer A server can describe its OAuth itself.
 * @returns {Input}
 */
export function authInput(source, isServer) {
  const label = AUTH_LABELS.auth;
  const hint = isServer ? "A server that asks for OAuth gets it without a choice here." : undefined;
  const type = choice("type", label, source?.auth?.type, Object.entries(TYPES), hint);
  const details = h("div", { class: "stack indented slot" });
  /** @type {Input[]} */
  let inputs = [];

  /** @param {Auth} auth */
  function show(auth) {
    const select = type.element.querySelector("select");
    if (select) select.value = auth.type;
    inputs = inputsOf(auth, isServer, auth === source?.auth);
    fill(
      details,
      inputs.map(({ element }) => element),
    );
  }

  type.element.addEventListener("change", () =>
    show(source?.auth && type.read() === source.auth.type ? source.auth : { type: type.read() }),
  );
  show(source?.auth ?? { type: "none" });
  const proposals = (source?.proposed_auth ?? []).map((auth) =>
    button([TYPES[auth.type], auth.name && `: ${auth.name}`], () => show(auth)),
  );
  const offer = h("div", { class: "row hint" }, "Its document offers", proposals);
  return {
    key: "auth",
    label,
    inner: AUTH_LABELS,
    element: h("div", { class: "stack" }, type.element, proposals.length > 0 && offer, details),
    read: () => (type.read() === "none" && !source?.auth ? undefined : readAll([type, ...inputs])),
  };
}

/**
 * @param {Auth} auth
 * @param {boolean} isServer
 * @param {boolean} isStored
 * @returns {Input[]}
 */
function inputsOf(auth, isServer, isStored) {
  const required = !(isServer && auth.type === "oauth");
  /** @param {"authorization_url" | "token_url" | "client_id"} key */
  const own = (key) =>
    text(key, AUTH_LABELS[key], auth[key], {
      required,
      type: key === "client_id" ? "text" : "url",
    });
  const kept = isStored ? "Leave it empty to keep what is stored." : "It is never shown again.";
  const secret = (/** @type {string} */ what) =>
    text("secret", AUTH_LABELS.secret, "", {
      type: "password",
      autocomplete: "new-password",
      hint: `${what} ${kept}`,
    });
  const perPerson = tick("per_person", AUTH_LABELS.per_person, auth.per_person);
  const client = [
    own("token_url"),
    own("client_id"),
    secret("The client's."),
    lines("scopes", AUTH_LABELS.scopes, auth.scopes, "Those to ask for."),
  ];
  switch (auth.type) {
    case "header":
    case "query":
      return [
        text("name", auth.type === "header" ? "Header" : "Parameter", auth.name, { required }),
        text("prefix", AUTH_LABELS.prefix, auth.prefix, {
          hint: "Goes before the key, as Bearer does.",
        }),
        perPerson,
        secret("The key, if everyone shares one."),
      ];
    case "basic":
      return [perPerson, secret("As user:password, if everyone shares one.")];
    case "client_credentials":
      return client;
    case "oauth":
      return [own("authorization_url"), ...client, perPerson];
    default:
      return [];
  }
}
