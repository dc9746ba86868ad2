// People, and everyone's keys.

/** @import { Page, Session } from "../types.js" */
/** @import { Person } from "./types.js" */
import { clientsSection, invitationFor } from "../account/clients.js";
import { keysSection, SCOPES } from "../account/keys.js";
import { addressOf } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { showSecret } from "../ui/dialog.js";
import { openEditor } from "../ui/editor.js";
import { action, managedSection } from "../ui/entries.js";
import { badge, notice } from "../ui/feedback.js";
import { lines, text, ticks } from "../ui/inputs.js";
import { listOrItem, sheetPage } from "../ui/sheet.js";
import { usageSection } from "../usage/page.js";
import { groupsSection } from "./groups.js";

/**
 * Its item is a person's id.
 * @param {Session} session
 * @returns {Page}
 */
export function peoplePage(session) {
  const onChange = () => list.show("");
  const people = managedSection({
    title: "Everyone",
    plural: "people",
    adding: "Add a person",
    none: "Nobody yet. Add a person, and then send them an invitation.",
    idOf: (/** @type {Person} */ { id }) => id,
    nameOf: ({ name }) => name,
    describe: ({ id, name, email, groups, scopes }) => ({
      name: h("a", { href: addressOf("people", id) }, name),
      badges: [
        id === session.me.person && badge("You"),
        scopes.includes("admin") && badge("Admin", "warn"),
      ],
      facts: [id, email, scopes.join(", "), groups.length > 0 && `in ${groups.join(", ")}`],
      actions: session.me.auth === "required" && inviter(id),
    }),
    inputs,
    loss: () => "Their keys, clients and connections end, and nobody can open their conversations.",
    stays: ({ id }) => id === session.me.person,
    onChange,
  });
  const lead = "A person's conversations, approvals and usage are theirs, however they sign in.";
  const list = sheetPage("People", lead, [signInNote(session), people, groupsSection(onChange)]);
  return listOrItem(list, (person) =>
    sheetPage(person, h("a", { href: addressOf("people") }, "All people"), [
      clientsSection(person, inviter),
      keysSection(session, person),
      usageSection({ person }),
    ]),
  );
}

/**
 * @param {Session} session
 * @returns {Page}
 */
export function keysPage(session) {
  const lead = "A key lets a script or an app act for a person, or as a caller of its own.";
  return sheetPage("Keys", lead, [signInNote(session), keysSection(session)]);
}

/** @param {Person} [person] */
function inputs(person) {
  const fromIssuer = person?.issuer_groups.join(", ");
  const groups = fromIssuer
    ? `The identity provider gives ${fromIssuer}.`
    : "A group exists by being named.";
  return [
    text("name", "Name", person?.name, { required: true, autocapitalize: "words" }),
    ...(person
      ? []
      : [text("id", "Id (optional)", "", { hint: "By default, made from the name." })]),
    text("email", "Email (optional)", person?.email, {
      inputmode: "email",
      hint: "With single sign-on, whoever first signs in with it is this person.",
    }),
    lines("groups", "Groups", person?.groups, groups),
    ticks("scopes", "Scopes", person?.scopes ?? ["read", "write", "approve"], SCOPES),
  ];
}

/**
 * @param {string} person
 * @param {() => unknown} [done]
 */
function inviter(person, done) {
  return action("Invite", () => {
    const life = text("expires_in", "The link lasts", "7d", {
      required: true,
      hint: "A time such as 12h, up to 30d.",
    });
    openEditor(`Invite ${person}`, "Make the link", [life], async ({ expires_in }) => {
      const advice = `Whoever opens it first is signed in as ${person}. It is not shown again.`;
      showSecret("Send them this link", advice, await invitationFor(person, expires_in));
      done?.();
    });
  });
}

/** @param {Session} session */
function signInNote({ me }) {
  const setting = h("code", {}, "TOOLYARD_AUTH=required");
  return (
    me.auth === "none" &&
    notice(
      "warn",
      "Sign-in is off, so people and keys count for nothing yet. Start Toolyard with ",
      setting,
      ".",
    )
  );
}
