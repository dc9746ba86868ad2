// API keys: one person's, or for an admin everyone's.

/** @import { Key, Session } from "../types.js" */
/** @import { Choices } from "../ui/inputs.js" */
/** @import { Section } from "../ui/sheet.js" */
import { everyone } from "../admin/groups.js";
import { atGateway, change } from "../lib/api.js";
import { day } from "../lib/format.js";
import { isAdmin } from "../session.js";
import { confirmed, showSecret } from "../ui/dialog.js";
import { openEditor } from "../ui/editor.js";
import { action, adder, listSection, remover } from "../ui/entries.js";
import { badge } from "../ui/feedback.js";
import { choice, lines, text, ticks } from "../ui/inputs.js";

/** @type {Choices} */
export const SCOPES = [
  ["read", "Read: search, chat, and tools that only read"],
  ["write", "Write: also other tools, and uploads"],
  ["approve", "Approve: also decide one's own held calls"],
  ["admin", "Admin: everything"],
];

/**
 * @param {Session} session
 * @param {string} [person] Without one, everyone's.
 * @returns {Section}
 */
export function keysSection(session, person) {
  /** @type {Section} */
  const section = listSection({
    title: person ? "Keys" : "All keys",
    plural: "keys",
    query: { person },
    none: "No keys yet. A script or a chat app needs one.",
    describe,
    action: adder("Create a key", create),
  });

  async function create() {
    const scopes = SCOPES.filter(
      ([scope]) => isAdmin(session) || session.me.scopes.includes(scope),
    );
    const owners = person ? [] : [await ownerInput([["", "Nobody, as for a service"]])];
    const inputs = [
      text("name", "Name", "", { required: true, hint: "Who or what it is for." }),
      ...owners,
      ticks("scopes", "Scopes", ["read"], scopes),
      text("expires_in", "Lasts", "90d", { hint: "A time such as 12h or 30d." }),
      lines("tools", "Only these tools (optional)", [], "shop__* stands for all that start so."),
      lines("agents", "Only these agents (optional)", [], "Their ids."),
    ];
    openEditor("Create a key", "Create", inputs, async (body) =>
      reveal(await change("POST", atGateway("keys"), { person: person ?? null, ...body })),
    );
  }

  /** @param {Key} key */
  async function rotate({ id, name }) {
    if (!(await confirmed(`Rotate ${name}?`, "Its old secret stops working.", "Rotate"))) return;
    reveal(await change("POST", atGateway("keys", id, "rotate")));
  }

  /** @param {Key} key */
  async function attach({ id, name }) {
    const hint = "They get its conversations, approvals and usage. This cannot be undone.";
    const owner = await ownerInput([["", "Choose a person"]], hint);
    openEditor(`Give ${name} to a person`, "Give", [owner], async (body) => {
      if (!body.person) throw new Error("Choose a person.");
      await change("PATCH", atGateway("keys", id), body);
      section.show();
    });
  }

  /** @param {{ key: string }} created */
  function reveal({ key }) {
    showSecret("The new key", "Copy it now. It is not shown again.", key);
    section.show();
  }

  /** @param {Key} key */
  function describe(key) {
    const { id, name, scopes, status, expires_at } = key;
    const limits = [...key.tools, ...key.agents.map((agent) => `the agent ${agent}`)].join(", ");
    const facts = [
      id,
      !person && key.person && `for ${key.person}`,
      scopes.join(", "),
      limits && `only ${limits}`,
    ];
    if (status === "revoked") return { name, facts, badges: badge("Revoked") };
    return {
      name,
      badges: status === "expired" && badge("Expired", "warn"),
      facts: [...facts, `until ${day(expires_at)}`],
      actions: [
        !key.person && action("Give to a person", () => attach(key)),
        action("Rotate", () => rotate(key)),
        remover(name, "It stops working at once.", atGateway("keys", id), section.show, "Revoke"),
      ],
    };
  }

  return section;
}

/**
 * @param {Choices} first
 * @param {string} [hint]
 */
async function ownerInput(first, hint) {
  /** @type {Choices} */
  const choices = (await everyone()).map(({ id, name }) => [id, `${name} (${id})`]);
  return choice("person", "Acts for", "", [...first, ...choices], hint);
}
