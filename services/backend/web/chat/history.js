/** @import { ConversationSummary, Listing } from "../types.js" */
/** @import { Conversation } from "./conversation.js" */
import { addressOf } from "../lib/address.js";
import { ApiError, request, withQuery } from "../lib/api.js";
import { h, markCurrent } from "../lib/dom.js";
import { ago } from "../lib/format.js";
import { iconButton } from "../ui/controls.js";
import { confirmed } from "../ui/dialog.js";
import { load, toast } from "../ui/feedback.js";
import { paged } from "../ui/list.js";

/**
 * The list of past conversations.
 * @param {Set<Conversation>} alive Those that this tab holds, which it knows more of.
 * @param {(id: string) => unknown} onDeleted
 */
export function createHistory(alive, onDeleted) {
  const element = h("nav", { class: "history", "aria-label": "Past conversations" });
  let current = "";

  /** @param {string} id */
  function mark(id) {
    current = id;
    markCurrent(element, addressOf("chat", id));
  }

  async function refresh() {
    await load(element, async () => {
      const list = h("ul", { class: "rows" });
      const more = await paged(list, async (cursor) => {
        /** @type {Listing & { conversations: ConversationSummary[] }} */
        const { conversations, next_cursor: next } = await request(
          withQuery("/api/conversations", { cursor }),
        );
        const rows = conversations.map((it) =>
          row(it.conversation_id, it.title, ago(it.updated_at)),
        );
        // The backend lists a conversation only once its first turn is saved.
        const unlisted = [...alive].filter(
          (it) =>
            it.id && stateOf(it) && !conversations.some((kept) => kept.conversation_id === it.id),
        );
        return {
          rows: cursor ? rows : [unlisted.map((it) => row(it.id, it.title, "")), rows],
          next,
        };
      });
      return list.firstChild
        ? [list, more]
        : h("p", { class: "hint" }, "Your conversations will be kept here.");
    });
    mark(current);
  }

  /**
   * @param {string} id
   * @param {string} title
   * @param {string} age
   */
  function row(id, title, age) {
    async function remove() {
      const consequence = `“${title}” will be gone for good.`;
      if (!(await confirmed("Delete this conversation?", consequence, "Delete"))) return;
      await request(`/api/conversations/${encodeURIComponent(id)}`, { method: "DELETE" }).catch(
        (error) => {
          if (!(error instanceof ApiError && error.status === 404)) throw error;
        },
      );
      onDeleted(id);
    }
    const held = [...alive].find((it) => it.id === id);
    const state = held && stateOf(held);
    return h(
      "li",
      {},
      h(
        "a",
        { href: addressOf("chat", id), title },
        h("span", { class: "clip" }, title),
        h("span", { class: state ? "hint state" : "hint" }, state || age),
      ),
      !held?.isBusy && iconButton("trash", `Delete “${title}”`, () => remove().catch(toast)),
    );
  }

  return { element, refresh, mark };
}

/** @param {Conversation} conversation */
function stateOf({ isBusy, lastTurn }) {
  if (isBusy) return "Answering…";
  if (lastTurn?.hasFailed) return "Not answered";
  return lastTurn?.waitsForApproval ? "Needs approval" : "";
}
