import { ClawError } from "../../../sdk/protocol/error.ts";
import { MAX_TIMER_MS } from "../../../sdk/protocol/limits.ts";

/** Ends a call that shows no sign of life. It stands still while the owner is being asked. */
export class Patience {
  readonly #ending = new AbortController();
  readonly signal: AbortSignal = this.#ending.signal;
  readonly #ms: number;
  #timer: NodeJS.Timeout | undefined;
  #holds = 0;

  constructor(wantedMs: number) {
    this.#ms = Math.min(wantedMs > 0 ? wantedMs : 60_000, MAX_TIMER_MS);
  }

  renew(): void {
    clearTimeout(this.#timer);
    const message = `The tool gave no answer and no progress for ${this.#ms / 1000} s`;
    const expire = (): unknown => this.#holds === 0 && this.#ending.abort(new ClawError("TOOL_TIMEOUT", message));
    this.#timer = setTimeout(expire, this.#ms).unref();
  }

  hold<T>(waiting: Promise<T>): Promise<T> {
    this.#holds++;
    return waiting.finally(() => --this.#holds === 0 && this.#timer && this.renew());
  }

  end(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }
}
