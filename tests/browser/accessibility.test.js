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

const MOST_TAB_STOPS = 200;

/** The controls of the page, or of its open dialog, that Tab does not reach. */
async function unreachable(page) {
  const controls = await page.evaluateHandle(() => {
    const within = document.querySelector("dialog:modal") ?? document;
    const all = within.querySelectorAll("a[href], button, input, select, textarea, summary");
    // The arrow keys move within a group of radio buttons.
    const isStop = (it) => !it.matches(":disabled, [type=radio]:not(:checked)");
    const left = new Set([...all].filter((it) => isStop(it) && it.checkVisibility()));
    left.delete(document.activeElement);
    document.onkeyup = () => left.delete(document.activeElement);
    return left;
  });
  const left = () =>
    controls.evaluate((all) =>
      [...all].filter((it) => it.isConnected).map((it) => `${it.localName} ${it.textContent}`),
    );
  for (let press = 0; press < MOST_TAB_STOPS && (await left()).length > 0; press++) {
    await page.keyboard.press("Tab");
  }
  return left();
}

test("no screen has a serious fault, or a control that Tab skips", async () => {
  await furnish(stack);
  const faults = [];
  await visit("/", async (page) => {
    for (const [scene, reach] of Object.entries(SCENES)) {
      await reach(page, stack);
      // The themes differ in nothing but their colours.
      const dark = await seriousFaults(page, "dark", { runOnly: ["color-contrast"] });
      const light = await seriousFaults(page, "light");
      const skipped = (await unreachable(page)).map((html) => `skipped by Tab: ${html}`);
      faults.push(...[...dark, ...light, ...skipped].map((fault) => `${scene}, ${fault}`));
    }
  });
  assert.deepEqual(faults, []);
});
