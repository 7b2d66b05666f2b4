// Chromium writes cookies out only every 30 s, and those of a session never, so a restart would end most logins.
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import type { BrowserContext, Cookie } from "playwright-core";

/** A site may renew its cookies between calls. */
const SAVE_EVERY_MS = 5000;

async function restore(context: BrowserContext, file: string): Promise<void> {
  const cookies: Cookie[] = JSON.parse(readFileSync(file, "utf8"));
  // Chromium's own copy may still hold a login that has ended.
  await context.clearCookies();
  // One cookie that it will not take back fails the whole list.
  await context.addCookies(cookies).catch(() => Promise.allSettled(cookies.map((one) => context.addCookies([one]))));
}

/** Restores the cookies, and returns the function that saves them. */
export async function keepCookies(context: BrowserContext, file: string): Promise<() => Promise<void>> {
  // Without a file to read, Chromium's own copy is the best that there is.
  await restore(context, file).catch(() => {});
  let written = "";
  async function save(): Promise<void> {
    const cookies = await context.cookies().catch(() => undefined);
    const json = JSON.stringify(cookies);
    if (!cookies || json === written) return;
    writeFileSync(`${file}.new`, json, { mode: 0o600 });
    renameSync(`${file}.new`, file);
    written = json;
  }
  const timer = setInterval(save, SAVE_EVERY_MS);
  context.on("close", () => clearInterval(timer));
  return save;
}
