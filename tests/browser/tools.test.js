import assert from "node:assert/strict";
import { test } from "node:test";
import { button, copiedText, sees } from "./harness/actions.js";
import { startSite } from "./harness/browser.js";
import { startShop } from "./harness/mocks.js";

const { stack, visit } = await startSite();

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
