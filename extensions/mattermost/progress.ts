// How far the bot has read, and the threads that it has spoken in. Both outlive a restart.
import type { ChannelAccount } from "claw/sdk";
import type { Post } from "./api.ts";

interface Saved {
  /** The bot's id. Another's progress means nothing. */
  holder: string;
  /** Every post up to this time of the server's has been taken. */
  until: number;
  /** And these later ones, with their times. */
  taken: [string, number][];
  threads: string[];
}

/** A post gets its time before it is stored, so it may be announced after a later one. */
const OVERLAP_MS = 5000;
const MAX_TAKEN = 500;
const MAX_THREADS = 1000;

export class Progress {
  readonly #account: ChannelAccount;
  #saved: Saved | null;

  constructor(account: ChannelAccount) {
    this.#account = account;
    this.#saved = account.saved as Saved | null;
  }

  get until(): number {
    return this.#saved?.until ?? 0;
  }

  /** At the first start, nothing up to `present` is to be answered. */
  async begin(holder: string, present: () => Promise<number>): Promise<void> {
    if (this.#saved?.holder === holder) return;
    this.#saved = { holder, until: await present(), taken: [], threads: [] };
    await this.#account.save(this.#saved);
  }

  isTaken({ id }: Post): boolean {
    return this.#saved?.taken.some(([each]) => each === id) === true;
  }

  noteTaken({ id, create_at }: Post): Promise<void> {
    // An admin can give a post any time.
    const until = Math.max(this.until, Math.min(create_at, Date.now()) - OVERLAP_MS);
    const taken: Saved["taken"] = [...(this.#saved?.taken ?? []), [id, create_at]];
    return this.#change({ until, taken: taken.filter(([, at]) => at > until).slice(-MAX_TAKEN) });
  }

  hasSpokenIn(thread: string): boolean {
    return this.#saved?.threads.includes(thread) === true;
  }

  async noteSpoken(thread: string): Promise<void> {
    if (!this.hasSpokenIn(thread))
      await this.#change({ threads: [...(this.#saved?.threads ?? []), thread].slice(-MAX_THREADS) });
  }

  async #change(change: Partial<Saved>): Promise<void> {
    if (this.#saved) await this.#account.save(Object.assign(this.#saved, change));
  }
}
