/** @import { Collection } from "../../types.js" */
import { change } from "../../lib/api.js";
import { isSameJson } from "../../lib/json.js";
import { openEditor } from "../../ui/editor.js";
import { readAll, text } from "../../ui/inputs.js";
import { membersInput, suggestions } from "./members.js";
import { sourceInput } from "./source.js";

const NAMING = "Up to 64 lower-case letters, digits, hyphens and underscores.";
const READERS = "They may search and read it. Admins and writers always may.";
const WRITERS = "They may also add and delete documents, and start a sync.";

/**
 * Opens the form that adds a collection, or changes one.
 * @param {Collection | undefined} stored
 * @param {(collection: Collection) => void} onSaved
 */
export function editCollection(stored, onSaved) {
  const description = text("description", "Description", stored?.description);
  const readers = membersInput("reader", READERS, stored?.readers ?? []);
  readers.element.append(...suggestions());
  const inputs = [
    { ...description, read: () => description.read() ?? "" },
    readers,
    membersInput("writer", WRITERS, stored?.writers ?? []),
    sourceInput(stored?.source),
  ];
  if (!stored) {
    const rules = { required: true, pattern: "[a-z0-9_\\-]{1,64}", hint: NAMING };
    return openEditor(
      "New collection",
      "Add",
      [text("name", "Name", "", rules), ...inputs],
      async (body) => onSaved(await change("POST", "/api/collections", body)),
    );
  }
  const untouched = readAll(inputs);
  openEditor(`Edit ${stored.name}`, "Save", inputs, async (values) => {
    // What was not touched is not sent, as someone else may have changed it meanwhile.
    const before = await untouched;
    const changes = Object.entries(values).filter(
      ([key, value]) => !isSameJson(value, before[key]),
    );
    const path = `/api/collections/${encodeURIComponent(stored.name)}`;
    onSaved(await change("PATCH", path, Object.fromEntries(changes)));
  });
}
