// Skills, which bundle tools with a prompt, and agents, which have skills.

/** @import { Page } from "../types.js" */
/** @import { Agent, Skill } from "./types.js" */
import { atGateway, requestAll } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { managedSection } from "../ui/entries.js";
import { area, lines, text, ticks } from "../ui/inputs.js";
import { sheetPage } from "../ui/sheet.js";

/** @returns {Page} */
export function skillsPage() {
  const skills = managedSection({
    title: "Skills",
    plural: "skills",
    adding: "Add a skill",
    none: "No skills yet. A skill is a few tools, and a prompt on how to use them.",
    idOf: (/** @type {Skill} */ { name }) => name,
    describe: ({ description, tools, missing_tools }) => ({
      facts: [description],
      more: [
        h("p", { class: "hint mono" }, tools.join(", ") || "no tools"),
        missing(missing_tools),
      ],
    }),
    inputs: (skill) => [
      text("name", "Name", skill?.name, { required: true, readonly: Boolean(skill) }),
      area("description", "Description", skill?.description),
      lines("tools", "Tools", skill?.tools, "shop__* stands for all that start so."),
      area("prompt", "Prompt", skill?.prompt, {
        class: "grows tall",
        hint: "How a model should use the tools.",
      }),
    ],
    loss: () => "Agents that have it lose its tools and its prompt.",
    onChange: () => page.show(""),
  });
  const agents = managedSection({
    title: "Agents",
    plural: "agents",
    adding: "Add an agent",
    none: "No agents yet. A chat or a client that picks one has only the tools of its skills.",
    idOf: (/** @type {Agent} */ { id }) => id,
    nameOf: ({ name }) => name,
    describe: ({ id, description, skills, missing_skills }) => ({
      facts: [id, description, skills.length ? `skills: ${skills.join(", ")}` : "every tool"],
      more: missing(missing_skills),
    }),
    inputs: agentInputs,
    loss: () => "Clients and keys that are bound to it stop working.",
  });
  const page = sheetPage("Skills and agents", "They narrow a model to the tools of one job.", [
    skills,
    agents,
  ]);
  return page;
}

/** @param {Agent} [agent] */
async function agentInputs(agent) {
  /** @type {Skill[]} */
  const skills = await requestAll(atGateway("skills"), "skills");
  // Were a skill that is gone left out, saving might give the agent every tool.
  const names = [...new Set([...skills.map(({ name }) => name), ...(agent?.skills ?? [])])];
  return [
    text("name", "Name", agent?.name, { required: true }),
    ...(agent
      ? []
      : [text("id", "Id (optional)", "", { hint: "By default, made from the name." })]),
    area("description", "Description", agent?.description),
    ticks(
      "skills",
      "Skills",
      agent?.skills ?? [],
      names.map((name) => [name, name]),
      "With none, it has every tool.",
    ),
  ];
}

/** @param {string[]} names */
function missing(names) {
  return names.length > 0 && h("p", { class: "caution" }, `Missing now: ${names.join(", ")}`);
}
