// A place in a document: `#/documents/guide.md?passage=ANCHOR`, or `?heading=setup`.

import { addressOf } from "../lib/address.js";
import { withQuery } from "../lib/api.js";

/** @typedef {{ passage?: string, heading?: string }} Spot */

/**
 * @param {string} id
 * @param {Spot} spot
 */
export function documentAddress(id, spot = {}) {
  return withQuery(addressOf("documents", id), spot);
}

/**
 * A question mark in an id is encoded, so the first in the address begins the spot.
 * @param {string} item The id, and whatever follows it in the address.
 * @returns {{ id: string, spot: Spot }}
 */
export function currentDocument(item) {
  const query = /\?(.*)/.exec(location.hash)?.[1];
  if (query === undefined) return { id: item, spot: {} };
  const id = item.slice(0, -decoded(query).length - 1);
  return { id, spot: Object.fromEntries(new URLSearchParams(query)) };
}

/** @param {string} text */
export function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** @param {string} id */
export function documentRoute(id) {
  return `/api/documents/${encodeURIComponent(id)}`;
}
