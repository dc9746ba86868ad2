/** @import { Input } from "./inputs.js" */
import { messageOf } from "../lib/format.js";
import { inFormWords } from "../lib/wording.js";
import { button, form } from "./controls.js";
import { openDialog } from "./dialog.js";
import { failure } from "./feedback.js";
import { labelsOf, readAll } from "./inputs.js";

/**
 * A form in a dialog, which stays open with all that was entered until `save` succeeds.
 * @param {string} title
 * @param {string} verb
 * @param {Input[]} inputs
 * @param {(values: Record<string, any>) => Promise<unknown>} save
 */
export function openEditor(title, verb, inputs, save) {
  async function submit() {
    try {
      await save(await readAll(inputs));
      dialog.close();
    } catch (cause) {
      const error = new Error(inFormWords(messageOf(cause), labelsOf(inputs)), { cause });
      if (dialog.open) throw error;
      openDialog(title, failure(error));
    }
  }
  const fields = inputs.map(({ element }) => element);
  const cancel = button("Cancel", () => dialog.close(), "quiet");
  const dialog = openDialog(title, form(fields, verb, submit, cancel));
  // Escape would throw away what was typed. A second press still closes it, as browsers insist.
  let isChanged = false;
  dialog.addEventListener("input", () => (isChanged = true));
  dialog.addEventListener("cancel", (event) => {
    if (!isChanged || !event.cancelable) return;
    event.preventDefault();
    cancel.focus();
  });
  const first = dialog.querySelector("form :is(input, select, textarea):not([readonly])");
  if (first instanceof HTMLElement) first.focus();
}
