// People: signing in at a real OpenID provider or by an invitation, consent, and the account page.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { ask, button, link, sees } from "./harness/actions.js";
import { startSite } from "./harness/browser.js";
import { startProvider } from "./harness/provider.js";

const verified = (email) => ({ email, email_verified: true });
const accounts = {
  engineer: { name: "An Engineer", groups: ["staff", "on call"] },
  operator: { name: "An Operator", groups: ["operators"] },
  partner: { name: "A Partner", ...verified("partner@Example.org") },
  awaited: { name: "Their Own Name", ...verified("awaited@example.net") },
  pretender: { name: "A Pretender", email: "pretender@example.org", groups: ["guests"] },
  mover: { name: "A Mover", groups: ["staff"] },
  invitee: { name: "An Invitee", ...verified("invitee@example.org") },
  leaver: { name: "A Leaver", groups: ["staff"] },
};
const provider = await startProvider(accounts);
const { stack, visit } = await startSite({
  TOOLYARD_AUTH: "required",
  TOOLYARD_OIDC_ALLOWED_GROUPS: "staff",
  TOOLYARD_OIDC_ADMIN_GROUPS: "operators",
  TOOLYARD_OIDC_ALLOWED_DOMAINS: "example.org",
  ...provider.settings,
});
provider.serve(stack.url);
const expected = new RegExp(`^(${provider.issuer}|${stack.gateway})/`);

async function signIn(page, account) {
  await button(page, "Continue with single sign-on").click();
  await page.getByLabel("Account").fill(account);
  await button(page, "Go on").click();
}

/** Signs in, in a browser of its own, and waits for `text` on the account page or in its place. */
function arrives(account, text) {
  const story = async (page) => {
    await signIn(page, account);
    await sees(page, text);
  };
  return visit("/#/account", story, { expected });
}

test("a person signs in at the provider, has their groups, and signs out of every tab", async () => {
  await visit(
    "/#/account",
    async (page) => {
      await signIn(page, "engineer");
      await sees(page, "Groups: on call, staff");
      assert.equal(await page.evaluate(() => document.cookie), "");
      const cookies = await page.context().cookies(stack.url);
      const other = await page.context().newPage();
      await other.goto("/");
      await sees((await ask(other, "Add 40 and 2")).locator(".answer"), "42");

      await button(page, "Sign out").click();
      for (const tab of [page, other]) await sees(tab, "Sign in to Toolyard");
      const cookie = cookies.map(({ name, value }) => `${name}=${value}`).join("; ");
      assert.match(cookie, /toolyard_session=/);
      assert.equal((await fetch(`${stack.url}/api/me`, { headers: { cookie } })).status, 401);
    },
    { expected },
  );
});

test("a group, a verified domain or an admin admits a person, and nothing else does", async () => {
  await arrives("operator", "Scopes: read, write, approve, admin");
  await arrives("partner", "Groups: none");
  await arrives("pretender", "not admitted");
  await arrives("awaited", "not admitted");
  await stack.admin("/people", {
    name: "Awaited",
    email: "awaited@example.net",
    groups: ["audit"],
  });
  await arrives("awaited", "Groups: audit");
});

test("whoever has left the group, or was removed, cannot come back", async () => {
  for (const account of ["mover", "leaver"]) await arrives(account, "Groups: staff");
  const { key } = await stack.admin("/keys", { name: "laptop", person: "a-mover" });
  accounts.mover.groups = ["alumni"];
  await stack.admin("/people/a-leaver", undefined, "DELETE");
  await arrives("mover", "not admitted");
  const headers = { authorization: `Bearer ${key}` };
  assert.equal((await fetch(`${stack.gateway}/tools`, { headers })).status, 401);
  await arrives("leaver", "was removed");
  await stack.admin("/people", { name: "Invitee", email: "Invitee@example.org" });
  await stack.admin("/people/invitee", undefined, "DELETE");
  await arrives("invitee", "was removed");
});

test("an answer of the provider's that this browser did not ask for signs nobody in", async () => {
  await visit("/api/sign-in/callback?code=planted&state=planted", (page) =>
    sees(page, "began in another browser"),
  );
});

test("a client is named at consent, gets read-only access, and is revoked", async () => {
  const [redirect_uri, code_verifier] = [`${stack.gateway}/health/live`, "v".repeat(43)];
  const { client_id } = await stack.admin("/oauth/register", {
    client_name: "<b>Editor</b>",
    redirect_uris: [redirect_uri],
  });
  const code_challenge = createHash("sha256").update(code_verifier).digest("base64url");
  const query = new URLSearchParams({
    client_id,
    redirect_uri,
    code_challenge,
    response_type: "code",
    code_challenge_method: "S256",
  });
  await visit(
    `${stack.gateway}/oauth/authorize?${query}`,
    async (page) => {
      await page.route(`${redirect_uri}*`, (route) => route.fulfill({ body: "Back" }));
      await signIn(page, "engineer");
      for (const text of ["Connect <b>Editor</b>?", "An Engineer", redirect_uri]) {
        await sees(page, text);
      }
      await page.getByLabel("Give read-only access").check();
      await button(page, "Allow").click();
      await page.waitForURL(/code=/);
      const code = new URL(page.url()).searchParams.get("code");
      const body = new URLSearchParams({
        grant_type: "authorization_code",
        client_id,
        code,
        code_verifier,
      });
      const exchange = () => fetch(`${stack.gateway}/oauth/token`, { method: "POST", body });
      const { scope, refresh_token } = await (await exchange()).json();
      assert.equal(scope, "read");

      await page.goto("/#/account");
      const row = page.getByRole("listitem").filter({ hasText: "Editor" });
      await button(row, "Revoke").click();
      await button(page.getByRole("dialog"), "Revoke").click();
      await row.waitFor({ state: "detached" });
      body.set("grant_type", "refresh_token");
      body.set("refresh_token", refresh_token);
      assert.equal((await exchange()).status, 400);
    },
    { expected },
  );
});

test("an invited person makes a key, and approves a call that it asked for elsewhere", async () => {
  await stack.admin("/people", { name: "Guest" });
  const { url } = await stack.admin("/people/guest/invitations");
  const { user_id } = await stack.admin("/mcp/call/create_user", {
    name: "Old",
    email: "old@example.com",
  });
  await visit(url, async (page) => {
    await button(page, "Accept the invitation").click();
    await link(page, "Guest").click();
    await button(page, "Create a key").click();
    await page.getByLabel("Name").fill("chat app");
    await page.getByLabel("Write:").check();
    await button(page, "Create").click();
    const key = await page.getByRole("dialog", { name: "The new key" }).locator("pre").innerText();

    const messages = [{ role: "user", content: `Delete user ${user_id}` }];
    const request = {
      method: "POST",
      headers: { authorization: `Bearer ${key}` },
      body: JSON.stringify({ model: "toolyard", messages }),
    };
    const { choices } = await (await fetch(`${stack.url}/v1/chat/completions`, request)).json();
    await page.goto(choices[0].message.content.split(" ").at(-1));
    await button(page, "Approve").click();
    for (const text of ["approved, and has run", "The answer"]) await sees(page, text);
  });
  const again = async (page) => {
    await button(page, "Accept the invitation").click();
    await sees(page, "has been used");
  };
  await visit(url, again, { expected: /status of 403/ });
});
