// What a user does, by the names that they see.

export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const link = (within, name) => within.getByRole("link", { name, exact: true });

/** Waits until `text` shows. */
export function sees(within, text) {
  return within.getByText(text).filter({ visible: true }).first().waitFor();
}

/** Sends a message, and returns its turn without waiting for the reply. */
export async function say(page, message) {
  const turns = page.getByRole("article");
  const before = await turns.count();
  await button(page, "Send").waitFor();
  await page.getByRole("textbox", { name: "Message" }).fill(message);
  await page.keyboard.press("Enter");
  return turns.nth(before);
}

/** Sends a message, and returns its turn when the reply is complete. */
export async function ask(page, message) {
  const turn = await say(page, message);
  await button(turn, "Copy the answer").waitFor();
  return turn;
}

/** On the documents page. `files` maps a name to a text. */
export function upload(page, files) {
  const chosen = Object.entries(files).map(([name, text]) => ({
    name,
    mimeType: "application/octet-stream",
    buffer: Buffer.from(text),
  }));
  return page.getByLabel("Drop files").setInputFiles(chosen);
}

export function copiedText(page) {
  return page.evaluate(() => navigator.clipboard.readText());
}

/** The entry of a list that has `text` in it. */
export function row(within, text) {
  return within.getByRole("listitem").filter({ hasText: text, visible: true });
}

/** Fills the open dialog's fields by their labels, and presses its button. */
export async function submit(page, verb, values = {}) {
  const dialog = page.getByRole("dialog");
  for (const [label, value] of Object.entries(values)) {
    const field = dialog.getByLabel(label, { exact: true });
    await (typeof value === "boolean" ? field.setChecked(value) : field.fill(value));
  }
  await button(dialog, verb).click();
}
