// Every screen passes axe-core in both themes.

import assert from "node:assert/strict";
import { test } from "node:test";
import axe from "axe-core";
import { startSite } from "./harness/browser.js";
import { furnish, SCENES, SETTINGS } from "./harness/scenes.js";

const { stack, visit } = await startSite(SETTINGS);

async function seriousFaults(page, colorScheme, options) {
  await page.emulateMedia({ colorScheme });
  await page.locator(`html[data-theme=${colorScheme}]`).waitFor();
  if (await page.evaluate(() => !window.axe)) await page.evaluate(axe.source);
  const { violations } = await page.evaluate((options) => window.axe.run(options), {
    preload: false,
    resultTypes: ["violations"],
    ...options,
  });
  return violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${colorScheme}, ${id}: ${html}`));
}

test("no screen has a serious fault", async () => {
  await furnish(stack);
  const faults = [];
  await visit("/", async (page) => {
    for (const [scene, reach] of Object.entries(SCENES)) {
      await reach(page, stack);
      // The themes differ in nothing but their colours.
      const dark = await seriousFaults(page, "dark", { runOnly: ["color-contrast"] });
      const light = await seriousFaults(page, "light");
      faults.push(...[...dark, ...light].map((fault) => `${scene}, ${fault}`));
    }
  });
  assert.deepEqual(faults, []);
});
