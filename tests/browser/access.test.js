// Signing in, and what each caller then sees.

import assert from "node:assert/strict";
import { test } from "node:test";
import { ask, button, link, sees } from "./harness/actions.js";
import { launchChromium, newPage, startSite } from "./harness/browser.js";

const { stack, visit } = await startSite({ TOOLYARD_AUTH: "required" });

async function signIn(page, key) {
  await page.getByLabel("API key").fill(key);
  await button(page, "Sign in").click();
}

test("a wrong key is refused, and a right one lasts until signing out", async () => {
  const { key } = await stack.admin("/keys", { name: "dana", scopes: ["read"] });
  await visit(
    "/",
    async (page) => {
      await signIn(page, "tyk_wrong");
      await sees(page, "That key is wrong");
      await signIn(page, key);
      await sees((await ask(page, "Add 40 and 2")).locator(".answer"), "42");
      await page.reload();
      await button(page, "Sign out").click();
      await sees(page, "Sign in to Toolyard");
    },
    { expected: /status of 401/ },
  );
});

test("a caller who may not approve a call can still withdraw it", async () => {
  const { key } = await stack.admin("/keys", { name: "clerk", scopes: ["write"] });
  const user = { name: "Eve", email: "eve@example.com" };
  const { user_id } = await stack.admin("/mcp/call/create_user", user);
  await visit(
    "/",
    async (page) => {
      await signIn(page, key);
      const turn = await ask(page, `Delete user ${user_id}`);
      await sees(turn, "It waits for an admin.");
      assert.equal(await button(turn, "Approve").count(), 0);
      await button(turn, "Withdraw").click();
      await sees(turn.locator(".answer"), "rejected");
    },
    { expected: /status of 40[13]/ },
  );
});

test("an admin sees each service's health, and who called what", async () => {
  const { key } = await stack.admin("/keys", { name: "nightly", scopes: ["read"] });
  const request = { method: "POST", headers: { authorization: `Bearer ${key}` } };
  await fetch(`${stack.url}/api/chat`, { ...request, body: '{"message": "Square root of 81"}' });
  await visit("/#/status", async (page) => {
    await signIn(page, stack.token);
    await sees(page, "No problems found.");
    const services = page.getByRole("list", { name: "Services" });
    assert.equal(await services.getByText("Healthy").count(), 6);
    const calls = page.getByRole("table", { name: "Recent calls" });
    await sees(calls.getByRole("row", { name: "square_root" }), "nightly in chat");
  });
});

test("anyone else is not offered the pages that need an admin", async () => {
  const { key } = await stack.admin("/keys", { name: "reader", scopes: ["read"] });
  await visit("/#/sources", async (page) => {
    await signIn(page, key);
    await sees(page, "This needs an admin");
    for (const name of ["Admin", "APIs and servers"]) {
      assert.equal(await link(page, name).count(), 0);
    }
  });
});

/** Signs a new caller in, who asks something. */
async function converse(page, name) {
  await signIn(page, (await stack.admin("/keys", { name })).key);
  await ask(page, "Add 20 and 3");
}

test("Back, with the browser's page cache on, does not bring back whoever has signed out", async (t) => {
  const browser = await launchChromium({ ignoreDefaultArgs: ["--disable-back-forward-cache"] });
  t.after(() => browser.close());
  const page = await newPage(browser, stack);
  await page.goto("/");
  await converse(page, "first");
  await page.goto("/assets/icon.svg");
  const other = await page.context().newPage();
  await other.goto("/");
  await signIn(other, stack.token);
  await button(other, "Sign out").click();
  await sees(other, "Sign in to Toolyard");
  await page.evaluate(() => history.back());
  await sees(page, "Sign in to Toolyard");
});

test("no tab keeps a name or a draft once someone else has signed in", () =>
  visit("/", async (page) => {
    await page.getByLabel("Stay signed in").check();
    await converse(page, "leaving");
    const stored = () => JSON.stringify([localStorage, sessionStorage]);
    await page.evaluate(() => {
      for (const place of [localStorage, sessionStorage]) place["toolyard.draft"] = "private";
      localStorage["toolyard.theme"] = "dark";
    });
    const other = await page.context().newPage();
    await stack.admin("/people", { name: "Next" });
    await other.goto((await stack.admin("/people/next/invitations")).url);
    await button(other, "Accept the invitation").click();
    await link(page, "Next").waitFor();
    assert.equal(await page.getByText("Add 20 and 3").count(), 0);
    assert.doesNotMatch(await page.evaluate(stored), /private|tyk_/);
    assert.match(await page.evaluate(stored), /dark/);
  }));
