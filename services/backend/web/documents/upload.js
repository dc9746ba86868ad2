/** @import { Child, DocumentSummary, UploadStatus } from "../types.js" */
/** @import { Upload } from "./dropped.js" */
import { addressOf } from "../lib/address.js";
import { stream } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { messageOf } from "../lib/format.js";
import { button } from "../ui/controls.js";
import { badge } from "../ui/feedback.js";
import { idWithin, numbered } from "./namesakes.js";
import { pathLine, pathOf } from "./origin.js";

const STORED = { created: "Added", replaced: "Replaced", unchanged: "Unchanged" };
/** How many numbered names are tried for a file that is kept beside its namesakes. */
const MOST_COPIES = 20;

/** @typedef {"waiting" | "stored" | "failed" | "asking" | "held" | "skipped" | "superseded"} UploadState */

/** One file on its way into a collection. It replaces nothing unless the user says so. */
export class FileUpload {
  element = h("li", { tabindex: -1 });
  /** @type {UploadState} */
  state = "waiting";
  /** Its id, once it is stored. */
  id;
  /** @type {{ document_id: string, title?: string }[]} What it could replace. */
  rivals = [];

  /**
   * @param {Upload} upload
   * @param {string} collection
   * @param {(upload: FileUpload, step: () => Promise<void> | void) => void} enqueue
   */
  constructor({ path, file }, collection, enqueue) {
    this.path = path;
    this.file = file;
    this.collection = collection;
    this.enqueue = enqueue;
    this.id = idWithin(collection, path);
  }

  /** @param {DocumentSummary[]} namesakes */
  begin(namesakes) {
    this.#next(async () => {
      const own = namesakes.find(({ document_id: id }) => id === this.id);
      if (namesakes.length > 0 && !own) return this.#ask(namesakes);
      let outcome = await this.#send(this.id, false);
      if (outcome.exists) return this.#ask([own ?? { document_id: this.id }]);
      // The same file may be read better now, as when OCR has been installed.
      const isWorthReading = own && (own.warnings || !own.updated_at);
      if (outcome.status === "unchanged" && isWorthReading) {
        outcome = await this.#send(this.id, true);
      }
      this.#end(outcome);
    });
  }

  /** @param {string} id */
  replace(id) {
    this.#next(async () => this.#end(await this.#send(id, true)));
  }

  skip() {
    this.#show("skipped", badge("Skipped"));
  }

  supersede() {
    this.#show("superseded", badge("Superseded"));
  }

  #keepBoth() {
    this.#next(async () => {
      const own = this.id;
      let outcome = await this.#send(own, false);
      for (let copy = 2; outcome.exists && copy <= MOST_COPIES; copy += 1) {
        outcome = await this.#send(numbered(own, copy), false);
      }
      this.#end(outcome);
    });
  }

  /** @param {() => Promise<void> | void} step */
  #next(step) {
    this.#show("waiting", h("span", { class: "hint" }, "Waiting"));
    this.enqueue(this, step);
  }

  /** @param {{ document_id: string, title?: string }[]} rivals */
  #ask(rivals) {
    this.rivals = rivals;
    const [only] = rivals.length === 1 ? rivals : [];
    const titled = only?.title ? `“${only.title}” is stored` : "Another file is stored";
    const question = only
      ? `${titled} as ${this.#pathOf(only.document_id)}.`
      : `${rivals.length} stored files have this name.`;
    const choices = [
      rivals.map(({ document_id: id }) =>
        button(only ? "Replace" : `Replace ${this.#pathOf(id)}`, () => this.replace(id)),
      ),
      button(only ? "Keep both" : "Keep all", () => this.#keepBoth()),
      button("Skip", () => this.#next(() => this.skip())),
    ];
    this.#show(
      "asking",
      badge("Same name", "warn"),
      [question],
      h("div", { class: "row" }, choices),
    );
  }

  /**
   * @param {string} id
   * @param {boolean} replace
   * @returns {Promise<UploadStatus>}
   */
  async #send(id, replace) {
    const bar = h("progress", { "aria-label": `Progress of ${this.path}` });
    this.#show("waiting", bar);
    this.id = id;
    const body = new FormData();
    body.append("collection", this.collection);
    body.append("document_id", id);
    body.append("replace", String(replace));
    body.append("file", this.file);
    /** @param {{ chunks_done: number, chunks_total: number }} progress */
    const progress = ({ chunks_done, chunks_total }) =>
      (bar.value = chunks_done / (chunks_total || 1));
    return stream("/api/documents", { body }, { progress }).then(
      (report) => report.documents[0],
      (error) => ({ status: "failed", error: messageOf(error) }),
    );
  }

  /** @param {UploadStatus} outcome */
  #end({ status, error, pending_approval: held, warnings = [] }) {
    if (held) {
      const link = h("a", { href: addressOf("approvals", held.id) }, "See the approval");
      return this.#show("held", badge("Needs approval", "warn"), [["A policy holds it. ", link]]);
    }
    if (status === "failed") return this.#show("failed", badge("Failed", "bad"), [error]);
    const path = this.#pathOf(this.id);
    const remarks = [...(path === this.path ? [] : [`Stored as ${path}.`]), ...warnings];
    this.#show("stored", badge(STORED[status], warnings.length ? "warn" : "good"), remarks);
  }

  /** @param {string} id */
  #pathOf(id) {
    return pathOf({ document_id: id, collection: this.collection });
  }

  /**
   * @param {UploadState} state
   * @param {Child} sign
   * @param {Child[]} remarks
   * @param {Child} [choices]
   */
  #show(state, sign, remarks = [], choices) {
    this.state = state;
    if (this.element.contains(document.activeElement)) this.element.focus();
    fill(
      this.element,
      pathLine(this.path, ""),
      sign,
      remarks.map((remark) => h("p", { class: "hint" }, remark)),
      choices,
    );
  }
}
