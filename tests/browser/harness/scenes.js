// Every screen of the page, on a stack that has some of everything.

import { ask, button, link, row, sees, submit, upload } from "./actions.js";
import { startShop } from "./mocks.js";
import { changeATool, startDesk, startNotes } from "./upstreams.js";

export const SETTINGS = { TOOLYARD_SAMPLES: "true", TOOLYARD_AUTH: "required" };

export async function furnish(stack) {
  const [shop, desk, notes] = [await startShop(), await startDesk(), await startNotes()];
  const auth = { type: "header", name: "Authorization", per_person: true };
  const code = "return await tools.shop__getOrder({ order_id: 7 });";
  const entries = [
    ["/apis", { name: "shop", spec_url: shop.specUrl }],
    ["/apis", { name: "desk", spec_url: desk.specUrl }],
    ["/apis", { name: "billing", spec_url: desk.specUrl, auth }],
    ["/servers", { name: "notes", url: notes.endpoint, pin: true }],
    ["/servers", { name: "tracker", url: `${stack.gateway}/nothing` }],
    ["/people", { id: "lead", name: "Team lead", groups: ["support"], scopes: ["admin"] }],
    ["/people", { name: "Support agent", email: "agent@example.com", groups: ["support"] }],
    ["/keys", { name: "laptop", person: "lead", scopes: ["write"] }],
    ["/keys", { name: "nightly report", tools: ["shop__*"] }],
    ["/policies", { action: "approve", tools: "desk__add*" }],
    ["/policies", { action: "deny", tools: "delete_*", groups: ["contractors"] }],
    ["/skills", { name: "orders", description: "Look orders up.", tools: ["shop__*"] }],
    ["/agents", { name: "Shop assistant", skills: ["orders"] }],
    ["/scripts", { name: "order", description: "Get an order.", code, read_only: true }],
    ["/mcp/call/desk__addTicket", { body: { title: "Replace the badge reader" } }],
  ];
  for (const [path, body] of entries) await stack.admin(path, body);
  await changeATool(stack, notes);
}

/** A page that is reached by its address, once it shows `texts` and has loaded. */
function at(address, ...texts) {
  return async (page) => {
    await page.goto(`/#/${address}`);
    for (const text of texts) await sees(page.getByRole("main"), text);
    await page.locator(".waiting:visible").first().waitFor({ state: "detached" });
  };
}

function dialogOf(name) {
  return async (page) => {
    await button(page, name).first().click();
    await page.getByRole("dialog").waitFor();
  };
}

/** In order: each starts where the last ended. */
export const SCENES = {
  "sign-in": (page) => sees(page, "Sign in to Toolyard"),
  async invitation(page, stack) {
    await page.goto((await stack.admin("/people/lead/invitations")).url);
    await sees(page, "You are invited");
  },
  async welcome(page) {
    await button(page, "Accept the invitation").click();
    await sees(page, "Invite someone");
  },
  async chat(page) {
    await ask(page, "Add 1 to 4 and multiply the result by 2");
    await ask(page, "How many vacation days do I get?");
  },
  async passage(page) {
    await button(page, "1").click();
    await page.locator(".passage .prose").waitFor();
  },
  async document(page) {
    await link(page, "Open the document").click();
    await sees(page, "Delete");
  },
  async uploads(page) {
    await link(page, "Documents").click();
    await upload(page, { "wifi.md": "# Guest wifi\n\nAsk at the desk.", "scan.pdf": "%PDF-1.7" });
    await sees(page, "1 failed");
  },
  async search(page) {
    await button(page, "Clear").click();
    await page.getByRole("searchbox").fill("who is paged at night?");
    await sees(page, "Closest passages");
  },
  async "collection-form"(page) {
    await page.goto("/#/collections");
    await button(page, "New collection").click();
    await page.getByRole("dialog").getByLabel("Source").selectOption("A Git repository");
    await button(page, "Add a reader").click();
  },
  async sync(page, stack) {
    const fields = { Name: "wiki", "Name of the reader": "support" };
    await submit(page, "Add", { ...fields, Address: `${stack.gateway}/wiki.git` });
    await page.getByRole("region", { name: "Sync" }).getByRole("alert").waitFor();
  },
  async approval(page) {
    await page.goto("/#/chat");
    await ask(page, "Cancel order 7");
  },
  catalogue: at("tools", "add_numbers"),
  async tool(page) {
    await page.goto("/#/tools/shop__createOrder");
    await page.getByLabel("item").fill("Green tea");
    await button(page, "Run").click();
    await sees(page, "Result");
  },
  async table(page) {
    await at("tools/desk__listTickets", "names no arguments")(page);
    await button(page, "Run").click();
    await sees(page, "Renew the certificate");
  },
  connect: at("connect", "VS Code"),
  sources: at("sources", "3 tools", "Not working"),
  async register(page) {
    await button(row(page, "billing"), "Edit").click();
    await sees(page, "Base URL");
  },
  changes: at("changes", "Withheld"),
  skills: at("skills", "Shop assistant"),
  "agent-form": dialogOf("Add an agent"),
  scripts: at("scripts", "Get an order."),
  "script-form": dialogOf("Add a script"),
  inbox: at("approvals", "desk__addTicket"),
  async held(page) {
    await link(page, "desk__addTicket").click();
    await button(page, "Approve").waitFor();
  },
  status: at("status", "tracker", "shop__cancelOrder"),
  people: at("people", "2 members"),
  "person-form": dialogOf("Edit"),
  person: at("people/support-agent", "No keys yet"),
  keys: at("keys", "nightly report"),
  "key-form": dialogOf("Create a key"),
  policies: at("policies", "contractors"),
  async usage(page) {
    await at("usage", "Tool calls")(page);
    await button(page, "Set a budget").click();
    await submit(page, "Save", { For: "group:support", "Tokens a day": "2000000" });
    await sees(page, "of 2,000,000");
  },
  audit: at("audit", "records"),
  record: dialogOf("shop__cancelOrder"),
  account: at("account", "billing", "laptop"),
  connection: at("connections/billing", "Token or key"),
  async consent(page, stack) {
    const redirect_uri = `${stack.gateway}/health/live`;
    const client = { client_name: "Editor", redirect_uris: [redirect_uri] };
    const query = new URLSearchParams({
      client_id: (await stack.admin("/oauth/register", client)).client_id,
      redirect_uri,
      response_type: "code",
      code_challenge: "c".repeat(43),
      code_challenge_method: "S256",
    });
    const sent = await fetch(`${stack.gateway}/oauth/authorize?${query}`, { redirect: "manual" });
    await page.goto(sent.headers.get("location"));
    await sees(page, "Connect Editor?");
  },
};
