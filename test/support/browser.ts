// A real Chromium that can reach nothing but loopback, and knows nothing of this machine's user.

import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { type BrowserContextOptions, chromium, type Locator } from "playwright-core";
import { afterAll, beforeEach, expect } from "vitest";
import { onEnd } from "./lifetime.ts";
import { SYSTEM_PATH } from "./programs.ts";

// The headless shell is the same engine without the windows, which a full browser draws for each profile.
const NAMES = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"];
const MISSING = "There is no Chromium: put one on PATH or set CHROMIUM_PATH";

export function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const candidates = NAMES.flatMap((name) => folders.map((folder) => join(folder, name)));
  return process.env.CHROMIUM_PATH || candidates.find((path) => existsSync(path));
}

/**
 * Call at the top of a test file, whose tests then share one browser. Without Chromium they skip and say why, except
 * in CI, where they fail. Returns a function that opens a page in a fresh profile, which ends with its test, or
 * with the `shared` thing that opened it.
 */
export function useBrowser() {
  const executablePath = findChromium();
  let home: string | undefined;
  let launching: ReturnType<typeof chromium.launch> | undefined;

  if (!executablePath) console.warn(`${MISSING}. The browser tests cannot run`);
  beforeEach(({ skip }) => {
    if (executablePath) return;
    if (process.env.CI === "true") throw new Error(MISSING);
    skip(MISSING);
  });
  afterAll(async () => {
    await (await launching)?.close();
    if (home) rmSync(home, { recursive: true, force: true });
  });

  return async function newPage(options: BrowserContextOptions = {}) {
    home ??= mkdtempSync(join(tmpdir(), "claw-browser-"));
    launching ??= chromium.launch({
      executablePath,
      env: { HOME: home, PATH: SYSTEM_PATH, LANG: "C.UTF-8" },
      args: [
        "--disable-background-networking",
        "--disable-component-update",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        // Pages live for seconds, too short for a GPU process or V8's optimisers to pay for themselves.
        "--disable-gpu",
        "--disable-software-rasterizer",
        "--in-process-gpu",
        "--js-flags=--no-opt --no-maglev --single-threaded-gc",
      ],
    });
    // An animation would have a frame drawn in software sixty times a second.
    const usual = { viewport: { width: 1200, height: 800 }, reducedMotion: "reduce" } as const;
    const context = await (await launching).newContext({ ...usual, ...options });
    // A page that throws, or does what its content policy forbids, fails the test whatever else it shows.
    const faults: string[] = [];
    context.on("weberror", (thrown) => faults.push(thrown.error().stack || String(thrown.error())));
    context.on("console", (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()));
    onEnd(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    return context.newPage();
  };
}

/** Polls the visible texts of whatever matches: `await textsOf(locator).toEqual([...])`. */
export const textsOf = (locator: Locator) => expect.poll(() => locator.allInnerTexts(), { interval: 150 });
