import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { ask, button, link, sees, upload } from "./harness/actions.js";
import { startSite } from "./harness/browser.js";

const { stack, visit } = await startSite();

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
  const site = createServer((request, response) => {
    response.writeHead(request.url === "/ferry/" ? 200 : 404, { "content-type": "text/html" });
    response.end("<h1>Ferry</h1><p>The island ferry leaves at dawn.");
  }).listen(0, "127.0.0.1");
  after(() => site.close());
  await once(site, "listening");
  const url = `http://127.0.0.1:${site.address().port}/ferry/`;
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
