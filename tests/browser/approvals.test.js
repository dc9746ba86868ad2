// From registering an API to approving its writes, with the built-in planner.

import assert from "node:assert/strict";
import { test } from "node:test";
import { ask, button, link, sees } from "./harness/actions.js";
import { startSite } from "./harness/browser.js";
import { startShop } from "./harness/mocks.js";

const { stack, visit } = await startSite();
const hasty = await startSite({ TOOLYARD_APPROVAL_TIMEOUT: "1s" });
const approvalIn = (within) => within.getByRole("region", { name: "Approval" });

test("an API is registered and called, and its write runs only once approved", async () => {
  const shop = await startShop();
  await visit("/#/sources", async (page) => {
    await button(page, "Register an API").click();
    await page.getByLabel("Name").fill("shop");
    await page.getByLabel("URL of its OpenAPI document").fill(shop.specUrl);
    await button(page, "Register").click();
    await sees(page, "Registered shop, with 3 tools");

    await link(page, "Chat").click();
    await sees((await ask(page, "Get order 7")).locator(".answer"), "packed");

    const rejected = await ask(page, "Cancel order 8");
    await sees(rejected.locator(".timeline"), "waits for approval");
    await button(approvalIn(rejected), "Reject").click();
    await sees(rejected.locator(".answer"), "rejected");

    await sees(approvalIn(await ask(page, "Cancel order 7")), '"order_id": 7');
    assert.deepEqual(shop.requests, ["GET /orders/7"]);
    await page.reload();
    await button(approvalIn(page), "Approve").click();
    await sees(page.locator(".answer").last(), "cancelled");
    assert.equal(await approvalIn(page).count(), 0);
  });
  assert.deepEqual(shop.requests, ["GET /orders/7", "DELETE /orders/7"]);
});

test("a call from a tool's form is held if a policy says so", async () => {
  await stack.admin("/policies", { action: "approve", tools: "square_root" });
  await visit("/#/tools/square_root", async (page) => {
    await page.getByRole("textbox", { name: "number" }).fill("81");
    await button(page, "Run").click();
    await button(approvalIn(page), "Approve").click();
    await sees(page.getByRole("region", { name: "Result" }), '"result": 9');
  });
});

test("a tool's form follows a held call that is decided elsewhere", () =>
  visit("/#/tools/square_root", async (page) => {
    const decide = async (approve) => {
      const { approvals } = await stack.admin("/approvals?status=pending", undefined, "GET");
      await stack.admin(`/approvals/${approvals[0].id}`, { approve });
    };
    const result = page.getByRole("region", { name: "Result" });
    await page.getByRole("textbox", { name: "number" }).fill("16");
    await button(page, "Run").click();
    await approvalIn(page).waitFor();
    await decide(true);
    await sees(result, '"result": 4');

    await button(page, "Run").click();
    await approvalIn(page).waitFor();
    await link(page, "Documents").evaluate((it) => it.click());
    await page.goBack();
    await sees(result, "It waits under Approvals");
    assert.equal(await page.getByText("has ended").count(), 0);
    await decide(false);
    await sees(result, "was rejected");
  }));

async function newUser({ admin }, name) {
  return (await admin("/mcp/call/create_user", { name, email: `${name}@example.com` })).user_id;
}

test("a rejection is not shown as a failure, also after a reload", async () => {
  const id = await newUser(stack, "spared");
  await visit("/", async (page) => {
    await button(await ask(page, `Delete user ${id}`), "Reject").click();
    await sees(page.locator(".answer"), "was rejected, so it did not run");
    assert.doesNotMatch(await page.getByRole("article").innerText(), /failed/);
    await page.reload();
    await page.locator(".timeline").waitFor();
    assert.equal(await page.locator(".timing").innerText(), "rejected");
  });
});

test("a call that is decided elsewhere loses its buttons, and the answer can go on", async () => {
  const id = await newUser(stack, "elsewhere");
  await visit("/", async (page) => {
    const turn = await ask(page, `Delete user ${id}`);
    const { approvals } = await stack.admin("/approvals?status=pending", undefined, "GET");
    await stack.admin(`/approvals/${approvals[0].id}`, { approve: true });
    await sees(turn, "The call was decided elsewhere");
    assert.equal(await approvalIn(turn).count(), 0);
    await button(turn, "Continue").click();
    await sees(turn.locator(".answer"), "Done: delete_user.");
  });
});

test("a call whose approval expires loses its buttons, and can be asked for again", async () => {
  const id = await newUser(hasty.stack, "late");
  await hasty.visit("/", async (page) => {
    const turn = await ask(page, `Delete user ${id}`);
    await sees(turn, "The approval expired, and the call did not run.");
    assert.equal(await approvalIn(turn).count(), 0);
    await button(turn, "Ask again").click();
    await approvalIn(turn).waitFor();
  });
});

test("a script's approval lists its writes, with its code folded away", () =>
  visit("/", async (page) => {
    await sees(page, "What would you like to know?");
    const writes = [7, 8].map((order_id) => ({
      tool: "shop__cancelOrder",
      arguments: { order_id },
    }));
    const held = { id: "1", name: "run_script", arguments: { code: "cancelAll();", writes } };
    await page.evaluate(async (approval) => {
      const { approvalCard } = await import("/assets/ui/approval.js");
      document.querySelector(".thread").replaceChildren(approvalCard(approval, () => {}));
    }, held);
    await sees(page, "Run 2 writes of a script?");
    const listed = page.getByRole("list", { name: "Writes" }).getByRole("listitem");
    assert.match(await listed.last().innerText(), /^shop__cancelOrder\s+\{\s+"order_id": 8\s+\}/);
    assert.equal(await page.getByText("cancelAll();").isVisible(), false);
    await page.getByText("The script's code").click();
    await sees(page, "cancelAll();");
  }));
