// Which stored documents an uploaded file may be a new version of.

/** @import { DocumentSummary, Listing } from "../types.js" */
import { withQuery } from "../lib/api.js";
import { callRoute } from "../lib/calls.js";
import { DEFAULT } from "./choices.js";
import { pathOf } from "./origin.js";

const LARGEST_PAGE = 1000;

/**
 * A file's id where nobody has chosen another.
 * @param {string} collection
 * @param {string} path
 */
export function idWithin(collection, path) {
  return collection === DEFAULT ? path : `${collection}/${path}`;
}

/**
 * Reads what a collection holds now, so the files of one folder are never each other's namesakes.
 * @param {string} collection
 * @returns {Promise<(path: string) => DocumentSummary[]>}
 */
export async function namesakesIn(collection) {
  /** @type {Map<string, DocumentSummary[]>} */
  const byName = new Map();
  /** @type {string | undefined} */
  let cursor;
  do {
    const query = { collections: collection, limit: LARGEST_PAGE, cursor };
    /** @type {Listing & { documents: DocumentSummary[] }} */
    const page = await callRoute(withQuery("/api/documents", query));
    for (const document of page.documents) {
      const name = nameIn(document.document_id);
      byName.set(name, [...(byName.get(name) ?? []), document]);
    }
    cursor = page.next_cursor ?? undefined;
  } while (cursor);

  return (path) => {
    const named = byName.get(nameIn(path)) ?? [];
    const same = named.filter(({ document_id: id }) => id === idWithin(collection, path));
    // The same file has a longer or a shorter path when it comes with more or less of its folders.
    const alike = named.filter((it) => endsIn(pathOf(it), path) || endsIn(path, pathOf(it)));
    return same.length > 0 ? same : alike;
  };
}

/**
 * `notes (2).md`
 * @param {string} id
 * @param {number} number
 */
export function numbered(id, number) {
  return id.replace(/(\.[^./]+)?$/, (extension) => ` (${number})${extension}`);
}

/** @param {string} path */
function nameIn(path) {
  return (path.split("/").at(-1) ?? path).normalize();
}

/**
 * @param {string} longer
 * @param {string} shorter
 */
function endsIn(longer, shorter) {
  return `/${longer}`.normalize().endsWith(`/${shorter}`.normalize());
}
