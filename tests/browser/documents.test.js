import assert from "node:assert/strict";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { ask, button, link, sees, upload } from "./harness/actions.js";
import { startSite } from "./harness/browser.js";
import { pdfOf } from "./harness/pdf.js";

const { stack, visit } = await startSite();

const BICYCLES = `# Office bicycles

## Borrowing

The code of the bicycle shed is 4812. Sign the sheet, and see [the route map](routes.md).
`;
const ROUTES = "# Cycle routes\n\nThe river path reaches the station in ten minutes.\n";

test("an uploaded file is cited, and the citation opens its passage", () =>
  visit("/#/documents", async (page) => {
    await sees(page, "No documents yet");
    await upload(page, { "bicycles.md": BICYCLES, "routes.md": ROUTES });
    await sees(page, "2 of 2 files stored");

    await link(page, "Chat").click();
    await sees(page, "The built-in planner is answering");
    const turn = await ask(page, "What is the code of the bicycle shed?");
    await sees(turn.getByRole("list", { name: "Tool calls" }), "query_knowledge_base");
    await button(turn, "1").click();
    const passage = page.getByRole("dialog", { name: "Office bicycles" });
    await sees(passage, "The code of the bicycle shed is 4812.");

    await link(passage, "Open the document").click();
    await link(page.getByRole("list", { name: "Links to" }), "Cycle routes").click();
    await sees(page.getByRole("list", { name: "Linked from" }), "Office bicycles");
    await sees(page, "The river path reaches the station");
  }));

test("a dropped file is stored, and one that cannot be read says why", () =>
  visit(
    "/#/documents",
    async (page) => {
      const dataTransfer = await page.evaluateHandle(() => {
        const transfer = new DataTransfer();
        transfer.items.add(new File(["The plants are watered on Fridays."], "plants.txt"));
        transfer.items.add(new File(["%PDF-1.7 and nothing more"], "broken.pdf"));
        return transfer;
      });
      await page.getByText("Drop files, or choose them").dispatchEvent("drop", { dataTransfer });
      await sees(page, "1 of 2 files stored, 1 failed");
      const rows = page.getByRole("list", { name: "Uploads" }).getByRole("listitem");
      assert.match(await rows.first().innerText(), /broken\.pdf\s+Failed\s+.*PDF/);
      assert.match(await rows.last().innerText(), /plants\.txt\s+Added/);
    },
    { expected: /status of 422/ },
  ));

test("a document is found by a search, and deleted", async () => {
  const text = "The espresso machine is descaled monthly.";
  await stack.admin("/mcp/call/add_document", { document_id: "a/b?c#d", title: "Kitchen", text });
  await visit("/#/documents", async (page) => {
    await page.getByRole("searchbox").fill("cleaning the coffee maker");
    await page.getByRole("button", { name: text }).click();
    await link(page, "Open the document").click();
    await button(page, "Delete").click();
    await button(page.getByRole("dialog"), "Delete").click();
    await sees(page, "Deleted “Kitchen”");
  });
  const { documents } = await stack.admin("/mcp/call/list_documents", {});
  assert.ok(documents.every(({ title }) => title !== "Kitchen"));
});

const uploadsOf = (page) => page.getByRole("list", { name: "Uploads" });
const textOf = (page) => page.locator(".document-text");

async function storedAs(name) {
  const { documents } = await stack.admin("/mcp/call/list_documents", {});
  return documents.map((it) => it.document_id).filter((id) => id.includes(name));
}

async function openHit(page, question, shown) {
  await page.getByRole("searchbox").fill(question);
  await page.getByRole("button", { name: shown }).first().click();
  await link(page, "Open the document").click();
}

async function assertInSight(locator) {
  const { y } = await locator.boundingBox();
  assert.ok(y > 0 && y < locator.page().viewportSize().height, `it is at ${y}`);
}

async function chooseFolder(page, files) {
  const home = await mkdtemp(join(tmpdir(), "toolyard-"));
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(home, "team", path)), { recursive: true });
    await writeFile(join(home, "team", path), text);
  }
  await page.getByLabel("Choose a folder").setInputFiles(join(home, "team"));
  return () => rm(home, { recursive: true });
}

test("a long PDF opens at the passage, with page numbers, and keeps its warning", () =>
  visit("/#/documents", async (page) => {
    // Short pages of long words fill two parts of the text, and give little to embed.
    const line = (page, row) => `Entry ${page}.${row} ${"telecommunications ".repeat(5)}`;
    const pages = Array.from({ length: 23 }, (_, page) =>
      Array.from({ length: 8 }, (_, row) => line(page + 1, row)),
    );
    pages[1] = [];
    pages[22] = ["The lighthouse lamp is polished with beeswax."];
    await upload(page, { "log.pdf": pdfOf(pages) });
    await page.getByText("1 of 1 file stored").waitFor({ timeout: 120_000 });
    await openHit(page, "lighthouse lamp", "beeswax");
    await sees(textOf(page).locator("mark"), "beeswax");

    await page.reload();
    await assertInSight(textOf(page).locator("mark"));
    await assertInSight(page.getByRole("heading", { name: "Page 23" }));
    await sees(page, /These pages .*: 2\./);
    await button(page, "Show earlier text").click();
    await page.getByRole("heading", { name: "Page 1", exact: true }).waitFor();
    assert.match(await textOf(page).innerText(), /Page 3\s+Entry 3\.0 /);
  }));

