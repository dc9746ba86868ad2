// What the chat page tells a newcomer.

/** @import { Session } from "../types.js" */
import { h } from "../lib/dom.js";
import { codeBlock } from "../ui/code.js";
import { openDialog } from "../ui/dialog.js";
import { firstSteps } from "../ui/first-steps.js";

const EXAMPLES = [
  "What documents are available?",
  "Add 1 to 4 and multiply the result by 2",
  "What time is it in Tokyo?",
];
const MODELS = /** @type {const} */ ([
  ["Gemini", "GOOGLE_API_KEY=… toolyard up"],
  ["DeepSeek", "DEEPSEEK_API_KEY=… toolyard up"],
  ["Anthropic", "LLM_PROVIDER=anthropic LLM_MODEL=… LLM_API_KEY=… toolyard up"],
  ["OpenAI", "LLM_PROVIDER=openai LLM_MODEL=… LLM_API_KEY=… toolyard up"],
  ["Ollama, on your own machine", "LLM_PROVIDER=ollama LLM_MODEL=… toolyard up"],
]);

/** @param {(message: string) => void} ask */
export function welcome(ask) {
  const examples = EXAMPLES.map((text) =>
    h("button", { class: "button example", onclick: () => ask(text) }, text),
  );
  return h(
    "div",
    { class: "welcome" },
    h("h2", {}, "What would you like to know?"),
    h("p", { class: "muted" }, "Toolyard answers from your documents, and calls your tools."),
    h("div", { class: "row" }, examples),
    firstSteps(),
  );
}

/** @param {Session} session */
export function modelNote({ about }) {
  const help = h("button", { class: "text-button", onclick: explainModels }, "Add a model");
  return h(
    "p",
    { class: "hint model-note" },
    about.builtin_planner
      ? [
          "The built-in planner is answering: it runs tools and quotes documents, but is not a language model. ",
          help,
        ]
      : `${about.model} is answering. Check what matters against its sources.`,
  );
}

function explainModels() {
  openDialog("Add a language model", [
    h(
      "p",
      {},
      "A model summarises, plans several steps and reads any language. Start Toolyard again in one of these ways, or put the same settings in its ",
      h("code", {}, ".env"),
      " file.",
    ),
    MODELS.map(([name, command]) =>
      h("div", { class: "stack tight" }, h("h4", {}, name), codeBlock(command)),
    ),
  ]);
}
