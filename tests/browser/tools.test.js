// The catalogue, a tool's form, registering sources, and their status.

import assert from "node:assert/strict";
import { test } from "node:test";
import { button, copiedText, link, row, sees, submit } from "./harness/actions.js";
import { startSite } from "./harness/browser.js";
import { startShop } from "./harness/mocks.js";
import { deskSpec, startDesk } from "./harness/upstreams.js";

const { stack, visit } = await startSite();
const desk = await startDesk();
await stack.admin("/apis", { name: "desk", spec_url: desk.specUrl });
const resultOn = (page) => page.getByRole("region", { name: "Result" });
const expected = /status of [45]\d\d|ERR_/;

/** Runs the tool that is open, and returns what reached the API. */
async function run(page) {
  desk.requests.length = 0;
  await button(page, "Run").click();
  await resultOn(page).waitFor();
  return desk.requests.join();
}

test("a tool is found by what it does, and run from a form made of its schema", async () => {
  const shop = await startShop();
  await stack.admin("/apis", { name: "store", spec_url: shop.specUrl });
  await visit("/#/tools", async (page) => {
    await page.getByRole("searchbox").fill("place an order");
    await sees(page, "Best matches");
    await page.getByRole("link", { name: "store__createOrder" }).click();
    await page.getByLabel("item").fill("Tea");
    await page.getByLabel("quantity").fill("9007199254740993");
    await page.getByLabel("delivery").selectOption("express");
    await page.getByLabel("labels").fill("green\nloose");
    await button(page, "Run").click();
    await sees(page.getByRole("region", { name: "Result" }), '"quantity": 9007199254740993');
  });
  const body = `{"item":"Tea","quantity":9007199254740993,"delivery":"express","labels":["green","loose"]}`;
  assert.deepEqual(shop.requests, [`POST /orders ${body}`]);
  await stack.admin("/apis/store", undefined, "DELETE");
});

test("a slow double-click on Run sends a quick write once", async () => {
  const shop = await startShop();
  await stack.admin("/apis", { name: "twice", spec_url: shop.specUrl });
  await visit("/#/tools/twice__cancelOrder", async (page) => {
    await page.getByLabel("order_id").fill("7");
    await button(page, "Run").click();
    await resultOn(page).waitFor();
    await button(page, "Run").dispatchEvent("click", { detail: 2 });
    await button(page, "Run").click({ trial: true });
  });
  assert.deepEqual(shop.requests, ["DELETE /orders/7"]);
  await stack.admin("/apis/twice", undefined, "DELETE");
});

test("a tool's error is shown beside its form", () =>
  visit(
    "/#/tools/square_root",
    async (page) => {
      await page.getByRole("textbox", { name: "number" }).fill("-4");
      await button(page, "Run").click();
      await sees(page.getByRole("alert"), "negative");
    },
    { expected: /status of 4\d\d/ },
  ));

test("a client's config is copied with this deployment's address", () =>
  visit("/#/connect", async (page) => {
    await page.getByLabel("What the client sees").selectOption("/all");
    await button(page.getByRole("region", { name: "VS Code" }), "Copy").click();
    await sees(page, "Copied");
    const { servers } = JSON.parse(await copiedText(page));
    assert.deepEqual(servers.toolyard, { type: "http", url: `${stack.gateway}/mcp/all` });
    const desktop = await page.getByRole("region", { name: "Claude Desktop" }).innerText();
    assert.match(desktop, new RegExp(`"connect",\\s*"${stack.gateway}/mcp/all"`));
  }));

test("pasted lines stay lines, and a long number keeps its digits", () =>
  visit("/#/tools/desk__addTicket", async (page) => {
    await page.getByLabel("cost").fill("1234567890123456.78");
    await page.getByLabel("title").focus();
    await page.keyboard.insertText("One\nTwo");
    assert.equal(await run(page), 'POST /tickets {"title":"One\\nTwo","cost":1234567890123456.78}');
  }));

test("edits of the JSON come back to the form, or the JSON stays", () =>
  visit("/#/tools/desk__addTicket", async (page) => {
    await button(page, "Edit as JSON").click();
    const json = page.getByLabel("Arguments as JSON");
    await json.fill('{"body": {"title": "Kept", "unnamed": 1}}');
    await button(page, "Back to the form").click();
    await sees(page.getByRole("alert"), "The form cannot show all of this");
    await json.fill('{"body": {"cost": 9007199254740993, "title": "Kept"}}');
    await button(page, "Back to the form").click();
    assert.equal(await page.getByLabel("title").inputValue(), "Kept");
    assert.equal(await run(page), 'POST /tickets {"title":"Kept","cost":9007199254740993}');
  }));

