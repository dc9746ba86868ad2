/** @import { Page } from "../types.js" */
/** @import { Policy } from "./types.js" */
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { managedSection } from "../ui/entries.js";
import { badge } from "../ui/feedback.js";
import { choice, lines, text } from "../ui/inputs.js";
import { sheetPage } from "../ui/sheet.js";

const ACTIONS = { approve: "Hold for approval", deny: "Deny", allow: "Allow" };
const TONES = /** @type {const} */ ({ approve: "warn", deny: "bad", allow: "good" });

/** @returns {Page} */
export function policiesPage() {
  const policies = managedSection({
    title: "All policies",
    plural: "policies",
    adding: "Add a policy",
    none: "No policies yet. Calls run, but one from chat that may do harm waits for approval.",
    idOf: (/** @type {Policy} */ { id }) => id,
    nameOf: ({ tools }) => `the policy for ${tools}`,
    describe: ({ tools, action, groups, tool_count }) => ({
      name: h("span", { class: "mono" }, tools),
      badges: badge(ACTIONS[action], TONES[action]),
      facts: [
        tool_count
          ? `Matches ${count(tool_count, "tool")}`
          : h("span", { class: "caution" }, "Matches no tool"),
        `for ${groups.join(", ") || "everyone"}`,
      ],
    }),
    inputs: (policy) => [
      text("tools", "Tools", policy?.tools, {
        required: true,
        hint: "A name or a pattern, such as delete_* or shop__{create,cancel}Order.",
      }),
      choice("action", "What happens to a call", policy?.action, Object.entries(ACTIONS)),
      lines(
        "groups",
        "Only for these groups (optional)",
        policy?.groups,
        "With none, it holds for everyone.",
      ),
    ],
    loss: () => "Its tools are then judged without it.",
  });
  const lead = "A policy allows, holds or denies calls. Where several match, the strictest holds.";
  return sheetPage("Policies", lead, [policies]);
}
