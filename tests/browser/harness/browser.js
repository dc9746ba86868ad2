// Chromium, and a visit to the page that fails on any error in its console.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { startStack } from "./stack.js";

const WEB = join(import.meta.dirname, "../../../services/backend/web");
const PATIENCE_MS = 30_000;
export const PHONE = { viewport: { width: 375, height: 740 }, isMobile: true, hasTouch: true };

export function launchChromium(options) {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error("Install Chromium, or name its program in CHROMIUM.");
  return chromium.launch({ executablePath, ...options });
}

export async function newPage(browser, stack, options = {}) {
  const context = await browser.newContext({
    baseURL: stack.url,
    viewport: { width: 1200, height: 760 },
    permissions: ["clipboard-read", "clipboard-write"],
    ...options,
  });
  context.setDefaultTimeout(PATIENCE_MS);
  if (process.env.WEB_FROM_DISK) await serveFromDisk(context, new URL(stack.url).port);
  return context.newPage();
}

async function serveFromDisk(context, port) {
  const at = (path) => (url) => url.port === port && path.test(url.pathname);
  await context.route(at(/^\/assets\/.*\.(css|js)$/), (route) =>
    route.fulfill({ path: join(WEB, route.request().url().split("/assets/")[1]) }),
  );
  await context.route(at(/^\/$/), async (route) =>
    route.fulfill({ response: await route.fetch(), path: join(WEB, "index.html") }),
  );
}

/** A stack and a browser that last as long as the file's tests. */
export async function startSite(settings) {
  const browser = await launchChromium();
  after(() => browser.close());
  const stack = await startStack(settings);
  after(stack.stop);

  /** `expected` matches the errors that the story provokes: Chromium logs even a 404 as one. */
  async function visit(address, story, { expected, ...options } = {}) {
    const page = await newPage(browser, stack, options);
    const faults = [];
    const report = (fault) => expected?.test(fault) || faults.push(fault);
    page.on("pageerror", (error) => report(error.message));
    page.on("console", (message) => message.type() === "error" && report(message.text()));
    page.on("request", (sent) => sent.url().startsWith(`${stack.url}/`) || report(sent.url()));
    try {
      await page.goto(address);
      await story(page);
    } catch (cause) {
      const shown = await page.locator("body").innerText();
      throw new Error(`${cause.message}\nThe page showed:\n${shown}\n${faults}`, { cause });
    } finally {
      await page.context().close();
    }
    assert.deepEqual(faults, []);
  }
  return { stack, visit };
}
