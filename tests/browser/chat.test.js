import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { ask, button, link, say, sees } from "./harness/actions.js";
import { startSite } from "./harness/browser.js";
import { startModel } from "./harness/mocks.js";

const model = await startModel();
const { stack, visit } = await startSite({
  ...model.settings,
  TOOLYARD_SAMPLES: "true",
  TOOLYARD_TRACE_URL: `${model.url}/trace/{id}`,
});

test("an answer shows as it is written, under its tool calls", () =>
  visit("/", async (page) => {
    const rest = Promise.withResolvers();
    model.steps.push(
      ["Let me add.", { name: "add_numbers", args: { a: 40, b: 2 } }],
      ["The sum is **42**.", rest.promise, "\n\n| a | b |\n|-|-|\n| forty | two |"],
    );
    const turn = await say(page, "Add 40 and 2");
    await sees(turn.getByRole("strong"), "42");
    await turn.getByText("add_numbers").click();
    await sees(turn.getByRole("list", { name: "Tool calls" }), '"result": 42');
    assert.equal(await turn.getByRole("table").count(), 0);

    rest.resolve();
    await sees(turn.getByRole("table"), "forty");
    const trace = await turn.getByRole("link", { name: "Trace" }).getAttribute("href");
    assert.match(trace, /\/trace\/[0-9a-f]{32}$/);
  }));

test("Stop hangs up on the model, and the question can be tried again", () =>
  visit("/", async (page) => {
    model.steps.push(["Once upon", new Promise(() => {})], ["The end."]);
    const turn = await say(page, "Tell a story");
    await sees(turn, "Once upon");
    await Promise.all([once(model.events, "hangup"), button(page, "Stop").click()]);
    await button(turn, "Try again").click();
    await sees(turn, "The end.");
  }));

test("trying again resumes a turn that wrote, also after a reload", () =>
  visit("/", async (page) => {
    const create = { name: "create_user", args: { name: "Dana", email: "dana@example.com" } };
    const stop = async (text) => {
      await sees(page, text);
      await Promise.all([once(model.events, "hangup"), button(page, "Stop").click()]);
    };
    const never = new Promise(() => {});
    model.steps.push([create], ["First try", never], ["Second try", never], [create], ["Added."]);
    await say(page, "Add Dana");
    await stop("First try");
    await button(page, "Try again").click();
    await stop("Second try");

    await page.reload();
    const turn = page.getByRole("article");
    await sees(turn.getByRole("list", { name: "Tool calls" }), "create_user");
    await sees(turn.getByRole("alert"), /stopped/);
    await button(turn, "Try again").click();
    await sees(turn, "Added.");
    await sees(turn, "done before");
    assert.equal(await turn.count(), 1);
    const { users } = await stack.admin("/mcp/call/list_users", {});
    assert.equal(users.filter(({ name }) => name === "Dana").length, 1);
  }));

test("a title in square brackets opens its passage", () =>
  visit("/", async (page) => {
    const text = "Visitors park in bay nine.";
    await stack.admin("/mcp/call/add_document", { title: "Parking", text });
    model.steps.push(
      [{ name: "query_knowledge_base", args: { question: "Where do visitors park?" } }],
      ["In bay nine [Parking], not [elsewhere]."],
    );
    const turn = await ask(page, "Where do visitors park?");
    assert.equal(await button(turn, "elsewhere").count(), 0);
    await button(turn, "Parking").click();
    await sees(page.getByRole("dialog", { name: "Parking" }), text);
  }));

test("a conversation is kept, goes on after a reload, and is deleted", () =>
  visit("/", async (page) => {
    model.steps.push(["First answer."], ["Second answer."]);
    await ask(page, "Remember this");
    const past = page.getByRole("navigation", { name: "Past conversations" });
    await button(page, "New chat").click();
    await sees(page, "What would you like to know?");
    await past.getByRole("link", { name: "Remember this" }).click();
    await sees(page, "First answer.");
    await ask(page, "And this");

    await link(page, "Documents").click();
    await link(page, "Chat").click();
    await page.waitForURL(/#\/chat\/./);
    await page.reload();
    await sees(page, "First answer.");
    await sees(page, "Second answer.");

    await button(past, "Delete “Remember this”").click();
    await button(page.getByRole("dialog"), "Delete").click();
    await past.getByText("Remember this").waitFor({ state: "detached" });
    await sees(page, "What would you like to know?");
  }));

test("the chosen agent limits the turn to its tools", async () => {
  await stack.admin("/skills", { name: "sums", tools: ["add_numbers"] });
  await stack.admin("/agents", { name: "Accountant", skills: ["sums"] });
  await visit("/", async (page) => {
    await page.getByLabel("Agent").selectOption("Accountant");
    model.steps.push([{ name: "get_user", args: { user_id: "1" } }], ["I cannot."]);
    const turn = await ask(page, "Who is user 1?");
    await sees(turn.getByRole("list", { name: "Tool calls" }), "failed");
  });
});
