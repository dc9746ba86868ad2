// Saves every page, in both themes and at phone width, to the folder that is named.

import { join } from "node:path";
import { launchChromium, newPage, PHONE } from "./harness/browser.js";
import { furnish, SCENES, SETTINGS } from "./harness/scenes.js";
import { startStack } from "./harness/stack.js";

const LOOKS = {
  light: { colorScheme: "light" },
  dark: { colorScheme: "dark" },
  phone: { colorScheme: "light", ...PHONE },
};

const browser = await launchChromium();
try {
  for (const [look, options] of Object.entries(LOOKS)) await saveScenes(look, options);
} finally {
  await browser.close();
}

/** Scenes change what is stored, so each look gets a stack of its own. */
async function saveScenes(look, options) {
  const stack = await startStack(SETTINGS);
  try {
    await furnish(stack);
    const page = await newPage(browser, stack, options);
    await page.goto("/");
    for (const [scene, reach] of Object.entries(SCENES)) {
      await reach(page, stack);
      await page.screenshot({ path: join(process.argv[2], `${scene}-${look}.png`) });
    }
    await page.close();
  } finally {
    await stack.stop();
  }
}