test("the inputs and a running write's result outlast a visit elsewhere", () =>
  visit("/#/tools/desk__addTicket", async (page) => {
    const { promise, resolve } = Promise.withResolvers();
    desk.hold = promise;
    try {
      await page.getByLabel("title").fill("Slow");
      await button(page, "Run").click();
      await page.getByRole("link", { name: "add_numbers" }).click();
      await page.getByRole("heading", { name: "add_numbers" }).waitFor();
    } finally {
      resolve();
    }
    await page.goBack();
    await sees(resultOn(page), "stored");
    assert.equal(await page.getByLabel("title").inputValue(), "Slow");
  }));

test("a write whose answer is lost is not to be tried again blindly", () =>
  visit(
    "/#/tools/desk__addTicket",
    async (page) => {
      await page.getByLabel("title").fill("Once");
      for (const lose of [(route) => route.abort(), (route) => route.fulfill({ status: 504 })]) {
        await page.route("**/desk__addTicket", lose, { times: 1 });
        await button(page, "Run").click();
        await sees(page.getByRole("alert"), "may have taken effect");
      }
    },
    { expected },
  ));

test("a file is picked", () =>
  visit("/#/tools/desk__attach", async (page) => {
    const file = { name: "note.csv", mimeType: "text/csv", buffer: Buffer.from("né,1") };
    await page.locator(".pane-detail [type=file]").setInputFiles(file);
    assert.match(await run(page), /filename="note.csv"\s+Content-Type: text\/csv\s+né,1/);
  }));

test("an id that is a text or a number takes both as they are written", () =>
  visit("/#/tools/desk__getTicket", async (page) => {
    for (const id of ["ABC-1", "007", "12"]) {
      await page.getByRole("textbox", { name: "id" }).fill(id);
      assert.equal(await run(page), `GET /tickets/${id}`);
    }
  }));

test("a large body has fields, and a schema to read", () =>
  visit("/#/tools/desk__addQueue", async (page) => {
    const open = (within, name) => within.locator("summary", { hasText: name }).first().click();
    await open(page.locator("form"), "queue");
    await page.getByLabel("setting_299").fill("on");
    assert.equal(await run(page), 'POST /queues {"queue":{"setting_299":"on"}}');
    await open(page, "Input schema");
    for (const name of ["body", "queue"]) await open(page.locator(".outline"), name);
    await sees(page.locator(".outline"), "What setting 299 does.");
  }));

test("a text, a list and an image are shown as such", () =>
  visit("/#/tools/desk__readLog", async (page) => {
    await run(page);
    await sees(resultOn(page), 'First "line" Second line');
    for (const [tool, role, name] of [
      ["desk__listTickets", "cell", "Renew the certificate"],
      ["desk__getLogo", "img", "The tool's image"],
    ]) {
      await page.goto(`/#/tools/${tool}`);
      await page.getByRole("heading", { name: tool }).waitFor();
      await run(page);
      await resultOn(page).getByRole(role, { name }).waitFor();
    }
    const pixel = (canvas) => [...canvas.getContext("2d").getImageData(0, 0, 1, 1).data];
    assert.deepEqual(await page.locator("canvas").evaluate(pixel), [255, 0, 0, 255]);
  }));

test("a server that cannot be reached is not reported as a success", async () => {
  await visit("/#/sources", async (page) => {
    await button(page, "Register a server").click();
    await submit(page, "Register", { Name: "gone", URL: `${stack.gateway}/nothing` });
    await sees(page.getByRole("dialog", { name: "does not work yet" }), "cannot be reached");
    assert.equal(await page.getByText("Registered").count(), 0);
  }).finally(() => stack.admin("/servers/gone", undefined, "DELETE"));
});

