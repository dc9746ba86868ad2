// Tools that their servers have added, changed or removed.

/** @import { Page } from "../types.js" */
/** @import { ToolChange } from "./types.js" */
import { atGateway, change } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { spellOut } from "../lib/json.js";
import { codeBlock } from "../ui/code.js";
import { confirmed } from "../ui/dialog.js";
import { action, listSection, when } from "../ui/entries.js";
import { badge, toast } from "../ui/feedback.js";
import { fold } from "../ui/fold.js";
import { sheetPage } from "../ui/sheet.js";

/** @type {Record<string, string>} */
const LINE_LOOKS = { "+": "good", "-": "bad", "@": "muted" };

/** @returns {Page} */
export function changesPage() {
  const changes = listSection({
    title: "Changes",
    plural: "changes",
    path: atGateway("tool-changes"),
    none: "No server has changed a tool since it was registered.",
    describe: (/** @type {ToolChange} */ noticed) => ({
      name: h("span", { class: "mono" }, noticed.tool),
      badges: noticed.withheld && badge("Withheld", "warn"),
      facts: [[`${noticed.source} ${noticed.kind} it `, when(noticed.noticed_at)]],
      more: fold("The difference", () => diffBlock(noticed.diff), noticed.withheld),
      actions: noticed.withheld && action("Accept", () => accept(noticed)),
    }),
  });

  /** @param {ToolChange} noticed The digest makes sure that what is accepted is what was shown. */
  async function accept({ tool, digest }) {
    const effect = "Models and clients then get it as it is now.";
    if (!(await confirmed(`Accept the change of ${tool}?`, effect, "Accept"))) return;
    await change("POST", atGateway("tool-changes", tool, "accept"), { digest }).finally(
      changes.show,
    );
    toast(`Accepted the change of ${tool}`);
  }

  const lead =
    "A model follows what a tool says of itself. A pinned server's changes wait for you here.";
  return sheetPage("Changed tools", lead, [changes]);
}

/** @param {string} diff */
function diffBlock(diff) {
  const lines = spellOut(diff.replace(/^--- .*\n\+\+\+ .*\n/, ""))
    .trimEnd()
    .split("\n");
  return codeBlock(
    diff,
    lines.map((line) =>
      h("span", { class: `diff-line ${LINE_LOOKS[line.charAt(0)] ?? ""}` }, line),
    ),
  );
}
