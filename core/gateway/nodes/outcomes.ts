import { ClawError } from "../../../sdk/protocol/error.ts";

interface Entry {
  request: string;
  at: number;
  outcome: Promise<string> | undefined;
  chars: number;
}

const LIFETIME_MS = 5 * 60_000;
const MAX_ENTRIES = 1000;
const MAX_CHARS = 32 * 1024 * 1024;

/** The outcomes of calls that carry an idempotency key. */
export class Outcomes {
  readonly #entries = new Map<string, Entry>();

  /** A `send` that throws at once has sent nothing, and leaves the key free. */
  once(key: string, request: string, send: () => Promise<string>): Promise<string> {
    this.#trim();
    const known = this.#entries.get(key);
    if (known && known.request !== request) {
      throw new ClawError("INVALID_REQUEST", "That idempotencyKey was used for another call", "Choose a new one");
    }
    if (known) {
      if (known.outcome) return known.outcome;
      throw new ClawError("OUTCOME_FORGOTTEN", "That call was made already, and its answer was too large to keep");
    }
    const outcome = send();
    const entry: Entry = { request, at: Number.POSITIVE_INFINITY, outcome, chars: 0 };
    const settled = (answer: unknown): void => {
      entry.at = performance.now();
      entry.chars = typeof answer === "string" ? answer.length : 0;
      this.#trim();
    };
    this.#entries.set(key, entry);
    outcome.then(settled, settled);
    return outcome;
  }

  #trim(): void {
    const now = performance.now();
    let chars = 0;
    for (const [age, [key, entry]] of [...this.#entries].reverse().entries()) {
      chars += entry.chars;
      if (now - entry.at > LIFETIME_MS || (age >= MAX_ENTRIES && entry.at <= now)) this.#entries.delete(key);
      else if (chars > MAX_CHARS && entry.chars > 0) Object.assign(entry, { outcome: undefined, chars: 0 });
    }
  }
}
