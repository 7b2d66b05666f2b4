// Takes a call to its browser and tab, holds it to a deadline, and keeps the page's words apart from ours.
import { stripVTControlCharacters } from "node:util";
import { type Call, ClawError, describeError, errorCode } from "claw/sdk";
import { ACTIONS } from "./actions.ts";
import { type Arguments, required, webAddress } from "./arguments.ts";
import { openAttached } from "./attach.ts";
import { Browser } from "./browser.ts";
import { findChromium, openLasting, openTemporary } from "./chromium.ts";
import { within } from "./deadline.ts";
import { collectDownloads } from "./files.ts";
import { endSwollenPages } from "./memory-watch.ts";
import { Pool } from "./pool.ts";
import { chooseProfile, type Profile, profileNames, type Settings } from "./profiles.ts";
import type { Outcome, Step } from "./step.ts";
import type { Tab } from "./tab.ts";

export interface Report extends Outcome {
  isError?: boolean;
}

const ACT_MS = 10_000;
const PAGE_MS = 30_000;
const MAX_MS = 120_000;
/** Playwright's own deadline says more, so it goes first. */
const GRACE_MS = 1000;

function timeoutOf({ action, kind, timeoutMs }: Arguments): number {
  const isQuick = action === "act" && !["wait", "batch", "evaluate"].includes(kind ?? "");
  return Math.min(timeoutMs || (isQuick ? ACT_MS : PAGE_MS), MAX_MS);
}

async function explain(error: unknown, tab: Tab, browser: Browser): Promise<Outcome> {
  const isLate = errorCode(error) === "BROWSER_TIMEOUT" || (error as Error).name === "TimeoutError";
  if (tab.hasCrashed || /(Page|Target) crashed/.test(describeError(error)))
    return { said: "The page crashed, or took too much memory, and its tab was closed" };
  if (isLate && !browser.isAttached && !(await tab.isAnswering())) {
    await within(ACT_MS, tab.page.close(), () => {}).catch(() => {});
    return { said: "The page stopped answering, so its tab was closed" };
  }
  // An error that has a code is claw's. Playwright's quote the page.
  if (errorCode(error)) return { said: describeError(error) };
  return { said: "That failed", outside: stripVTControlCharacters(describeError(error)).slice(0, 1500) };
}

export class Driver {
  readonly #settings: Settings;
  readonly #pool = new Pool<Browser>();

  constructor(settings: Settings) {
    this.#settings = settings;
    endSwollenPages(() => !this.#pool.isEmpty);
  }

  async run(given: Arguments, call: Call, maxChars: number): Promise<Report> {
    const args = given.action === "act" ? { ...given, ...given.request } : { ...given };
    const { action } = args;
    if (this.#settings.enabled === false)
      throw new ClawError("BROWSER_DISABLED", "The browser is off", "Run `claw config set browser.enabled true`");
    if (args.target === "node")
      throw new ClawError("UNSUPPORTED", "The browser runs only beside the gateway", 'Leave out "target" and "node"');
    if (action === "profiles") return { details: { profiles: await this.#profiles(call) } };
    if (action === "open" || action === "navigate") args.url = webAddress(required(args.targetUrl || args.url, "url"));
    const profile = chooseProfile(args.profile, this.#settings, call.context);
    if (action === "stop") await this.#pool.stop(profile.key);
    if (action === "start") await this.#use(profile, call, async () => {});
    if (["status", "doctor", "start", "stop"].includes(action)) return { details: await this.#status(profile) };
    // A browser that has not started has no tabs, and need not start to say so.
    const isStopped = profile.kind !== "attached" && !(await this.#pool.find(profile));
    if (action === "tabs") {
      const tabs = isStopped ? [] : await this.#use(profile, call, async (browser) => browser.tabs);
      return { outside: JSON.stringify({ tabs: await Promise.all(tabs.map((tab) => tab.describe())) }, null, 1) };
    }
    const address = ["snapshot", "screenshot", "pdf", "text"].includes(action) && (args.targetUrl || args.url);
    if (address && !args.targetId) {
      const arrival = await this.run({ ...args, action: "navigate" }, call, maxChars);
      if (arrival.isError) return arrival;
    } else if (isStopped && action !== "open" && action !== "navigate") throw noPage();
    return this.#use(profile, call, (browser) => this.#onTab(args, browser, call, maxChars));
  }

  async #onTab(args: Arguments, browser: Browser, call: Call, maxChars: number): Promise<Report> {
    const session = call.context.sessionTag ?? "cli";
    const found = args.action === "open" ? undefined : browser.find(args.targetId, session);
    const tab = found ?? (args.action === "open" || args.action === "navigate" ? await browser.newTab() : undefined);
    if (!tab) throw noPage();
    if (args.action === "open") tab.label = args.label;
    browser.moveTo(tab, session);
    const timeout = timeoutOf(args);
    const step: Step = { browser, tab, call, timeout, maxChars, settings: this.#settings };
    const late = (): never => {
      throw new ClawError("BROWSER_TIMEOUT", `That took more than ${timeout} ms`, 'Try again, or give "timeoutMs"');
    };
    let report: Report;
    tab.users++;
    try {
      const work = Promise.resolve(required(ACTIONS[args.action], "action")(args, step));
      const waits = [args, ...(args.actions ?? [])].reduce((sum, { timeMs = 0 }) => sum + timeMs, 0);
      report = await within(timeout + Math.min(waits, MAX_MS) + GRACE_MS, work, late);
    } catch (error) {
      report = { ...(await explain(error, tab, browser)), isError: true };
      if (args.action === "open") await tab.page.close().catch(() => {});
    } finally {
      tab.users--;
    }
    await collectDownloads(step);
    await browser.save();
    const { title, url } = await tab.describe();
    const place = tab.page.isClosed() ? [] : [JSON.stringify({ url, title })];
    const cut = (report.outside?.length ?? 0) > maxChars ? "\n[cut short]" : "";
    const text = report.outside === undefined ? [] : [report.outside.slice(0, maxChars).toWellFormed() + cut];
    const outside = [...place, ...tab.events.splice(0), ...text].join("\n");
    return { ...report, outside, details: { ok: !report.isError, targetId: tab.id, url, ...report.details } };
  }

  #use<T>(profile: Profile, call: Call, work: (browser: Browser) => Promise<T>): Promise<T> {
    const open = async (): Promise<Browser> => {
      if (profile.cdpUrl) return new Browser(await openAttached(profile.cdpUrl, call), true);
      const launch = profile.kind === "lasting" ? openLasting : openTemporary;
      return new Browser(await launch(profile, this.#settings.extraArgs ?? []), false);
    };
    return this.#pool.use(profile, open, work);
  }

  async #status(profile: Profile): Promise<Record<string, unknown>> {
    const browser = await this.#pool.find(profile);
    const executablePath = profile.kind === "attached" ? undefined : findChromium(profile);
    const { name, kind } = profile;
    return { enabled: true, profile: name, kind, running: !!browser, tabs: browser?.tabs.length ?? 0, executablePath };
  }

  #profiles({ context }: Call): Promise<object[]> {
    const describe = async (name: string): Promise<object> => {
      try {
        const profile = chooseProfile(name, this.#settings, context);
        return { name, kind: profile.kind, running: !!(await this.#pool.find(profile)) };
      } catch (error) {
        return { name, problem: describeError(error) };
      }
    };
    return Promise.all(profileNames(this.#settings, context).map(describe));
  }
}

function noPage(): ClawError {
  return new ClawError("NO_TAB", "No page is open", 'Use the action "open". Logins outlast a restart, and tabs do not');
}
