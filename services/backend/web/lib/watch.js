/**
 * Keeps what `element` shows true: calls `look` after each pause while it is in sight, and at once
 * when its tab comes back. It ends when the element has left the page.
 * @param {HTMLElement} element
 * @param {(hasReturned: boolean) => Promise<unknown>} look The next look makes up for one that fails.
 * @param {() => number} pause In milliseconds.
 */
export function watch(element, look, pause) {
  /** @param {boolean} hasReturned */
  async function lookIfSeen(hasReturned) {
    if (!document.hidden && element.checkVisibility()) await look(hasReturned).catch(() => {});
  }
  const onReturn = () => lookIfSeen(true);
  async function tick() {
    if (!element.isConnected) return document.removeEventListener("visibilitychange", onReturn);
    await lookIfSeen(false);
    setTimeout(tick, pause());
  }
  document.addEventListener("visibilitychange", onReturn);
  setTimeout(tick, pause());
}