test("an API with no address says so, here and in Status, until it is edited", async () => {
  const file = { name: "a.json", mimeType: "", buffer: Buffer.from(JSON.stringify(deskSpec())) };
  await visit("/#/sources", async (page) => {
    await button(page, "Register an API").click();
    await page.getByLabel("Or the document as a file").setInputFiles(file);
    await submit(page, "Register", { Name: "lost" });
    await sees(page.getByRole("dialog", { name: "does not work yet" }), "“Base URL”");
    await page.goto("/#/status");
    await sees(page, "a part of it is not");
    await link(page, "lost").click();

    await button(row(page, "lost"), "Edit").click();
    await page.getByLabel("Authentication").selectOption("header");
    const auth = { Header: "Authorization", Prefix: "token", Secret: "a secret" };
    await submit(page, "Save", { "Base URL (optional)": desk.url, ...auth });
    await sees(page, "Saved lost, with 7 tools");
    // An edit that gives no secret keeps it.
    await sees(row(page, "lost"), desk.url);
    await button(row(page, "lost"), "Edit").click();
    await submit(page, "Save", { Prefix: "Bearer" });
    await page.getByRole("dialog").waitFor({ state: "detached" });
    await stack.admin("/mcp/call/lost__readLog", {});
    assert.equal(desk.authorization, "Bearer a secret");
  }).finally(() => stack.admin("/apis/lost", undefined, "DELETE"));
});

test("an API is narrowed and widened, and a tool is taken out and restored", async () => {
  await stack.admin("/apis", { name: "part", spec_url: desk.specUrl, operations: ["/log*"] });
  await visit("/#/sources", async (page) => {
    const entry = row(page, "part");
    for (const [values, tools] of [
      [{ "Time limit (optional)": "1m" }, "2 tools"],
      [{ "Only these operations (optional)": "" }, "7 tools"],
    ]) {
      await button(entry, "Edit").click();
      await submit(page, "Save", values);
      await sees(page, `Saved part, with ${tools}`);
    }
    await page.goto("/#/tools/part__readLog");
    await page.getByText("Take it out of the catalogue").click();
    await button(page, "Take out").click();
    await submit(page, "Take out");
    await sees(page, "6 tools of part");
    await link(page, "APIs and servers").click();
    await entry.getByText("1 tool taken out").click();
    await button(entry, "Restore").click();
    await sees(entry, "7 tools");
    await button(entry, "Sync").click();
    await sees(page, "Synced part: 0 added");
    await button(entry, "Remove").click();
    await submit(page, "Remove");
    await entry.waitFor({ state: "detached" });
  });
});

test("a form's errors are in the form's words", () =>
  visit(
    "/#/sources",
    async (page) => {
      const [address, alert] = ["URL of its OpenAPI document", page.getByRole("alert")];
      await button(page, "Register an API").click();
      await submit(page, "Register", { Name: "desk", [address]: desk.specUrl });
      await sees(alert, "Choose another name");
      await submit(page, "Register", { Name: "other", "Base URL (optional)": "ftp://example.com" });
      await sees(alert, "“Base URL”: expected a URL");
    },
    { expected },
  ));

test("Status shows a rejection and a whole cause, no discovery, and keeps up", async () => {
  const { id } = await stack.admin("/policies", { action: "approve", tools: "multiply_numbers" });
  const held = await stack.admin("/mcp/call/multiply_numbers", { a: 2, b: 3 });
  await stack.admin(`/approvals/${held.pending_approval.id}`, { approve: false });
  await stack.admin(`/policies/${id}`, undefined, "DELETE");
  await assert.rejects(stack.admin("/mcp/call/get_current_time", { timezone: "Far/".repeat(40) }));
  for (let calls = 0; calls < 30; calls++) await stack.admin("/mcp/call/list_tools", {});
  await visit("/#/chat", async (page) => {
    await page.clock.install();
    await page.goto("/#/status");
    const rows = page.getByRole("table", { name: "Recent calls" }).getByRole("row");
    await sees(rows.filter({ hasText: "multiply_numbers" }), "Rejected");
    assert.equal(await rows.getByText("list_tools").count(), 0);
    const cause = rows.filter({ hasText: "get_current_time" }).getByRole("paragraph");
    assert.ok(await cause.evaluate((it) => it.scrollHeight <= it.clientHeight));

    await stack.admin("/mcp/call/square_root", { number: 4 });
    await page.clock.fastForward(10_000);
    await sees(rows.nth(1), "square_root");
  });
});

test("Status names an API that has died", async () => {
  const shop = await startShop();
  await stack.admin("/apis", { name: "dead", spec_url: shop.specUrl });
  shop.events.removeAllListeners("request").on("request", ({ socket }) => socket.destroy());
  for (let calls = 0; calls < 3; calls++) {
    await assert.rejects(stack.admin("/mcp/call/dead__cancelOrder", { order_id: 1 }));
  }
  await visit("/#/status", async (page) => {
    await sees(row(page.getByRole("list", { name: "APIs and servers" }), "dead"), "Not working");
    await sees(page, "a part of it is not");
  });
});
