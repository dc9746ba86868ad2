// How a collection's sync is doing, and starting one.

/** @import { Child, Collection } from "../../types.js" */
/** @import { SyncOutcome, SyncState } from "../types.js" */
import { fill, h } from "../../lib/dom.js";
import { ago, count } from "../../lib/format.js";
import { inFormWords } from "../../lib/wording.js";
import { button } from "../../ui/controls.js";
import { confirmed } from "../../ui/dialog.js";
import { badge, caution, failure, toast } from "../../ui/feedback.js";
import { pathLine } from "../origin.js";
import { LABELS } from "./source.js";

/** @type {[keyof SyncOutcome, string][]} */
const COUNTS = [
  ["created", "added"],
  ["replaced", "replaced"],
  ["unchanged", "unchanged"],
  ["removed", "removed"],
  ["failed", "failed"],
];

/** @param {SyncState} sync */
export function syncBadge({ state, last, problems }) {
  if (state !== "idle") return badge(state === "queued" ? "Queued" : "Syncing");
  if (!last) return badge("Not synced yet");
  if (last.status === "failed") return badge("Sync failed", "bad");
  if (last.status === "held") return badge("Removals held", "warn");
  return problems || last.warning ? badge("Synced in part", "warn") : badge("Synced", "good");
}

/** @param {(confirm: boolean) => Promise<void>} start */
export function createSync(start) {
  const state = h("div", { class: "row", role: "status" });
  const now = button("Sync now", () => now.ariaDisabled || start(false).catch(toast));
  const [progress, outcome] = [
    h("div", { class: "stack tight slot" }),
    h("div", { class: "stack slot" }),
  ];
  const element = h(
    "section",
    { class: "card stack", "aria-label": "Sync" },
    h("div", { class: "heading" }, state, h("div", {}, now)),
    progress,
    outcome,
  );
  let shownOutcome = "";

  /** @param {number} held */
  async function confirmRemovals(held) {
    const consequence = `The source no longer lists ${count(held, "document")}. They will no longer be searched or cited.`;
    if (!(await confirmed("Remove what the source no longer has?", consequence, "Remove"))) return;
    now.focus();
    await start(true);
  }

  /** @param {Collection} collection */
  function show({ sync, writable }) {
    element.hidden = !sync;
    if (!sync) return;
    const isBusy = sync.state !== "idle";
    [now.hidden, now.ariaDisabled] = [!writable, isBusy ? "true" : null];
    const next = !isBusy && sync.next_at && `Next at ${moment(sync.next_at)}`;
    fill(state, syncBadge(sync), next && h("span", { class: "hint" }, next));
    fill(progress, isBusy && progressOf(sync));

    const { last, files } = sync;
    const confirm = writable && !isBusy ? confirmRemovals : undefined;
    // Progress comes each second, and must not fold up what the user is reading.
    const described = JSON.stringify([last, files, Boolean(confirm)]);
    if (described !== shownOutcome) {
      fill(outcome, last && outcomeOf(last, sync, confirm), problemsOf(sync));
    }
    shownOutcome = described;
  }

  return { element, show };
}

/** @param {SyncState} sync */
function progressOf({ state, progress }) {
  const before = state === "queued" ? "Waiting for its turn…" : "Listing the source…";
  const text = progress ? `${progress.done} of ${count(progress.total, "changed file")}` : before;
  const value = progress && progress.done / (progress.total || 1);
  return [
    h("progress", { value, "aria-label": "Progress of the sync" }),
    h("p", { class: "hint" }, text),
  ];
}

/**
 * @param {SyncOutcome} last
 * @param {SyncState} sync
 * @param {(held: number) => Promise<void>} [confirm]
 * @returns {Child}
 */
function outcomeOf(last, { last_success: success }, confirm) {
  const { status, error, warning, held, finished_at: time } = last;
  const counts = COUNTS.filter(([field]) => last[field]).map(
    ([field, word]) => `${last[field]} ${word}`,
  );
  const remove = confirm && button("Remove them", () => confirm(held).catch(toast));
  return [
    h(
      "p",
      {},
      `The last sync ended at ${moment(time)}: ${counts.join(", ") || "nothing was changed"}.`,
    ),
    status === "failed" && failure(inFormWords(error ?? "", LABELS)),
    held > 0 &&
      caution(
        `${count(held, "document")} that the source no longer lists stayed, in case that is a mistake.`,
        remove,
      ),
    warning && caution(warning),
    status !== "succeeded" &&
      success &&
      h("p", { class: "hint" }, `It last succeeded ${ago(success)}.`),
  ];
}

/** @param {SyncState} sync */
function problemsOf({ problems, files = [] }) {
  const rows = files.map(({ path, error, warnings = [] }) =>
    h(
      "li",
      {},
      pathLine(path, ""),
      error ? badge("Failed", "bad") : badge("Warning", "warn"),
      (error ? [error] : warnings).map((remark) => h("p", { class: "hint" }, remark)),
    ),
  );
  const more = problems > files.length ? `, of which these are the first ${files.length}` : "";
  return (
    files.length > 0 &&
    h(
      "div",
      {},
      h("h4", {}, `${count(problems, "file")} with a problem${more}`),
      h("ul", { class: "uploads", tabindex: 0, "aria-label": "Files with a problem" }, rows),
    )
  );
}

/** @param {string} time */
function moment(time) {
  return new Date(time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
}
