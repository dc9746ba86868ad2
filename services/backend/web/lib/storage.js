// What outlasts a reload. Where the browser forbids storage, it lasts until then.

/** @typedef {"sessionStorage" | "localStorage"} Place For this tab, or for this browser. */

const OWNER = "toolyard.owner";

/** @type {Map<string, string | null>} */
const unsaved = new Map();

/** @param {string} name */
export function recall(name) {
  const key = `toolyard.${name}`;
  try {
    return unsaved.get(name) ?? sessionStorage.getItem(key) ?? localStorage.getItem(key);
  } catch {
    return null;
  }
}

/**
 * @param {string} name
 * @param {string | null} value Null forgets it.
 * @param {Place} place
 */
export function remember(name, value, place = "sessionStorage") {
  const key = `toolyard.${name}`;
  try {
    sessionStorage.removeItem(key);
    localStorage.removeItem(key);
    if (value !== null) window[place].setItem(key, value);
  } catch {
    unsaved.set(name, value);
  }
}

/**
 * Whom what is stored there belongs to. Empty while nobody is signed in.
 * @param {Place} place
 */
export function ownerOf(place) {
  try {
    return window[place].getItem(OWNER) ?? "";
  } catch {
    return null;
  }
}

/**
 * Forgets all that is stored there but the theme, unless it belongs to `owner` already.
 * @param {Place} place
 * @param {string} owner
 * @param {string[]} spared Other names to keep.
 */
export function handOver(place, owner, ...spared) {
  if ([owner, null].includes(ownerOf(place))) return;
  const kept = [OWNER, ...["theme", ...spared].map((name) => `toolyard.${name}`)];
  for (const key of Object.keys(window[place])) {
    if (key.startsWith("toolyard.") && !kept.includes(key)) window[place].removeItem(key);
  }
  window[place].setItem(OWNER, owner);
}
