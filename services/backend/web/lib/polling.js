const PAUSE_MS = 10_000;

/**
 * Calls `refresh` every few seconds while `element` can be seen, and when the tab comes back.
 * That ends once the element has left the page.
 * @param {HTMLElement} element
 * @param {() => unknown} refresh
 * @param {number} pause In milliseconds.
 */
export function keepFresh(element, refresh, pause = PAUSE_MS) {
  let isRefreshing = false;
  async function tick() {
    if (!element.isConnected) return stop();
    if (isRefreshing || document.hidden || !element.checkVisibility()) return;
    isRefreshing = true;
    try {
      await refresh();
    } finally {
      isRefreshing = false;
    }
  }
  function stop() {
    clearInterval(timer);
    removeEventListener("visibilitychange", tick);
  }
  const timer = setInterval(tick, pause);
  addEventListener("visibilitychange", tick);
}
