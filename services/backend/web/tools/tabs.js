/**
 * The frame puts the tabs over a page, so its content is all that is left to give.
 * @param {string} _page
 * @param {HTMLElement} content
 */
export function underTabs(_page, content) {
  return content;
}
