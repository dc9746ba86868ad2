import assert from "node:assert/strict";
import { once } from "node:events";
import { beforeEach, test } from "node:test";
import { ask, button, link, say, sees } from "./harness/actions.js";
import { startSite } from "./harness/browser.js";
import { startModel } from "./harness/mocks.js";

const model = await startModel();
const { stack, visit } = await startSite({
  ...model.settings,
  TOOLYARD_SAMPLES: "true",
  TOOLYARD_TRACE_URL: `${model.url}/trace/{id}`,
});

const pastOf = (page) => page.getByRole("navigation", { name: "Past conversations" });
const boxOf = (page) => page.getByRole("textbox", { name: "Message" });
const SUM = { name: "add_numbers", args: { a: 40, b: 2 } };
beforeEach(() => void model.steps.splice(0));

test("an answer shows as it is written, under its tool calls", () =>
  visit("/", async (page) => {
    const rest = Promise.withResolvers();
    model.steps.push(
      ["Let me add.", SUM],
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
    const past = pastOf(page);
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

test("a reload keeps the conversation, its agent, a draft and what came before a call", async () => {
  await stack.admin("/skills", { name: "adding", tools: ["add_numbers"] });
  const { id } = await stack.admin("/agents", { name: "Adder", skills: ["adding"] });
  await visit("/", async (page) => {
    await page.getByLabel("Agent").selectOption("Adder");
    model.steps.push(["I will add them.", SUM], ["It is 42."]);
    await ask(page, "Add 40 and 2");
    await boxOf(page).fill("And then");
    await page.reload();
    await sees(page, "It is 42.");
    await sees(page, "I will add them.");
    assert.equal(await boxOf(page).inputValue(), "And then");

    const other = await page.context().newPage();
    await other.goto(page.url());
    await sees(other, "It is 42.");
    for (const tab of [page, other]) assert.equal(await tab.getByLabel("Agent").inputValue(), id);
    await button(page, "New chat").click();
    assert.equal(await boxOf(page).inputValue(), "");
  });
});

test("a conversation that is left goes on answering, and can be stopped on return", () =>
  visit("/", async (page) => {
    model.steps.push(["Far away", new Promise(() => {})]);
    await sees(await say(page, "Tell a long tale"), "Far away");
    await button(page, "New chat").click();
    await pastOf(page).getByRole("link", { name: "Tell a long tale Answering" }).click();
    await sees(page.getByRole("article"), "Tell a long tale");
    await sees(page.getByRole("article"), "Far away");
    await Promise.all([once(model.events, "hangup"), button(page, "Stop").click()]);
  }));

test("a turn that fails after it was left says so", () =>
  visit("/", async (page) => {
    const rest = Promise.withResolvers();
    model.steps.push(["Half of", rest.promise]);
    await sees(await say(page, "Tell half a tale"), "Half of");
    await button(page, "New chat").click();
    model.events.closeAllConnections();
    await sees(page, "“Tell half a tale” was not answered.");
    await pastOf(page).getByRole("link", { name: "Tell half a tale Not answered" }).click();
    await button(page.getByRole("alert"), "Try again").waitFor();
  }));

test("a double-click on Send does not stop the answer", () =>
  visit("/", async (page) => {
    model.steps.push(["Not stopped."]);
    await boxOf(page).fill("Go on");
    await button(page, "Send").dblclick();
    await button(page, "Copy the answer").waitFor();
    await sees(page, "Not stopped.");
  }));

test("a double-click on Approve decides only the call that was shown", async () => {
  const remove = async (name) => {
    const user = await stack.admin("/mcp/call/create_user", { name, email: `${name}@example.com` });
    return { name: "delete_user", args: { user_id: user.user_id } };
  };
  const [first, second] = [await remove("first"), await remove("second")];
  await visit("/", async (page) => {
    model.steps.push([first, second], ["One is gone."]);
    const turn = await ask(page, "Delete both");
    await button(turn, "Approve").click();
    await sees(turn.getByRole("region"), `"${second.args.user_id}"`);
    await button(turn, "Approve").click({ trial: true });
    await button(turn, "Approve").dispatchEvent("click", { detail: 2 });
    await button(turn, "Reject").click();
    await sees(turn, "One is gone.");
  });
  assert.equal((await stack.admin("/mcp/call/get_user", second.args)).name, "second");
});

test("a citation opens the passage that was cited, and an index is none", async () => {
  const text = "# Cars\n\nCars park in bay nine.\n\n# Bicycles\n\nBicycles go in the shed.";
  await stack.admin("/mcp/call/add_document", { title: "Yard", text });
  const search = (question) => ({ name: "query_knowledge_base", args: { question, top_k: 2 } });
  function answer({ messages }) {
    const { passages } = JSON.parse(messages.at(-1).content);
    const cite = passages.find((it) => it.text.includes("shed")).cite ?? "[Yard]";
    return [`In the shed ${cite}. See items[1], grid[1][2] and [99].`];
  }
  await visit("/", async (page) => {
    model.steps.push(
      [search("Who is on call?"), search("Where do cars park in the yard?")],
      answer,
    );
    const shown = (await ask(page, "Where do bicycles go?")).locator(".answer");
    await sees(shown, "See items[1], grid[1][2] and [99].");
    await shown.getByRole("button").click();
    await sees(page.getByRole("dialog"), "Bicycles go in the shed.");
    assert.equal(await page.getByRole("dialog").getByText("bay nine").count(), 0);
  });
});

test("a conversation that is gone says so, and a message starts a new one", () =>
  visit(
    "/",
    async (page) => {
      model.steps.push(["Soon gone."], ["A fresh start."]);
      await ask(page, "Forget this");
      const address = page.url();
      await page.request.delete(`/api/conversations/${address.split("/").at(-1)}`);
      await say(page, "Are you there?");
      await sees(page, "This conversation is gone");
      assert.equal(await boxOf(page).inputValue(), "Are you there?");
      await page.keyboard.press("Enter");
      await sees(page, "A fresh start.");

      const other = await page.context().newPage();
      await other.goto(address);
      await sees(other, "This conversation is gone");
      await pastOf(other).getByRole("link", { name: "Are you there?" }).focus();
      await button(other, "Delete “Are you there?”").click();
      await button(other.getByRole("dialog"), "Delete").click();
      await sees(page, "This conversation is gone");
    },
    { expected: /status of 404/ },
  ));
