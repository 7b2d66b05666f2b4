// Tells a chat what an outside agent is doing, in a few notes that come ever further apart.
import { head } from "../../context/content.ts";
import type { Config } from "../../state/config/schema.ts";
import type { RunEvent } from "../run.ts";

const LEAST_GAP_MS = 2000;
const MOST_GAP_MS = 60_000;

export interface Audience {
  send(text: string): void;
  /** Which of the agent's words it is sent: all as they come, those that a step follows, or none. */
  words: "live" | "finished" | "none";
}

export class ProgressNotes {
  readonly #audience: Audience;
  readonly #maxChars: number;
  #waitMs: number;
  #lines: string[] = [];
  #words = "";
  #timer: NodeJS.Timeout | undefined;

  constructor(audience: Audience, { coalesceIdleMs, maxChunkChars }: Config["acp"]["stream"]) {
    this.#audience = audience;
    this.#maxChars = maxChunkChars;
    this.#waitMs = Math.min(coalesceIdleMs, MOST_GAP_MS);
  }

  take(event: RunEvent): void {
    const { words } = this.#audience;
    const isStep = event.type === "tool" && event.event.phase === "start";
    if (event.type === "text" && words !== "none") this.#words += event.text;
    if (isStep) {
      this.#endWords();
      this.#lines.push(`▸ ${head(String(Object(event.event).args.title), 200).replace(/\s+/g, " ")}`);
    }
    if (isStep || (event.type === "text" && words === "live"))
      this.#timer ??= setTimeout(() => this.#send(), this.#waitMs);
  }

  /** The last words are the reply, and so are never sent from here. */
  end(sendsRest: boolean): void {
    clearTimeout(this.#timer);
    this.#words = "";
    if (sendsRest) this.#send();
  }

  #endWords(): void {
    if (this.#words.trim()) this.#lines.push(this.#words.trim());
    this.#words = "";
  }

  #send(): void {
    this.#timer = undefined;
    this.#waitMs = Math.min(Math.max(this.#waitMs * 1.5, LEAST_GAP_MS), MOST_GAP_MS);
    if (this.#audience.words === "live") this.#endWords();
    const text = this.#lines.splice(0).join("\n");
    if (text)
      this.#audience.send(text.length > this.#maxChars ? `…${text.slice(-this.#maxChars).toWellFormed()}` : text);
  }
}
