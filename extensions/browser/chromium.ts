// Finds and starts Chromium. The container has no network, so these flags decide what works, not what is allowed.
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { enableCompileCache, flushCompileCache } from "node:module";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { ClawError } from "claw/sdk";
import type * as Playwright from "playwright-core";
import { keepCookies } from "./cookies.ts";
import type { Profile } from "./profiles.ts";

/** A browser as its tabs need it, however it came about. */
export interface Opened {
  context: Playwright.BrowserContext;
  /** Puts its logins on disk. */
  save?(): Promise<void>;
  close(): Promise<void>;
}

/** The headless shell is the same engine at half the memory. */
const NAMES =
  "chromium-headless-shell chrome-headless-shell chromium chromium-browser google-chrome google-chrome-stable brave-browser microsoft-edge";
const INSTALL =
  "Under bubblewrap, install your system's package (`apt install chromium`); one in /opt, a snap or your " +
  "home is out of sight. Under Docker, run `claw sandbox build --browser`";
const DOWNLOADS = join(homedir(), "downloads");
const CONTEXT = { viewport: { width: 1280, height: 800 }, reducedMotion: "reduce", acceptDownloads: true } as const;
const FLAGS = [
  `--proxy-server=${process.env.HTTP_PROXY}`,
  // Or loopback would mean the container's own.
  "--proxy-bypass-list=<-loopback>",
  "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
  "--component-updater=url-source=about:blank",
  // A process for each advertiser's frame would pass the container's limit on threads.
  "--disable-site-isolation-trials",
  "--enable-aggressive-domstorage-flushing",
  "--js-flags=--max-old-space-size=768",
  "--disk-cache-size=50000000",
  "--disable-gpu",
];

let loaded: Promise<typeof Playwright> | undefined;

export function playwright(): Promise<typeof Playwright> {
  if (loaded) return loaded;
  rmSync(DOWNLOADS, { recursive: true, force: true });
  enableCompileCache(join(homedir(), "compiled"));
  // The process is killed, never left to exit, which is when Node would write the cache.
  loaded = import("playwright-core").finally(flushCompileCache);
  return loaded;
}

export function findChromium({ executablePath }: Profile): string {
  const wanted = executablePath?.trim();
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found = (wanted ? [wanted] : NAMES.split(" "))
    .flatMap((name) => (name.includes("/") ? name : folders.map((folder) => join(folder, name))))
    .find((path) => existsSync(path));
  if (found) return found;
  if (!wanted) throw new ClawError("NO_BROWSER", "The browser's container has no Chromium", INSTALL);
  const message = `The browser's container has nothing at ${wanted}, which the config gives as executablePath`;
  throw new ClawError("NO_BROWSER", message, `Unset that to have Chromium found. ${INSTALL}`);
}

function launchOptions(profile: Profile, extraArgs: string[]): Playwright.LaunchOptions {
  const args = [...extraArgs, ...FLAGS];
  return { executablePath: findChromium(profile), args, downloadsPath: DOWNLOADS, timeout: 60_000 };
}

function failedStart(error: Error): never {
  throw new ClawError("BROWSER_FAILED", `Chromium did not start: ${error.message.slice(0, 600)}`, INSTALL);
}

export async function openLasting(profile: Profile, extraArgs: string[]): Promise<Opened> {
  const options = { ...launchOptions(profile, extraArgs), ...CONTEXT };
  const folder = join(homedir(), "profiles", `profile-${encodeURIComponent(profile.name)}`);
  mkdirSync(folder, { recursive: true });
  // A killed Chromium leaves its lock, under a process id that means another process in this container.
  for (const name of ["Lock", "Socket", "Cookie"]) rmSync(join(folder, `Singleton${name}`), { force: true });
  const context = await (await playwright()).chromium.launchPersistentContext(folder, options).catch(failedStart);
  const save = await keepCookies(context, join(folder, "claw-cookies.json"));
  return { context, save, close: () => save().finally(() => context.close()) };
}

/** One Chromium holds all temporary profiles, and none of the owner's. */
let shared: { browser: Promise<Playwright.Browser>; users: number } | undefined;

export async function openTemporary(profile: Profile, extraArgs: string[]): Promise<Opened> {
  const options = launchOptions(profile, extraArgs);
  shared ??= { browser: playwright().then(({ chromium }) => chromium.launch(options).catch(failedStart)), users: 0 };
  const host = shared;
  const forget = (): void => {
    if (shared === host) shared = undefined;
  };
  host.users++;
  try {
    const browser = await host.browser;
    const context = await browser.newContext(CONTEXT);
    context.on("close", () => {
      if (--host.users > 0) return;
      forget();
      browser.close().catch(() => {});
    });
    return { context, close: () => context.close() };
  } catch (error) {
    forget();
    throw error;
  }
}
