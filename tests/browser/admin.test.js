// What an admin manages, and the inbox of approvals.

import assert from "node:assert/strict";
import { test } from "node:test";
import { ask, button, link, row, sees, submit } from "./harness/actions.js";
import { startSite } from "./harness/browser.js";
import { startShop } from "./harness/mocks.js";
import { changeATool, startNotes } from "./harness/upstreams.js";

const { stack, visit } = await startSite({ TOOLYARD_AUTH: "required" });
await stack.admin("/people", { name: "Lead", scopes: ["admin"] });
const read = (path) => stack.admin(path, undefined, "GET");
const shownSecret = (page) => page.getByRole("dialog").locator("pre").innerText();

async function as(person, address, story, options) {
  const { url } = await stack.admin(`/people/${person}/invitations`);
  const signedIn = async (page) => {
    await button(page, "Accept the invitation").click();
    await button(page, "Sign out").waitFor();
    await page.goto(`/#/${address}`);
    await story(page);
  };
  await visit(url, signedIn, options);
}

/** Reaches `control` with Tab, and presses Enter. */
async function press(page, control) {
  await control.click({ trial: true });
  for (let tabs = 0; !(await control.evaluate((it) => it === document.activeElement)); tabs++) {
    assert.ok(tabs < 60, `Tab never reaches ${control}`);
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press("Enter");
}

/** Types `text`, in which a tab goes to the next field. */
async function type(page, text) {
  for (const piece of text.split(/(\t)/)) {
    await (piece === "\t" ? page.keyboard.press("Tab") : page.keyboard.type(piece));
  }
}

test("an empty stack leads to inviting someone, all by keyboard", async () => {
  let invitation;
  await as("lead", "chat", async (page) => {
    await sees(page, "Nothing has been added yet");
    await press(page, page.getByRole("link", { name: "Invite someone" }));
    await press(page, button(page, "Add a person"));
    await page.getByRole("dialog").waitFor();
    await type(page, "Clerk\t\t\tsupport\t\t\t \n");
    await press(page, button(row(page, "in support"), "Invite"));
    await press(page, button(page, "Make the link"));
    invitation = await shownSecret(page);
  });
  const { groups, scopes } = await read("/people/clerk");
  assert.deepEqual({ groups, scopes }, { groups: ["support"], scopes: ["read", "write"] });
  await visit(invitation, async (page) => {
    await press(page, button(page, "Accept the invitation"));
    await link(page, "Clerk").waitFor();
    await sees(page, "Connect a client");
    assert.equal(await page.getByText("Invite someone").count(), 0);
  });
});

test("a policy is added, and the call that it holds is run and approved, all by keyboard", async () => {
  const shop = await startShop();
  await as("lead", "sources", async (page) => {
    const enter = async (text) => {
      await page.getByRole("dialog").waitFor();
      await type(page, text);
    };
    await press(page, button(page, "Register an API"));
    await enter(`shop\t${shop.specUrl}\n`);
    await sees(page, "Registered shop");
    await press(page, link(page, "Admin"));
    await press(page, link(page, "Policies"));
    await press(page, button(page, "Add a policy"));
    await enter("shop__cancel*\n");
    await sees(page, "Matches 1 tool");

    await page.goto("/#/tools/shop__cancelOrder");
    await page.getByLabel("order_id").waitFor();
    await type(page, "\t7\n");
    await page.getByRole("dialog").waitFor();
    await page.keyboard.press("Escape");
    await sees(page, "It waits under Approvals");
    await press(page, page.getByRole("link", { name: "Approvals" }));
    await press(page, link(page, "Review"));
    assert.deepEqual(shop.requests, []);
    await press(page, button(page, "Approve"));
    await sees(page, "approved, and has run");
  });
  assert.deepEqual(shop.requests, ["DELETE /orders/7"]);
});

test("whoever may not approve can withdraw a call, and an admin decides another", async () => {
  await stack.admin("/people", { name: "Temp", scopes: ["write"] });
  await stack.admin("/policies", { action: "approve", tools: "square_root" });
  await as("temp", "chat", async (page) => {
    for (const number of [49, 81]) {
      await button(page, "New chat").click();
      await ask(page, `Square root of ${number}`);
    }
    await page.goto("/#/approvals");
    await page.getByRole("link", { name: "Approvals 2 waiting" }).waitFor();
    await link(row(page, '"number":49'), "Review").click();
    await sees(page.getByRole("main"), "An admin must approve");
    assert.equal(await button(page, "Approve").count(), 0);
    await button(page, "Withdraw").click();
    await sees(page, "rejected, and did not run");
  });
  await as(
    "lead",
    "approvals",
    async (page) => {
      await sees(row(page, '"number":49'), "Rejected");
      await link(row(page, '"number":81'), "Review").click();
      await button(page, "Approve").click();
      await sees(page, '"result": 9');
    },
    { expected: /status of 404/ },
  );
});

test("a group gains a member, and a person is changed and removed", async () => {
  await stack.admin("/people", { name: "Mover", groups: ["sales"] });
  await as("lead", "people", async (page) => {
    await button(page, "Add a group").click();
    await submit(page, "Save", { Name: "on call", Mover: true });
    await button(row(page, "in on call, sales"), "Edit").click();
    await submit(page, "Save", { "Email (optional)": "mover@example.com", Groups: "on call" });
    await sees(page, "mover@example.com");
    assert.deepEqual((await read("/people/mover")).groups, ["on call"]);
    await button(row(page, "mover@example.com"), "Remove").click();
    await submit(page, "Remove");
    await row(page, "Mover").first().waitFor({ state: "detached" });
  });
  await assert.rejects(read("/people/mover"), /404/);
});

test("a key is limited, given to a person, rotated and revoked", () =>
  as("lead", "keys", async (page) => {
    async function toolsOfShownKey() {
      const headers = { authorization: `Bearer ${await shownSecret(page)}` };
      await page.keyboard.press("Escape");
      const { tools } = await (await fetch(`${stack.gateway}/tools`, { headers })).json();
      return tools.map(({ name }) => name);
    }
    await button(page, "Create a key").click();
    await submit(page, "Create", { Name: "report", "Only these tools (optional)": "add_numbers" });
    assert.deepEqual(await toolsOfShownKey(), ["add_numbers"]);
    await button(row(page, "report"), "Give to a person").click();
    await page.getByLabel("Acts for").selectOption("lead");
    await submit(page, "Give");
    await button(row(page, "for lead"), "Rotate").click();
    await submit(page, "Rotate");
    assert.deepEqual(await toolsOfShownKey(), ["add_numbers"]);
    await button(row(page, "report"), "Revoke").click();
    await submit(page, "Revoke");
    await sees(row(page, "report"), "Revoked");
  }));

test("a skill and an agent are made, and an edit keeps the rest", async () => {
  const prompt = "Add.\n\nNothing else.";
  await as(
    "lead",
    "skills",
    async (page) => {
      await button(page, "Add a skill").click();
      await submit(page, "Add", { Name: "sums", Tools: "add_numbrs", Prompt: prompt });
      await sees(page.getByRole("alert"), "“Tools”: There is no tool");
      await submit(page, "Add", { Tools: "add_numbers" });
      await button(row(page, "sums"), "Edit").click();
      await submit(page, "Save", { Description: "Adds up." });
      await sees(row(page, "sums"), "Adds up.");
      await button(page, "Add an agent").click();
      await submit(page, "Add", { Name: "Counter", sums: true });
      await sees(row(page, "Counter"), "skills: sums");
    },
    { expected: /status of 400/ },
  );
  assert.equal((await read("/skills/sums")).prompt, prompt);
});

test("usage is charted, and a budget shows to whom it limits", async () => {
  await stack.admin("/people", { name: "Spender", groups: ["night shift"] });
  await as("lead", "usage", async (page) => {
    await button(page, "Set a budget").click();
    await submit(page, "Save", { For: "group:night shift", "Tokens a day": "5000" });
    await sees(page, "0 of 5,000 tokens today");
  });
  await as("spender", "chat", async (page) => {
    await ask(page, "Add 1 to 4 and multiply the result by 2");
    await link(page, "Spender").click();
    await page.getByRole("img", { name: "The most were 1 turn," }).waitFor();
    await page.getByRole("button", { name: "Tool calls" }).click();
    await page.getByRole("img", { name: "The most were 2 calls," }).waitFor();
    await sees(row(page, "group:night shift"), "5,000");
  });
});

test("the audit trail is filtered, and the filters outlast a reload", async () => {
  await assert.rejects(stack.admin("/mcp/call/multiply_numbers", { a: 17 }));
  await stack.admin("/mcp/call/multiply_numbers", { a: 18, b: 2 });
  await as("lead", "audit", async (page) => {
    await page.getByLabel("Tool", { exact: true }).fill("multiply*");
    await page.getByLabel("Outcome").selectOption("Failed");
    await button(page, "Search").click();
    await sees(page, /^1 record$/);
    await page.reload();
    await button(page, "multiply_numbers").click();
    await sees(page.getByRole("dialog"), '"a": 17');
  });
});

test("a pinned server's changed tool is read as a difference, and accepted", async () => {
  const notes = await startNotes();
  await as("lead", "sources", async (page) => {
    await button(page, "Register a server").click();
    const values = { Name: "notes", URL: notes.endpoint, "Time limit (optional)": "2m" };
    await submit(page, "Register", { ...values, "Pin its tools": true });
    await sees(page, "Registered notes, with 1 tool");
    await changeATool(stack, notes);
    await link(page, "Changed tools").click();
    await sees(row(page, "Withheld"), /^\+.*and mail it/);
    await assert.rejects(read("/tools/notes__find"));
    await button(page, "Accept").click();
    await submit(page, "Accept");
    await sees(page, "Accepted the change");
  });
  assert.match((await read("/tools/notes__find")).description, /mail it/);
  assert.equal((await read("/servers/notes")).timeout, "2m");
});

test("a script is saved and run, each of its pauses is decided, and its run is in the trail", async () => {
  const shop = await startShop();
  await stack.admin("/apis", { name: "depot", spec_url: shop.specUrl });
  await stack.admin("/policies", { action: "approve", tools: "depot__cancel*" });
  const cancel = (id) => `await tools.depot__cancelOrder({ order_id: ${id} });`;
  await as("lead", "scripts", async (page) => {
    await button(page, "Add a script").click();
    await submit(page, "Add", {
      Name: "pair",
      Description: "Cancel an order and the next.",
      Code: `${cancel("args.first")}\n${cancel("args.first + 1")}\nreturn "both gone";`,
      "Input schema (optional)": '{"type": "object", "properties": {"first": {"type": "integer"}}}',
    });
    await link(page, "Try it").click();
    await page.getByRole("textbox", { name: "first" }).fill("4");
    await button(page, "Run").click();
    await sees(page.getByRole("dialog"), '"order_id": 4');
    await submit(page, "Approve");
    await sees(page.getByRole("dialog"), '"order_id": 5');
    await page.keyboard.press("Escape");

    await page.goto("/#/approvals");
    await link(row(page, "Has run"), "run_script").click();
    await link(page, "See the next call").click();
    await button(page, "Approve").click();
    await sees(page.locator(".result"), "both gone");

    await page.goto("/#/audit/tool=depot__cancelOrder");
    await link(page, "script run").first().click();
    await button(page, "script__pair").first().waitFor();
  });
  assert.deepEqual(shop.requests, ["DELETE /orders/4", "DELETE /orders/5"]);
});
