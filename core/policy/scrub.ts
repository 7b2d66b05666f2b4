import { formsOf } from "./secret-forms.ts";
import { Matcher, Scan, type ScrubStream } from "./secret-search.ts";

/** Shorter values would be found in ordinary text. */
export const MIN_SECRET_LENGTH = 8;

export interface StreamOptions {
  /**
   * By default a tail that could begin a secret waits for the next chunk. Someone who both writes the chunks and sees
   * what comes out could spell out a secret from those waits. For such a stream, pass false: nothing waits, and of a
   * value that is split, only the part in its last chunk is removed.
   */
  hold?: boolean;
}

/** Knows secret values, and replaces them and their URL, JSON and base64 forms with `[redacted]`. */
export class Scrubber {
  readonly #values = new Set<string>();
  #matcher: Matcher | undefined;

  /** Applies at once, to open streams too. */
  add(value: string): void {
    if (value.length < MIN_SECRET_LENGTH || this.#values.has(value)) return;
    this.#values.add(value);
    this.#matcher = undefined;
  }

  text(text: string): string {
    if (this.#values.size === 0 || text.length < MIN_SECRET_LENGTH || !this.#current().occursIn(text)) return text;
    return this.textStream({ hold: false }).push(text);
  }

  /** Scrubs every string inside a JSON value, keys too. The value given is not changed. */
  value<T>(json: T): T {
    if (typeof json === "string") return this.text(json) as T;
    if (this.#values.size === 0 || typeof json !== "object" || json === null || ArrayBuffer.isView(json)) return json;
    if (Array.isArray(json)) return json.map((item) => this.value(item)) as T;
    const copy = { ...json } as Record<string, unknown>;
    const keys = Object.keys(copy);
    for (const key of keys) copy[key] = this.value(copy[key]);
    if (keys.every((key) => this.text(key) === key)) return copy as T;
    return Object.fromEntries(keys.map((key) => [this.text(key), copy[key]])) as T;
  }

  textStream({ hold = true }: StreamOptions = {}): ScrubStream<string> {
    const scan = new Scan(() => this.#current(), hold);
    return { push: (chunk) => (this.#values.size === 0 ? chunk : scan.push(chunk)), end: () => scan.end() };
  }

  byteStream(options: StreamOptions = {}): ScrubStream<Uint8Array> {
    const stream = this.textStream(options);
    return {
      push: (chunk) => {
        if (this.#values.size === 0) return chunk;
        const text = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.byteLength).toString("latin1");
        const scrubbed = stream.push(text);
        return scrubbed === text ? chunk : Buffer.from(scrubbed, "latin1");
      },
      end: () => Buffer.from(stream.end(), "latin1"),
    };
  }

  #current(): Matcher {
    this.#matcher ??= new Matcher([...this.#values].flatMap((value) => [...formsOf(value)]));
    return this.#matcher;
  }
}
