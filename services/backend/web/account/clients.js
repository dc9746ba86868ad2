// The clients and browsers that act for a person, and the links that sign another in.

/** @import { Child, Client, SignInState } from "../types.js" */
/** @import { Section } from "../ui/sheet.js" */
import { atGateway, change, request, withQuery } from "../lib/api.js";
import { showSecret } from "../ui/dialog.js";
import { action, listSection, remover, when } from "../ui/entries.js";
import { badge } from "../ui/feedback.js";

/**
 * @param {string} person
 * @param {(person: string, done: () => unknown) => Child} inviter
 * @returns {Section}
 */
export function clientsSection(person, inviter) {
  /** @type {Section} */
  const section = listSection({
    title: "Clients and browsers",
    plural: "clients",
    query: { person },
    none: "No client or browser is signed in.",
    describe,
    action: inviter(person, () => section.show()),
  });

  /** @param {Client} client */
  function describe({ id, name, scopes, redirect_uri, is_current, created_at }) {
    const path = atGateway("clients", id);
    return {
      name,
      badges: is_current && badge("This one"),
      facts: [redirect_uri, scopes?.join(", "), ["added ", when(created_at)]],
      actions:
        !is_current && remover(name, "Its access ends at once.", path, section.show, "Revoke"),
    };
  }

  return section;
}

/**
 * @param {string} person
 * @param {() => unknown} done
 */
export function inviteDevice(person, done) {
  const title = "Sign in on another device";
  return action(title, async () => {
    const link = await invitationFor(person, "1h");
    showSecret(title, "Open this there. It works once, for an hour.", link);
    done();
  });
}

/**
 * @param {string} person
 * @param {string} expires_in
 */
export async function invitationFor(person, expires_in) {
  /** @type {SignInState} */
  const { address } = await request("/api/sign-in");
  const path = withQuery(atGateway("people", person, "invitations"), { expires_in });
  const { url } = await change("POST", path);
  // Without a public address, the gateway cannot know at which one this page is reached.
  return `${address ?? location.origin}/${new URL(url).hash}`;
}
