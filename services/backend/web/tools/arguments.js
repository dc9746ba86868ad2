/** @import { Schema } from "../types.js" */
import { fill, h } from "../lib/dom.js";
import { isSameJson, readJson, showJson } from "../lib/json.js";
import { button } from "../ui/controls.js";
import { failure } from "../ui/feedback.js";
import { fieldsOf } from "./fields.js";
import { resolve } from "./schema.js";

const UNFIT =
  "The form cannot show all of this, such as a null, an empty text or a field that the tool " +
  "does not name. Run it as JSON, or take that out.";

/**
 * A tool's arguments: as a form made from its schema, or as JSON for what a form cannot say.
 * @param {Schema} root
 */
export function argumentsEditor(root) {
  const schema = resolve(root, root);
  const json = h("textarea", {
    class: "mono",
    rows: 8,
    spellcheck: "false",
    "aria-label": "Arguments as JSON",
  });
  const none = h("p", { class: "muted" }, "This tool names no arguments.");
  const [holder, problem] = [h("div"), h("div", { class: "slot" })];
  const switcher = button("", toggle, "quiet");
  let fields = fieldsOf(schema, root, {});
  let isJson = false;

  function show() {
    fill(holder, isJson ? json : fields.element.firstChild ? fields.element : none);
    switcher.textContent = isJson ? "Back to the form" : "Edit as JSON";
  }

  async function toggle() {
    try {
      const value = await read();
      if (isJson) fields = await fieldsWith(value);
      else json.value = showJson(value);
      isJson = !isJson;
      show();
    } catch (error) {
      fill(problem, failure(error));
    }
  }

  /** @param {unknown} value A form that would send anything else is not shown. */
  async function fieldsWith(value) {
    const filled = fieldsOf(schema, root, value);
    const sent = await Promise.resolve(filled.read()).catch(() => undefined);
    // An empty text is the way back from any JSON.
    if (isSameJson(sent, value) || isSameJson(value, {})) return filled;
    throw new Error(UNFIT);
  }

  async function read() {
    fill(problem);
    return (isJson ? readJson("The text", json.value) : await fields.read()) ?? {};
  }

  show();
  return { element: [holder, problem], switcher, read };
}
