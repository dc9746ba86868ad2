/** @import { Collection } from "../../types.js" */
import { request } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { messageOf } from "../../lib/format.js";
import { button, form, labelled } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialog.js";
import { memberFields, suggestions } from "./members.js";
import { sourceFields } from "./source.js";

const NAMING = "Up to 64 lower-case letters, digits, hyphens and underscores.";
const OWN_FIELDS = [
  { name: "name", label: "Name" },
  { name: "description", label: "Description" },
  { name: "readers", label: "Readers" },
  { name: "writers", label: "Writers" },
];

/**
 * Opens the form that adds a collection, or changes one.
 * @param {Collection | undefined} stored
 * @param {(collection: Collection) => void} onSaved
 */
export function editCollection(stored, onSaved) {
  const name = h("input", {
    required: true,
    pattern: "[a-z0-9_\\-]{1,64}",
    title: NAMING,
    autofocus: true,
  });
  const description = h("input", { value: stored?.description, autofocus: Boolean(stored) });
  const readers = memberFields(
    "reader",
    "They may search and read it. Admins and writers always may.",
    stored?.readers ?? [],
  );
  const writers = memberFields(
    "writer",
    "They may also add and delete documents, and start a sync.",
    stored?.writers ?? [],
  );
  const source = sourceFields(stored?.source);
  const read = () => ({
    description: description.value.trim(),
    readers: readers.read(),
    writers: writers.read(),
    source: source.read(),
  });
  /** @type {Record<string, unknown>} */
  const before = read();

  function send() {
    if (!stored) return request("/api/collections", { body: { name: name.value, ...read() } });
    // What was not touched is not sent, as someone else may have changed it meanwhile.
    const changes = Object.entries(read()).filter(
      ([field, value]) => JSON.stringify(value) !== JSON.stringify(before[field]),
    );
    const path = `/api/collections/${encodeURIComponent(stored.name)}`;
    return request(path, { method: "PATCH", body: Object.fromEntries(changes) });
  }

  async function save() {
    const saved = await send().catch((cause) => {
      throw new Error(inFormsWords(messageOf(cause), [...OWN_FIELDS, ...source.labels()]), {
        cause,
      });
    });
    dialog.close();
    onSaved(saved);
  }

  const fields = [
    !stored && labelled("Name", name, NAMING),
    labelled("Description", description),
    readers.element,
    writers.element,
    source.element,
    suggestions(),
  ];
  const cancel = button("Cancel", () => dialog.close());
  const dialog = openDialog(
    stored ? `Edit ${stored.name}` : "New collection",
    form(fields, stored ? "Save" : "Add", save, cancel),
  );
}

/**
 * @param {string} message The API's, which names its fields in backticks.
 * @param {{ name: string, label: string }[]} fields
 */
function inFormsWords(message, fields) {
  return message
    .replace("in `source`, ", "")
    .replace(/`(\w+)(?:\[\d+\]|\.(\w+))?`/g, (whole, name, inner) => {
      const label = fields.find((field) => field.name === name)?.label;
      return label ? `${inner ? `${inner} in ` : ""}“${label}”` : whole;
    });
}
