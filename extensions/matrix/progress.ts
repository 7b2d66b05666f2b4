// What outlives a restart: the cursor, the threads that the bot has spoken in, and the encrypted rooms that it has told.
import type { ChannelAccount } from "claw/sdk";

interface Saved {
  /** A cursor means nothing to another account or server. */
  holder: string;
  since: string;
  /** Not asked of the homeserver: Synapse goes on saying that the bot took no part, once it has said so. */
  threads: string[];
  toldAt: [string, number][];
}

/** With these, it all fits in what claw keeps. */
const MOST = { threads: 1000, rooms: 200, idChars: 32 };
const short = (id: string): string => id.slice(0, MOST.idChars);

export class Progress {
  readonly #account: ChannelAccount;
  #saved: Saved;

  constructor(account: ChannelAccount) {
    this.#account = account;
    this.#saved = (account.saved as Saved | null) ?? { holder: "", since: "", threads: [], toldAt: [] };
  }

  get since(): string {
    return this.#saved.since;
  }

  /** At the first start, nothing up to `present` is to be answered. */
  async begin(holder: string, present: string): Promise<void> {
    if (this.#saved.holder !== holder) await this.#change({ holder, since: present, threads: [], toldAt: [] });
  }

  advance(since: string): Promise<void> {
    return this.#change({ since });
  }

  hasSpokenIn(thread: string): boolean {
    return this.#saved.threads.includes(short(thread));
  }

  async noteSpoken(thread: string): Promise<void> {
    if (!this.hasSpokenIn(thread))
      await this.#change({ threads: [...this.#saved.threads, short(thread)].slice(-MOST.threads) });
  }

  toldAt(room: string): number | undefined {
    return this.#saved.toldAt.findLast(([id]) => id === short(room))?.[1];
  }

  noteTold(room: string): Promise<void> {
    const others = this.#saved.toldAt.filter(([id]) => id !== short(room)).slice(-MOST.rooms);
    return this.#change({ toldAt: [...others, [short(room), Date.now()]] });
  }

  #change(change: Partial<Saved>): Promise<void> {
    this.#saved = { ...this.#saved, ...change };
    return this.#account.save(this.#saved);
  }
}
