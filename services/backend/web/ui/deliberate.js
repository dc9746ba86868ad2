/** Two clicks within this time are one gesture. */
export const DOUBLE_CLICK_MS = 500;

/**
 * For a button whose meaning changes once it is pressed: a double-click does only the first thing.
 * @param {() => unknown} action
 */
export function oncePerGesture(action) {
  let last = -Infinity;
  return (/** @type {MouseEvent} */ { detail, timeStamp }) => {
    if (detail > 1 || timeStamp - last < DOUBLE_CLICK_MS) return;
    last = timeStamp;
    action();
  };
}
