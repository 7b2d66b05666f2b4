// One running browser's tabs, and which of them each conversation is on.
import { ClawError } from "claw/sdk";
import type { Page } from "playwright-core";
import type { Opened } from "./chromium.ts";
import { within } from "./deadline.ts";
import { Tab } from "./tab.ts";

const MAX_TABS = 10;
const SAVE_MS = 5000;

export class Browser {
  readonly closed: Promise<unknown>;
  readonly isAttached: boolean;
  readonly #opened: Opened;
  /** The one used longest ago comes first. */
  readonly #tabs = new Map<Page, Tab>();
  /** Who was on each tab last. */
  readonly #sessions = new WeakMap<Tab, string>();

  constructor(opened: Opened, isAttached: boolean) {
    this.#opened = opened;
    this.isAttached = isAttached;
    const { context } = opened;
    this.closed = new Promise((closed) => context.on("close", closed));
    for (const page of context.pages()) this.#adopt(page);
    context.on("page", (page) => this.#adopt(page));
  }

  get tabs(): Tab[] {
    return [...this.#tabs.values()];
  }

  close(): Promise<void> {
    return this.#opened.close();
  }

  async save(): Promise<void> {
    await within(SAVE_MS, Promise.resolve(this.#opened.save?.()), () => {});
  }

  async newTab(): Promise<Tab> {
    const isUnused = (tab: Tab): boolean => tab.page.url() === "about:blank" && !this.#sessions.has(tab);
    const blank = this.isAttached ? undefined : this.tabs.find(isUnused);
    if (blank) this.#sessions.set(blank, "");
    if (blank) return blank;
    const oldest = this.tabs.find(({ users }) => users === 0);
    const isFull = !this.isAttached && this.#tabs.size >= MAX_TABS;
    if (isFull) await oldest?.page.close();
    const tab = this.#adopt(await this.#opened.context.newPage());
    this.#sessions.set(tab, "");
    if (isFull && oldest) tab.tell(`At most ${MAX_TABS} tabs stay open, so ${oldest.id} was closed`);
    return tab;
  }

  /** By its label or the start of its id. With neither: where this session was last, else the latest that is free. */
  find(wanted: string | undefined, session: string): Tab | undefined {
    const { tabs } = this;
    const name = wanted?.trim();
    if (!name) {
      const own = tabs.findLast((tab) => this.#sessions.get(tab) === session);
      return own ?? tabs.findLast(({ users }) => users === 0);
    }
    const labelled = tabs.findLast(({ label }) => label === name);
    const [found, another] = labelled ? [labelled] : tabs.filter(({ id }) => id.startsWith(name.toLowerCase()));
    if (found && !another) return found;
    const message = found ? `Several tabs begin with "${name}"` : `There is no tab "${name}": it may have been closed`;
    throw new ClawError("UNKNOWN_TAB", message, 'List them with the action "tabs", or open the page again');
  }

  moveTo(tab: Tab, session: string): void {
    this.#sessions.set(tab, session);
    if (this.#tabs.delete(tab.page)) this.#tabs.set(tab.page, tab);
  }

  #adopt(page: Page): Tab {
    const known = this.#tabs.get(page);
    if (known) return known;
    const tab = new Tab(page, this.isAttached);
    this.#tabs.set(page, tab);
    page.on("close", () => this.#tabs.delete(page));
    page.on("popup", (popup) => {
      if (!this.isAttached && this.#tabs.size > MAX_TABS + 2) popup.close().catch(() => {});
      else tab.tell(`It opened the tab ${this.#adopt(popup).id} at ${popup.url()}`);
    });
    // A link to a file often opens a tab that only downloads it.
    page.on("download", async () => {
      const opener = await page.opener();
      if (opener && page.url() === "about:blank") this.#tabs.get(opener)?.downloads.push(...tab.downloads.splice(0));
    });
    return tab;
  }
}
