// An argument that is a file, in the form that an imported API takes.

/** @import { Schema } from "../types.js" */
/** @import { Field, Property } from "./fields.js" */
import { h } from "../lib/dom.js";
import { labelled } from "../ui/controls.js";
import { alternativesOf, descriptionOf, fieldTitle } from "./schema.js";

/** A request carries it whole, so a larger one would only stall the tab. */
const LARGEST_MIB = 32;

/**
 * @param {Schema} schema
 * @returns {"file" | "files" | undefined}
 */
export function filesTaken(schema) {
  const forms = alternativesOf(schema);
  if (!forms.some(({ properties }) => properties?.base64 && properties.filename)) return;
  return forms.some(({ type }) => type === "array") ? "files" : "file";
}

/**
 * @param {Property} property
 * @param {"file" | "files"} kind
 * @param {unknown} given What the JSON had, which stays until a file is chosen.
 * @returns {Field}
 */
export function fileField({ name, schema, isRequired }, kind, given) {
  const required = isRequired && given === undefined;
  const picker = h("input", { type: "file", multiple: kind === "files", required });
  const kept = given !== undefined && "The file in the JSON is sent, unless you choose another.";
  const hint = [descriptionOf(schema), kept].filter(Boolean).join(" ");
  return {
    element: labelled(fieldTitle(name, kind, isRequired), picker, hint),
    async read() {
      const files = await Promise.all([...(picker.files ?? [])].map(encode));
      if (files.length === 0) return given;
      return kind === "files" ? files : files[0];
    },
  };
}

/** @param {File} file */
async function encode(file) {
  if (file.size > LARGEST_MIB * 2 ** 20) {
    throw new Error(
      `${file.name} is over ${LARGEST_MIB} MiB, which is too large to send from here.`,
    );
  }
  const reader = new FileReader();
  await new Promise((ended) => {
    reader.onloadend = ended;
    reader.readAsDataURL(file);
  });
  if (reader.error) throw new Error(`${file.name} cannot be read. Choose it again.`);
  const base64 = String(reader.result).split(",")[1] ?? "";
  return { base64, filename: file.name, content_type: file.type || undefined };
}
