// Keeps the troubles that come up in use where `claw plugins doctor` finds them.
import type { Call, Claw } from "claw/sdk";
import { TROUBLES_KEY } from "../sdk/protocol/openclaw-layer.ts";
import { calls, type Foreign } from "./host.ts";
import { logger } from "./logger.ts";

const MAX_KEPT = 50;
const MAX_CHARS = 500;

export class Troubles {
  /** Settles once all that was heard so far is stored. */
  saved: Promise<void> = Promise.resolve();
  readonly #storage: Claw["storage"];
  readonly #heard = new Set<string>();
  readonly #ofCalls = new WeakMap<object, Set<string>>();

  constructor({ storage }: Claw) {
    this.#storage = storage;
  }

  add(whole: string): void {
    const text = whole.slice(0, MAX_CHARS);
    const call = calls.getStore();
    if (call) this.#ofCalls.set(call, new Set([...this.of(call).slice(0, 4), text]));
    if (this.#heard.has(text) || this.#heard.size >= 10 * MAX_KEPT) return;
    this.#heard.add(text);
    logger.warn(`It ${text}`);
    this.saved = this.saved.then(() => this.#save(text)).catch(logger.warn);
  }

  of(call: Call<Foreign>): string[] {
    return [...(this.#ofCalls.get(call) ?? [])];
  }

  async #save(text: string): Promise<void> {
    const earlier = (await this.#storage.get<string[]>(TROUBLES_KEY)) ?? [];
    await this.#storage.set(TROUBLES_KEY, [...new Set([...earlier, text])].slice(-MAX_KEPT));
  }
}
