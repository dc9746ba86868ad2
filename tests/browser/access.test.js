// Signing in, and what each caller then sees.

import assert from "node:assert/strict";
import { test } from "node:test";
import { ask, button, link, sees } from "./harness/actions.js";
import { startSite } from "./harness/browser.js";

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
      await button(turn, "Approve").click();
      await sees(turn.getByRole("alert"), "approve");
      await button(turn, "Reject").click();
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
    await sees(page, "Everything is working.");
    const services = page.getByRole("list", { name: "Services" });
    assert.equal(await services.getByText("Healthy").count(), 6);
    const calls = page.getByRole("table", { name: "Recent calls" });
    await sees(calls.getByRole("row", { name: "square_root" }), "nightly in chat");
  });
});

test("anyone else is told which pages need an admin", async () => {
  const { key } = await stack.admin("/keys", { name: "reader", scopes: ["read"] });
  await visit("/#/sources", async (page) => {
    await signIn(page, key);
    await sees(page, "register APIs and servers");
    await link(page, "Status").click();
    await sees(page, "see the services' health");
  });
});
