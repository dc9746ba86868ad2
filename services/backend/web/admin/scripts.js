// Scripts that are saved as tools.

/** @import { Page } from "../types.js" */
/** @import { Script } from "./types.js" */
import { addressOf } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { readJson, showJson } from "../lib/json.js";
import { codeBlock } from "../ui/code.js";
import { managedSection } from "../ui/entries.js";
import { badge } from "../ui/feedback.js";
import { fold } from "../ui/fold.js";
import { area, text, tick } from "../ui/inputs.js";
import { sheetPage } from "../ui/sheet.js";

const CODE = { class: "mono grows tall", spellcheck: "false" };

/** @returns {Page} */
export function scriptsPage() {
  const scripts = managedSection({
    title: "Saved scripts",
    plural: "scripts",
    adding: "Add a script",
    none: "No scripts yet. Save one, and a task of several calls becomes one tool.",
    idOf: (/** @type {Script} */ { name }) => name,
    describe: ({ name, description, code, read_only }) => ({
      badges: read_only ? badge("Read-only", "good") : badge("May write", "warn"),
      facts: [description],
      more: fold("Code", () => codeBlock(code)),
      actions: h("a", { class: "button", href: addressOf("tools", `script__${name}`) }, "Try it"),
    }),
    inputs,
    loss: ({ name }) => `The tool script__${name} goes with it.`,
  });
  const lead = "A script is JavaScript that calls tools, with the rights of whoever runs it.";
  return sheetPage("Scripts", lead, [scripts]);
}

/** @param {Script} [script] */
function inputs(script) {
  const stored = script?.input_schema ? showJson(script.input_schema) : "";
  const schema = area("input_schema", "Input schema (optional)", stored, {
    ...CODE,
    hint: "The JSON Schema of its arguments.",
  });
  return [
    text("name", "Name", script?.name, {
      required: true,
      readonly: Boolean(script),
      hint: "Its tool is script__ and then this.",
    }),
    area("description", "Description", script?.description, {
      required: true,
      hint: "A model finds it by this.",
    }),
    area("code", "Code", script?.code, {
      ...CODE,
      required: true,
      placeholder: "return await tools.add_numbers({ a: args.a, b: 1 });",
      hint: "The body of an async function. It has tools, and its arguments as args.",
    }),
    { ...schema, read: () => readJson("The input schema", schema.read()) },
    tick("read_only", "It only reads", script?.read_only, "It can then call no tool that writes."),
  ];
}
