// The browsers that run now. Each starts at its first call, and goes when it is idle or another needs its room.
import { ClawError } from "claw/sdk";
import type { Profile } from "./profiles.ts";

export interface Closable {
  readonly closed: Promise<unknown>;
  close(): Promise<void>;
}

interface Entry<Browser> {
  kind: Profile["kind"];
  opening: Promise<Browser>;
  users: number;
  timer?: NodeJS.Timeout;
}

export const IDLE_MS = 10 * 60_000;
/** By kind, so that guests cannot crowd out the owner. */
const MOST = { lasting: 2, temporary: 4, attached: 4 };

export class Pool<Browser extends Closable> {
  /** The one used longest ago comes first. */
  readonly #entries = new Map<string, Entry<Browser>>();
  readonly #closing = new Map<string, Promise<void>>();

  get isEmpty(): boolean {
    return this.#entries.size === 0;
  }

  async find({ key }: Profile): Promise<Browser | undefined> {
    return this.#entries.get(key)?.opening.catch(() => undefined);
  }

  async use<T>(profile: Profile, open: () => Promise<Browser>, work: (browser: Browser) => Promise<T>): Promise<T> {
    const { key } = profile;
    const entry = this.#entries.get(key) ?? this.#open(profile, open);
    this.#entries.delete(key);
    this.#entries.set(key, entry);
    clearTimeout(entry.timer);
    entry.users++;
    try {
      return await work(await entry.opening);
    } finally {
      if (--entry.users === 0 && this.#entries.get(key) === entry)
        entry.timer = setTimeout(() => this.stop(key), IDLE_MS).unref();
    }
  }

  async stop(key: string): Promise<void> {
    const entry = this.#entries.get(key);
    if (!entry) return;
    this.#forget(key, entry);
    const closing = entry.opening.then((browser) => browser.close()).catch(() => {});
    this.#closing.set(key, closing);
    await closing;
    if (this.#closing.get(key) === closing) this.#closing.delete(key);
  }

  #open({ key, kind }: Profile, open: () => Promise<Browser>): Entry<Browser> {
    const alike = [...this.#entries].filter(([, other]) => other.kind === kind);
    if (alike.length >= MOST[kind]) {
      const [idle] = alike.find(([, { users }]) => users === 0) ?? [];
      if (!idle) throw new ClawError("BROWSER_BUSY", `${MOST[kind]} other profiles are in use`, "Try again shortly");
      void this.stop(idle);
    }
    // Two Chromiums must never have one profile's folder.
    const entry: Entry<Browser> = { kind, users: 0, opening: Promise.resolve(this.#closing.get(key)).then(open) };
    const forget = (): void => this.#forget(key, entry);
    entry.opening.then(({ closed }) => closed).then(forget, forget);
    return entry;
  }

  #forget(key: string, entry: Entry<Browser>): void {
    clearTimeout(entry.timer);
    if (this.#entries.get(key) === entry) this.#entries.delete(key);
  }
}
