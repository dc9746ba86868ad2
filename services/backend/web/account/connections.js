// A person's own accounts at APIs and servers: the list, and the page on which one is connected.

/** @import { Child, Connection, Page } from "../types.js" */
/** @import { Section } from "../ui/sheet.js" */
import { addressOf } from "../lib/address.js";
import { request, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { form, labelled } from "../ui/controls.js";
import { listSection, remover, when } from "../ui/entries.js";
import { badge, failure, load, waiting } from "../ui/feedback.js";

const ROUTE = "/api/connections";
const STATUSES = {
  connected: () => badge("Connected", "good"),
  refused: () => badge("Refused", "bad"),
  not_connected: () => badge("Not connected"),
};

/**
 * The section of the account page.
 * @returns {Section}
 */
export function connectionsSection() {
  const none = "No API or server takes an account of yours.";
  /** @type {Section} */
  const section = listSection({
    title: "Connections",
    plural: "connections",
    path: ROUTE,
    none,
    describe,
  });

  /** @param {Connection} connection */
  function describe({ source, status, per_person, origins, connected_at }) {
    const effect = `Its tools stop working for ${per_person ? "you" : "everyone"}.`;
    const href = addressOf("connections", source);
    return {
      name: source,
      badges: STATUSES[status](),
      facts: [...origins, !per_person && "shared", connected_at && ["added ", when(connected_at)]],
      actions: [
        h("a", { class: "button", href }, connected_at ? "Connect again" : "Connect"),
        connected_at && remover(source, effect, pathOf(source), section.show, "Disconnect"),
      ],
    };
  }

  return section;
}

/**
 * What the link in an error opens. Its item is the source, and the tag of whom the link is for.
 * @returns {Page}
 */
export function connectionPage() {
  const content = h("div", { class: "stack" });

  /** @param {string} item */
  function show(item) {
    const [source = "", tag] = item.split("/");
    if (!source) return fill(content, failure("The link names no API or server."), back());
    fill(content, waiting());
    load(content, async () => {
      /** @type {Connection} */
      const connection = await request(withQuery(pathOf(source), { tag }));
      const { type, per_person, origins, status } = connection;
      const use = per_person ? "in your calls alone" : "in everyone's calls";
      return [
        h("div", { class: "heading" }, h("h2", {}, source), STATUSES[status]()),
        h("p", {}, "The access is used at ", h("strong", {}, origins.join(", ")), `, ${use}.`),
        type === "oauth"
          ? oauthForm(source)
          : secretForm(connection, (done) => fill(content, done)),
      ];
    });
  }

  return { element: sheet(content), show };
}

/**
 * Where the browser comes back to. Its item is the query that the authorization server has added.
 * @returns {Page}
 */
export function authorizedPage() {
  const content = h("div", { class: "stack" });

  /** @param {string} query */
  async function show(query) {
    const answer = Object.fromEntries(new URLSearchParams(query));
    const [source = ""] = (answer.state ?? "").split(".");
    // The code must not stay in the browser's history.
    history.replaceState(null, "", addressOf("authorized"));
    if (!source) return fill(content, failure("The answer does not say what it is for."), back());
    fill(content, waiting("Connecting…"));
    const finishing = request(`${pathOf(source)}/authorize`, { body: answer });
    const again = h("a", { href: addressOf("connections", source) }, "Start again");
    fill(content, await finishing.then(outcome, (error) => [failure(error), again]));
  }

  return { element: sheet(content), show };
}

/** @param {string} source */
function oauthForm(source) {
  return form([], `Continue to ${source}`, async () => {
    location.assign((await request(`${pathOf(source)}/authorize`)).url);
  });
}

/**
 * @param {Connection} connection
 * @param {(outcome: Child) => void} done
 */
function secretForm({ source, type }, done) {
  const secret = h("input", { type: "password", required: true, autocomplete: "off" });
  const label = type === "basic" ? "User and password, as user:password" : "Token or key";
  async function connect() {
    const connection = await request(pathOf(source), {
      method: "PUT",
      body: { secret: secret.value },
    });
    if (connection.status === "refused") throw new Error(`${source} refused it.`);
    done(outcome(connection));
  }
  return form(
    labelled(label, secret, "It is stored encrypted, and never shown again."),
    "Connect",
    connect,
  );
}

/** @param {Connection} connection */
function outcome({ source, status }) {
  if (status !== "connected") return [failure(`${source} refused the access.`), back()];
  return [
    h("p", { role: "status" }, `${source} is connected. You can repeat your request now.`),
    back(),
  ];
}

function back() {
  return h("a", { href: addressOf("account") }, "See your connections");
}

/** @param {Child} content */
function sheet(content) {
  return h("div", { class: "sheet" }, h("h1", {}, "Connect an account"), content);
}

/** @param {string} source */
function pathOf(source) {
  return `${ROUTE}/${encodeURIComponent(source)}`;
}
