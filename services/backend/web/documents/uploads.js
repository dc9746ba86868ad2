// Takes files, sends them one at a time, and shows how each is doing.

/** @import { UploadStatus } from "../types.js" */
/** @import { Upload } from "./dropped.js" */
import { stream } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, messageOf } from "../lib/format.js";
import { badge, toast } from "../ui/feedback.js";
import { icon } from "../ui/icons.js";
import { DEFAULT } from "./collections.js";
import { filesIn } from "./dropped.js";

const MOST_WAITING = 2000;
const OUTCOMES = {
  created: "Added",
  replaced: "Replaced",
  unchanged: "Unchanged",
  failed: "Failed",
};

/**
 * @param {() => Promise<string>} destination Gives the collection for the files just taken.
 * @param {() => void} onStored Called when the last waiting file is done.
 */
export function createUploads(destination, onStored) {
  const chooser = h("input", {
    type: "file",
    multiple: true,
    class: "unseen",
    onchange: takeChosen,
  });
  const zone = h(
    "label",
    { class: "dropzone" },
    chooser,
    icon("upload"),
    h("strong", {}, "Drop files, or choose them"),
    h("span", { class: "hint" }, "PDF, Word, Markdown, HTML, tables and text"),
  );
  const summary = h("h4", { role: "status" });
  const clear = h("button", { class: "text-button", onclick: reset }, "Clear");
  const list = h("ul", { class: "uploads", "aria-label": "Uploads" });
  const report = h("div", { hidden: true }, h("div", { class: "heading" }, summary, clear), list);
  let tally = { all: 0, done: 0, failed: 0 };
  let queue = Promise.resolve();

  function reset() {
    tally = { all: 0, done: 0, failed: 0 };
    fill(list);
    report.hidden = true;
  }

  function takeChosen() {
    const uploads = [...(chooser.files ?? [])].map((file) => ({ path: file.name, file }));
    chooser.value = "";
    take(uploads).catch(toast);
  }

  /** @param {Iterable<Upload> | AsyncIterable<Upload>} uploads */
  async function take(uploads) {
    const collection = await destination();
    for await (const upload of uploads) {
      if (tally.all - tally.done === MOST_WAITING) {
        throw new Error(
          `Only ${count(MOST_WAITING, "file")} can wait here. Send the rest with toolyard ingest.`,
        );
      }
      const row = h("li", {}, nameOf(upload), h("span", { class: "hint" }, "Waiting"));
      list.append(row);
      tally.all += 1;
      showTally();
      queue = queue.then(async () => {
        const { status } = await send(upload, collection, row);
        // Failures gather at the top, where they are seen among many files.
        if (status === "failed") list.insertBefore(row, list.children[tally.failed++] ?? null);
        tally.done += 1;
        showTally();
        if (tally.done === tally.all) onStored();
      });
    }
  }

  function showTally() {
    const { all, done, failed } = tally;
    summary.textContent = `${done - failed} of ${count(all, "file")} stored${failed ? `, ${failed} failed` : ""}`;
    report.hidden = false;
    clear.hidden = done < all;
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

  addEventListener("beforeunload", (event) => tally.done < tally.all && event.preventDefault());
  return { element: h("div", { class: "stack" }, zone, report), acceptDrops };
}

/**
 * @param {Upload} upload
 * @param {string} collection
 * @param {HTMLElement} row
 */
async function send(upload, collection, row) {
  const bar = h("progress", { "aria-label": `Progress of ${upload.path}` });
  fill(row, nameOf(upload), bar);
  const body = new FormData();
  body.append("collection", collection);
  body.append("document_id", collection === DEFAULT ? upload.path : `${collection}/${upload.path}`);
  body.append("file", upload.file);
  /** @param {{ chunks_done: number, chunks_total: number }} progress */
  const progress = ({ chunks_done, chunks_total }) =>
    (bar.value = chunks_done / (chunks_total || 1));
  /** @type {UploadStatus} */
  const outcome = await stream("/api/documents", { body }, { progress }).then(
    (report) => report.documents[0],
    (error) => ({ status: "failed", error: messageOf(error) }),
  );
  const { status, error, warnings = [] } = outcome;
  const remarks = error ? [error] : warnings;
  fill(
    row,
    nameOf(upload),
    badge(OUTCOMES[status], error ? "bad" : warnings.length ? "warn" : "good"),
    remarks.map((remark) => h("p", { class: "hint" }, remark)),
  );
  return outcome;
}

/** @param {Upload} upload */
function nameOf({ path }) {
  return h("span", { class: "clip", title: path }, path);
}
