/** Within this many pixels of the end, the view follows a growing answer. */
const NEAR_THE_END = 60;

/**
 * Keeps the end of `content` in view until the user scrolls up. Returns a switch for that.
 * @param {HTMLElement} scroller
 * @param {HTMLElement} content
 */
export function followTheEnd(scroller, content) {
  let [isFollowing, lastTop] = [false, 0];
  scroller.addEventListener("scroll", () => {
    const { scrollTop, scrollHeight, clientHeight } = scroller;
    if (scrollHeight - scrollTop - clientHeight < NEAR_THE_END) isFollowing = true;
    else if (scrollTop < lastTop) isFollowing = false;
    lastTop = scrollTop;
  });
  // What the user unfolds must not scroll away from them.
  content.addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.closest("summary")) isFollowing = false;
  });
  new ResizeObserver(() => isFollowing && scroller.scrollTo(0, scroller.scrollHeight)).observe(
    content,
  );
  return (/** @type {boolean} */ follows) => (isFollowing = follows);
}