test("a hit shows the words that matched, however deep they stand", async () => {
  const text = `${"Nothing happens here. ".repeat(30)}The gutters are rinsed in March.`;
  await stack.admin("/mcp/call/add_document", { title: "Roof", text });
  await visit("/#/documents", async (page) => {
    await page.getByRole("searchbox").fill("rinsing the gutter");
    const excerpt = page.getByRole("button", { name: "Roof" }).locator(".excerpt");
    await sees(excerpt, /^… .{0,40}gutters/);
    assert.deepEqual(await excerpt.locator("mark").allInnerTexts(), ["gutters", "rinsed"]);
  });
});

test("front matter is no heading, and links lead to documents and to headings", () =>
  visit("/#/documents", async (page) => {
    const filler = "More follows.\n\n".repeat(40);
    await upload(page, {
      "tools.md": `# Tools\n\n${filler}## Saws & files\n\nThe 🪚 fretsaw hangs **left**.\n\n[Up](#tools)`,
      "shed.md": "---\ntitle: Shed\n---\nSee [the saws](./tools.md#saws--files) and [none](no.md).",
    });
    await page.getByRole("link", { name: "shed.md" }).click();
    await sees(textOf(page), "and none.");
    assert.equal(await textOf(page).getByRole("heading").count(), 0);
    assert.deepEqual(await textOf(page).getByRole("link").allInnerTexts(), ["the saws"]);
    await link(page, "the saws").click();
    await assertInSight(page.locator(":focus", { hasText: /^Saws & files$/ }));
    await link(page, "Up").click();
    await assertInSight(page.locator("h1:focus"));

    await openHit(page, "fretsaw", "fretsaw");
    await assertInSight(page.locator("mark:focus"));
    const marked = await textOf(page).locator("mark").allInnerTexts();
    assert.deepEqual(marked, ["The 🪚 fretsaw hangs ", "left", ".", "Up"]);
  }));

test("a file replaces another only when the user says so, and the open text follows", () =>
  visit("/#/documents", async (page) => {
    await upload(page, { "door.txt": "The door code is 1111." });
    await page.getByRole("link", { name: "door.txt" }).click();
    await sees(textOf(page), "1111");
    await upload(page, { "door.txt": "The door code is 2222." });
    await sees(page, "1 of 2 files stored, 1 to decide");
    const kept = await stack.admin("/mcp/call/get_document", { document_id: "door.txt" });
    assert.match(kept.text, /1111/);
    await button(uploadsOf(page), "Replace").click();
    await sees(textOf(page), "2222");
  }));

test("two files of one name are not both called stored, and both can be kept", () =>
  visit("/#/documents", async (page) => {
    const file = (text) => ({
      name: "memo.txt",
      mimeType: "text/plain",
      buffer: Buffer.from(text),
    });
    await page.getByLabel("Drop files").setInputFiles([file("Buy tea."), file("Book a van.")]);
    await sees(page, "1 of 2 files stored, 1 to decide");
    await button(page, "Keep both").click();
    await sees(page, "2 of 2 files stored");
    assert.deepEqual(await storedAs("memo"), ["memo (2).txt", "memo.txt"]);
  }));

test("a folder can be chosen, and a changed file from it replaces its old version", () =>
  visit("/#/documents", async (page) => {
    const files = { "a/rota.md": "Mondays.", "b/rota.md": "Fridays.", ".git/rota.md": "Hidden." };
    const tidy = await chooseFolder(page, files);
    await sees(page, "2 of 2 files stored").finally(tidy);
    for (const folder of ["a", "b"]) await sees(page.locator(".results"), `team/${folder}/rota.md`);

    await upload(page, { "rota.md": "Saturdays." });
    await button(page, "Replace team/b/rota.md").click();
    await sees(uploadsOf(page), "Replaced");
    assert.deepEqual(await storedAs("rota"), ["team/a/rota.md", "team/b/rota.md"]);
  }));

test("a file is found by its name", () =>
  visit("/#/documents", async (page) => {
    await upload(page, { "zebra-crossing.md": "# Minutes\n\nNothing was decided." });
    await stack.admin("/mcp/call/add_document", { title: "Zoo", text: "A zebra is crossing." });
    await sees(page, "1 of 1 file stored");
    await page.getByRole("searchbox").fill("zebra-crossing.md");
    await sees(page, "Closest passages");
    assert.match(await page.locator(".results li").first().innerText(), /^Minutes/);
  }));

test("a citation of a deleted document says so", async () => {
  const document = { document_id: "ferry", title: "Ferry", text: "The ferry leaves at dawn." };
  await stack.admin("/mcp/call/add_document", document);
  await visit(
    "/",
    async (page) => {
      const turn = await ask(page, "When does the ferry leave?");
      await stack.admin("/mcp/call/delete_document", { document_id: "ferry" });
      await button(turn, "1").click();
      await sees(page.getByRole("dialog"), "This document has been deleted");
      assert.equal(await link(page, "Open the document").count(), 0);
    },
    { expected: /status of 404/ },
  );
});
