/** Two clicks within this time are one gesture. */
export const DOUBLE_CLICK_MS = 500;

/**
 * For a button whose meaning changes once it is pressed: a double-click does only the first thing.
 * @param {() => unknown} action
 */
export function oncePerGesture(action) {
  return (/** @type {MouseEvent} */ { detail, currentTarget }) => {
    const control = /** @type {HTMLElement} */ (currentTarget);
    if (detail > 1 || control.ariaDisabled) return;
    control.ariaDisabled = "true";
    setTimeout(() => (control.ariaDisabled = null), DOUBLE_CLICK_MS);
    action();
  };
}
