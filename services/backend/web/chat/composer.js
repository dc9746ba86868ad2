import { request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { recall, remember } from "../lib/storage.js";
import { oncePerGesture } from "../ui/deliberate.js";
import { icon } from "../ui/icons.js";

/** @typedef {{ id: string, name: string, description: string }} Agent */

const hasKeyboard = matchMedia("(hover: hover)");

/**
 * The message box, with the agent picker and a button that sends or stops. What is typed and
 * picked belongs to one conversation, and outlasts a reload.
 * @param {(message: string) => void} ask
 * @param {() => void} stop
 */
export function createComposer(ask, stop) {
  let [isBusy, owner, agent] = [false, "", ""];
  /** @type {Agent[] | undefined} */
  let agents;
  const box = h("textarea", {
    rows: 1,
    "aria-label": "Message",
    placeholder: "Ask about your documents, or say what to do",
    onkeydown,
    oninput: () => write(box.value),
  });
  const picker = h("select", {
    "aria-label": "Agent",
    title: "Limit the turn to an agent's tools",
    hidden: true,
    onchange: () => remember(`agent.${owner}`, (agent = picker.value)),
  });
  const onclick = oncePerGesture(() => (isBusy ? stop() : send()));
  const action = h("button", { type: "button", class: "send", onclick });
  const keys = h("span", { class: "hint keys" }, "Enter sends · Shift+Enter adds a line");
  const element = h(
    "div",
    { class: "composer" },
    box,
    h("div", { class: "row" }, picker, keys, action),
  );

  /** @param {string} text */
  function write(text) {
    if (box.value !== text) box.value = text;
    remember(`draft.${owner}`, text || null);
  }

  function send() {
    const message = box.value.trim();
    if (!message || isBusy) return;
    write("");
    ask(message);
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.key === "Escape") stop();
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    send();
  }

  /** @param {boolean} busy */
  function setBusy(busy) {
    isBusy = busy;
    action.title = action.ariaLabel = busy ? "Stop" : "Send";
    fill(action, icon(busy ? "stop" : "send"));
  }

  /** An agent that is not listed stays chosen, as "All tools" would allow more than was asked. */
  function showAgents() {
    const all = agents ?? [];
    const isAgent = (/** @type {Agent} */ { id, name }) => agent === id || agent === name;
    const options = all.map((it) =>
      h("option", { value: it.id, title: it.description, selected: isAgent(it) }, it.name),
    );
    const label = agents ? "A removed agent" : "The chosen agent";
    const unlisted =
      agent && !all.some(isAgent) && h("option", { value: agent, selected: true }, label);
    fill(picker, h("option", { value: "" }, "All tools"), options, unlisted);
    picker.hidden = picker.length === 1;
  }

  setBusy(false);
  return {
    element,
    setBusy,
    async refreshAgents() {
      agents = await listAgents().catch(() => agents);
      showAgents();
    },
    /**
     * Shows what was typed and picked for a conversation.
     * @param {string} id Empty for a new one.
     * @param {string} [lastAgent] That of its last turn.
     */
    turnTo(id, lastAgent) {
      owner = id;
      write(recall(`draft.${id}`) ?? "");
      agent = recall(`agent.${id}`) ?? lastAgent ?? "";
      showAgents();
    },
    /**
     * Takes what is typed and picked along to a conversation's new id.
     * @param {string} id
     */
    moveTo(id) {
      if (id === owner) return;
      remember(`draft.${owner}`, null);
      owner = id;
      write(box.value);
      remember(`agent.${id}`, agent);
    },
    /** @param {string} message One that was not taken. It is put before what has been typed since. */
    giveBack: (message) => write([message, box.value].filter(Boolean).join("\n")),
    agent: () => agent || undefined,
    // On a phone, the focus would raise a keyboard over the page.
    focus: () => hasKeyboard.matches && box.focus(),
  };
}

async function listAgents() {
  /** @type {Agent[]} */
  const agents = [];
  /** @type {string | undefined} */
  let cursor;
  do {
    /** @type {{ agents: Agent[], next_cursor: string | null }} */
    const page = await request("/mcp/call/list_agents", { body: { cursor } });
    agents.push(...page.agents);
    cursor = page.next_cursor ?? undefined;
  } while (cursor);
  return agents;
}
