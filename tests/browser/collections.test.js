import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { ask, button, link, sees, upload } from "./harness/actions.js";
import { startSite } from "./harness/browser.js";

const site = await startSite({ TOOLYARD_AUTH: "required" });
const { stack } = site;

/** Signed in with `key`, which is an admin's unless one is given. */
function visit(address, story, { key = stack.token, ...options } = {}) {
  async function signedIn(page) {
    await page.getByLabel("API key").fill(key);
    await button(page, "Sign in").click();
    await link(page, "Chat").waitFor();
    await story(page);
  }
  return site.visit(address, signedIn, options);
}

/** Serves `pages` by their paths, and gives its address. A page may be a promise. */
async function serve(pages, requests = []) {
  const server = createServer(async (request, response) => {
    requests.push(request);
    const page = await pages[request.url];
    response.writeHead(page ? 200 : 404, { "content-type": "text/html" }).end(page);
  }).listen(0, "127.0.0.1");
  after(() => server.close());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

const RATES = [
  "Overtime on a Sunday pays 8*1.5*20 euros, kept as __daily__ in C:\\data\\*.bak",
  "# of Sunday overtime shifts: 40",
  "- 15 degrees is too cold for Sunday overtime",
].join("\n");

async function seesAsWritten(within) {
  await sees(within, "8*1.5*20 euros");
  assert.ok((await within.innerText()).includes(RATES), await within.innerText());
  assert.equal(await within.locator("em, strong, h1, li").count(), 0);
}

test("plain text is shown and quoted as it is written", () =>
  visit("/#/documents", async (page) => {
    await upload(page, { "rates.txt": RATES });
    await page.getByRole("link", { name: "rates.txt" }).click();
    await seesAsWritten(page.locator(".document-text"));

    await page.getByRole("searchbox").fill("overtime");
    await page.getByRole("button", { name: "8*1.5*20 euros" }).click();
    await seesAsWritten(page.getByRole("dialog").locator(".passage"));
    await page.keyboard.press("Escape");

    await link(page, "Chat").click();
    const turn = await ask(page, "What does overtime on a Sunday pay?");
    await seesAsWritten(turn.getByRole("figure"));
  }));

test("with several collections, a file goes only where it is sent", async () => {
  await stack.admin("/collections", { name: "hr", readers: ["group:hr"] });
  await stack.admin("/mcp/call/add_document", { title: "Canteen", text: "It opens at noon." });
  await visit("/#/documents", async (page) => {
    const files = { "pay.md": "# Pay bands\n\nBand C starts at 61,000." };
    await upload(page, files);
    await sees(page, "First choose the collection");
    await sees(page, "Canteen");
    const target = page.getByLabel("Add files to");
    assert.match(await target.innerText(), /default \(everyone may read it\)/);

    await target.selectOption("hr");
    await upload(page, files);
    const row = page.getByRole("link", { name: "Pay bands" });
    assert.match(await row.innerText(), /hr · \w+ \d+, 20\d\d/);
    await page.getByRole("combobox", { name: "Collection", exact: true }).selectOption("hr");
    await page.getByRole("heading", { name: "1 document", exact: true }).waitFor();
    await page.getByRole("searchbox").fill("canteen");
    await sees(page, /Closest passages|Nothing found/);
    assert.equal(await page.getByText("It opens at noon.").count(), 0);
  });
  const { documents } = await stack.admin("/mcp/call/list_documents", {});
  const stored = documents.filter(({ title }) => title === "Pay bands");
  assert.deepEqual(
    stored.map((it) => [it.document_id, it.collection]),
    [["hr/pay.md", "hr"]],
  );
});

test("a citation links to the original, if that is on the web", async () => {
  const pages = { "/ferry/": "<h1>Ferry</h1><p>The island ferry leaves at dawn." };
  const url = `${await serve(pages)}/ferry/`;
  await stack.admin("/collections", { name: "travel", source: { kind: "web", url } });
  while ((await stack.admin("/collections/travel", undefined, "GET")).sync.state !== "idle") {
    await new Promise((resume) => setTimeout(resume, 100));
  }

  await visit("/", async (page) => {
    const turn = await ask(page, "When does the island ferry leave?");
    const original = link(turn, "Original");
    assert.equal(await original.getAttribute("href"), url);
    assert.match(await original.getAttribute("rel"), /noopener/);
    await button(turn, "1").click();
    const passage = page.getByRole("dialog");
    await sees(passage, "travel · ");
    assert.equal(await link(passage, "Open the original").getAttribute("href"), url);

    await page.route("**/api/documents/*", async (route) => {
      const json = await (await route.fetch()).json();
      await route.fulfill({ json: { ...json, url: "javascript:alert(1)" } });
    });
    await link(passage, "Open the document").click();
    await sees(page.locator(".document-text"), "leaves at dawn");
    assert.equal(await link(page, "Open the original").count(), 0);
  });
});

test("a person who may only read is offered nothing that writes", async () => {
  await stack.admin("/collections", { name: "open", readers: ["everyone"] });
  await stack.admin("/mcp/call/add_document", { title: "Lobby", text: "It has a fountain." });
  const { key } = await stack.admin("/keys", { name: "reader", scopes: ["read"] });
  async function story(page) {
    await page.getByRole("link", { name: "Lobby" }).click();
    await sees(page, "It has a fountain.");
    assert.equal(await button(page, "Delete").count(), 0);
    assert.equal(await page.getByText("Drop files").isVisible(), false);

    await link(page, "Collections").click();
    await page.getByRole("link", { name: "open" }).click();
    await sees(page, "You may search and read its documents.");
    assert.equal(await page.getByRole("main").getByRole("button").count(), 0);
  }
  await visit("/#/documents", story, { key });
});

test("a collection is added, synced, changed and removed", async () => {
  const [slow, requests] = [Promise.withResolvers(), []];
  const pages = {
    "/help/": '<h1>Help</h1><p>Start here. <a href="a">A</a> <a href="b">B</a>',
    "/help/a": slow.promise,
    "/help/b": "<h1>Billing</h1><p>Pay monthly.",
  };
  const url = `${await serve(pages, requests)}/help/`;
  const stored = () => stack.admin("/collections/help", undefined, "GET");
  async function story(page) {
    const [form, sync] = [page.getByRole("dialog"), page.getByRole("region", { name: "Sync" })];
    await link(page, "Collections").click();
    await button(page, "New collection").click();
    await form.getByLabel("Name", { exact: true }).fill("help");
    await button(form, "Add a reader").click();
    await form.getByLabel("Name of the reader").fill("support");
    await form.getByLabel("Source").selectOption("A web site");
    await form.getByLabel("Address").fill(url);
    await form.getByLabel("Headers").fill("X-Token: s3cret");
    await form.getByLabel("Sync every").fill("often");
    await button(form, "Add").click();
    await sees(form.getByRole("alert"), "“Sync every”: expected a time");
    await form.getByLabel("Sync every").fill("1d");
    await button(form, "Add").click();
    await sync.getByRole("progressbar").waitFor();
    slow.resolve("<h1>Access</h1><p>Ask the desk.");
    await sees(sync, "3 added");
    await sees(page, "Group support");

    await button(page, "Edit").click();
    await button(form, "Add a writer").click();
    await form.getByLabel("Kind of writer").selectOption("Everyone");
    await form.getByLabel("Sync every").fill("");
    await button(form, "Save").click();
    await form.waitFor({ state: "hidden" });
    await sees(page, "On request");
    const { readers, writers } = await stored();
    assert.deepEqual([readers, writers], [["group:support"], ["everyone"]]);

    await sees(sync, "3 unchanged");
    pages["/help/"] = "<h1>Help</h1><p>Start here.";
    await button(sync, "Sync now").click();
    await sees(sync, "2 documents that the source no longer lists");
    await button(sync, "Remove them").click();
    await button(form, "Remove").click();
    await sees(sync, "2 removed");
    assert.equal(requests.at(-1).headers["x-token"], "s3cret");

    delete pages["/help/"];
    await button(sync, "Sync now").click();
    await sees(sync.getByRole("alert"), "The site has no page at");
    await button(page, "Remove").click();
    await sees(form, "its 1 document will be gone");
    await button(form, "Remove").click();
    await sees(page, "Removed “help”");
  }
  await visit("/#/documents", story, { expected: /status of 400/ });
  await assert.rejects(stored(), /no collection named/);
});
