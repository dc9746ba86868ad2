// Three people and a real Gitea: one connects by OAuth, one with a token, and one not at all.

import assert from "node:assert/strict";
import { test } from "node:test";
import { ask, button, link, sees } from "./harness/actions.js";
import { startSite } from "./harness/browser.js";
import { PASSWORD, startGitea } from "./harness/gitea.js";
import { startModel } from "./harness/mocks.js";

const [gitea, model] = [await startGitea(), await startModel()];
const { stack, visit } = await startSite({ TOOLYARD_AUTH: "required", ...model.settings });
const home = stack.url.replace("127.0.0.1", "localhost");
const expected = new RegExp(`^(${home}|${gitea.url})/|status of 40[34]`);
const [ann, bob] = [await addPerson("ann", "git"), await addPerson("bob", "git-token")];
const cat = await addPerson("cat", "git");

const app = await cat.atGitea("/user/applications/oauth2", {
  name: "Toolyard",
  confidential_client: true,
  redirect_uris: [`${home}/api/connections/oauth/callback`],
});
const api = { spec_url: `${gitea.url}/swagger.v1.json`, base_url: `${gitea.url}/api/v1` };
const byOAuth = {
  type: "oauth",
  authorization_url: `${gitea.url}/login/oauth/authorize`,
  token_url: `${gitea.url}/login/oauth/access_token`,
  client_id: app.client_id,
  secret: app.client_secret,
};
const byToken = { type: "header", name: "Authorization", prefix: "token" };
await stack.admin("/apis", { name: "git", ...api, auth: { ...byOAuth, per_person: true } });
await stack.admin("/apis", { name: "git-token", ...api, auth: { ...byToken, per_person: true } });

async function addPerson(id, source) {
  await stack.admin("/people", { id, name: id });
  const { key } = await stack.admin("/keys", {
    name: id,
    person: id,
    scopes: ["write", "approve"],
  });
  const atGitea = gitea.addAccount(id);
  await atGitea("/user/repos", { name: "diary", private: true, description: `Plans of ${id}` });

  async function post(url, body) {
    const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" };
    return (await fetch(url, { method: "POST", headers, body: JSON.stringify(body) })).json();
  }

  /** Calls one of Gitea's tools at the gateway's MCP endpoint. */
  async function execute(tool, params) {
    const call = { name: "execute", arguments: { name: `${source}__${tool}`, params } };
    const message = { jsonrpc: "2.0", id: 1, method: "tools/call", params: call };
    return (await post(`${stack.gateway}/mcp`, message)).result;
  }

  /** Returns the reply to a chat turn in which the model makes the same call. A write is approved. */
  async function chat(tool, args) {
    model.steps.push([{ name: `${source}__${tool}`, args }], ["Done."]);
    const reply = await post(`${stack.url}/api/chat`, { message: `Use ${source}__${tool}` });
    const held = reply.pending_approval;
    return held ? post(`${stack.url}/api/approvals/${held.id}`, { approve: true }) : reply;
  }

  async function browse(story) {
    const { url } = await stack.admin(`/people/${id}/invitations`);
    const signedIn = async (page) => {
      await button(page, "Accept the invitation").click();
      await link(page, id).waitFor();
      await story(page);
    };
    await visit(`${home}/${new URL(url).hash}`, signedIn, { expected });
  }

  async function connectLink() {
    const refusal = await execute("userGetCurrent", {});
    assert.equal(refusal.isError, true);
    return refusal.content[0].text.match(/<(http[^>]*)>/)[1];
  }
  return { id, atGitea, execute, chat, browse, connectLink };
}

test("one person connects by OAuth, and another with a token", async () => {
  await ann.browse(async (page) => {
    await page.goto(await ann.connectLink());
    await button(page, "Continue to git").click();
    await page.locator("#user_name").fill("ann");
    await page.locator("#password").fill(PASSWORD);
    await page.keyboard.press("Enter");
    await page.locator("#authorize-app").click();
    await sees(page, "git is connected");
    assert.equal(page.url(), `${home}/#/authorized`);
  });
  const { sha1 } = await bob.atGitea("/users/bob/tokens", { name: "toolyard", scopes: ["all"] });
  await bob.browse(async (page) => {
    await page.goto(await cat.connectLink());
    await sees(page, "This link was made for another person");
    await page.goto(await bob.connectLink());
    await page.getByLabel("Token or key").fill(sha1);
    await button(page, "Connect").click();
    await sees(page, "git-token is connected");
  });
});

test("each writes under their own name, and cannot see the other's repository", async () => {
  for (const [person, other] of [
    [ann, bob],
    [bob, ann],
  ]) {
    const [own, others] = [person, other].map(({ id }) => ({ owner: id, repo: "diary" }));
    await person.execute("issueCreateIssue", { ...own, body: { title: "By MCP" } });
    await person.chat("issueCreateIssue", { ...own, body: { title: "By chat" } });
    const issues = await person.atGitea(`/repos/${person.id}/diary/issues`);
    const written = issues.map(({ title, user }) => `${title}: ${user.login}`).sort();
    assert.deepEqual(written, [`By MCP: ${person.id}`, `By chat: ${person.id}`]);

    for (const call of [person.execute, person.chat]) {
      assert.match(JSON.stringify(await call("repoGet", own)), new RegExp(`Plans of ${person.id}`));
      const refused = JSON.stringify(await call("repoGet", others));
      assert.match(refused, /404 Not Found/);
      assert.doesNotMatch(refused, /Plans of/);
    }
  }
});

test("a third is sent to connect, in chat too", async () => {
  const address = await cat.connectLink();
  await cat.browse(async (page) => {
    await page.goto(`${home}/#/tools/git__userGetCurrent`);
    await sees(page, "This tool needs an account at git");
    await link(page, "Chat").click();
    model.steps.push([{ name: "git__userGetCurrent", args: {} }], ["You must connect first."]);
    const turn = await ask(page, "Who am I? Use git__userGetCurrent");
    await link(turn, "Connect your account").click();
    await button(page, "Continue to git").waitFor();
    assert.equal(page.url(), address);
  });
});

test("a revoked token asks its person to connect again, and they can end the connection", async () => {
  await bob.atGitea("/users/bob/tokens/toolyard", undefined, "DELETE");
  assert.match((await bob.execute("userGetCurrent", {})).content[0].text, /connect again/);
  await bob.browse(async (page) => {
    await link(page, "bob").click();
    const row = page.getByRole("listitem").filter({ hasText: "git-token" });
    await sees(row, "Refused");
    await button(row, "Disconnect").click();
    await button(page.getByRole("dialog"), "Disconnect").click();
    await sees(row, "Not connected");
  });
});
