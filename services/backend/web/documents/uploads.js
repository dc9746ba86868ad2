// Takes files, sends them one at a time, and shows how they are doing.

/** @import { Upload } from "./dropped.js" */
/** @import { UploadState } from "./upload.js" */
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { toast } from "../ui/feedback.js";
import { icon } from "../ui/icons.js";
import { filesChosen, filesIn } from "./dropped.js";
import { namesakesIn } from "./namesakes.js";
import { FileUpload } from "./upload.js";

const MOST_WAITING = 2000;
/** @type {[UploadState, string][]} */
const UNSTORED = [
  ["asking", "to decide"],
  ["held", "held for approval"],
  ["skipped", "skipped"],
  ["superseded", "replaced by a later one"],
  ["failed", "failed"],
];

/**
 * @param {() => Promise<string>} destination Gives the collection for the files just taken.
 * @param {(ids: string[]) => void} onStored Called when the last waiting file is done.
 */
export function createUploads(destination, onStored) {
  const zone = h(
    "div",
    { class: "dropzone" },
    h(
      "label",
      {},
      chooser({ multiple: true }),
      icon("upload"),
      h("strong", {}, "Drop files, or choose them"),
      h("span", { class: "hint" }, "PDF, Word, Markdown, HTML, tables and text"),
    ),
    h("label", { class: "text-button" }, chooser({ webkitdirectory: true }), "Choose a folder"),
  );
  const summary = h("h4", { role: "status", tabindex: -1 });
  const clear = h("button", { class: "text-button", onclick: reset }, "Clear");
  const replaceAll = h("button", { class: "text-button", onclick: replaceEach });
  const list = h("ul", { class: "uploads", "aria-label": "Uploads", tabindex: 0 });
  const heading = h("div", { class: "heading" }, summary, h("div", {}, replaceAll, clear));
  const report = h("div", { hidden: true }, heading, list);
  /** @type {FileUpload[]} */
  let all = [];
  /** @type {string[]} Those stored since `onStored` was last called. */
  const fresh = [];
  let queue = Promise.resolve();

  /** @param {UploadState} state */
  const thatAre = (state) => all.filter((upload) => upload.state === state);
  const replaceable = () => thatAre("asking").filter(({ rivals }) => rivals.length === 1);

  /** @param {Record<string, boolean>} kind */
  function chooser(kind) {
    const input = h("input", { type: "file", class: "unseen", ...kind });
    input.addEventListener("change", () => {
      const uploads = filesChosen([...(input.files ?? [])]);
      input.value = "";
      take(uploads).catch(toast);
    });
    return input;
  }

  function reset() {
    all = [];
    fill(list);
    report.hidden = true;
    zone.querySelector("input")?.focus();
  }

  function replaceEach() {
    summary.focus();
    for (const upload of replaceable()) upload.replace(upload.rivals[0]?.document_id ?? upload.id);
  }

  /** @param {Iterable<Upload> | AsyncIterable<Upload>} uploads */
  async function take(uploads) {
    const collection = await destination();
    const [namesakesOf, before] = [await namesakesIn(collection), all.length];
    for await (const each of uploads) {
      if (thatAre("waiting").length >= MOST_WAITING) {
        throw new Error(
          `Only ${count(MOST_WAITING, "file")} can wait here. Send the rest with toolyard ingest.`,
        );
      }
      const upload = new FileUpload(each, collection, enqueue);
      all.push(upload);
      list.append(upload.element);
      upload.begin(namesakesOf(each.path));
    }
    if (all.length === before) throw new Error("Nothing was added, as there were no files in it.");
  }

  /**
   * @param {FileUpload} upload
   * @param {() => Promise<void> | void} step
   */
  function enqueue(upload, step) {
    showTally();
    queue = queue.then(step).then(() => {
      if (upload.state === "stored") noteStored(upload);
      // What needs the user gathers at the top, where it is seen among many files.
      if (["failed", "asking", "held"].includes(upload.state)) list.prepend(upload.element);
      showTally();
      if (thatAre("waiting").length === 0 && fresh.length > 0) onStored(fresh.splice(0));
    });
  }

  /** @param {FileUpload} upload */
  function noteStored(upload) {
    fresh.push(upload.id);
    for (const earlier of thatAre("stored")) {
      if (earlier !== upload && earlier.id === upload.id) earlier.supersede();
    }
  }

  function showTally() {
    const rest = UNSTORED.filter(([state]) => thatAre(state).length > 0).map(
      ([state, words]) => `${thatAre(state).length} ${words}`,
    );
    const stored = `${thatAre("stored").length} of ${count(all.length, "file")} stored`;
    summary.textContent = [stored, ...rest].join(", ");
    replaceAll.textContent = `Replace all ${replaceable().length}`;
    replaceAll.hidden = replaceable().length < 2;
    clear.hidden = isUnfinished();
    report.hidden = false;
  }

  function isUnfinished() {
    return all.some(({ state }) => state === "waiting" || state === "asking");
  }

  /** @param {HTMLElement} area */
  function acceptDrops(area) {
    area.addEventListener("dragover", (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.add("ready");
    });
    area.addEventListener("dragleave", () => zone.classList.remove("ready"));
    area.addEventListener("drop", (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.remove("ready");
      take(filesIn(event.dataTransfer)).catch(toast);
    });
  }

  addEventListener("beforeunload", (event) => isUnfinished() && event.preventDefault());
  return { element: h("div", { class: "stack" }, zone, report), acceptDrops };
}
