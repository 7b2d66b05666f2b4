// Finds and replaces many strings in one pass (Aho-Corasick) that can stop and resume at any point.

const REDACTED = "[redacted]";

export interface ScrubStream<Chunk> {
  /** Returns what is safe to pass on so far. */
  push(chunk: Chunk): Chunk;
  /** Returns what was held back. */
  end(): Chunk;
}

/** One prefix of one or more forms. Nearly all have one child, so children are a linked list. */
class State {
  child: State | undefined;
  /** The longest proper suffix that is a prefix too. Undefined stands for the empty one. */
  fallback: State | undefined;
  /** Length of the longest form that ends here, and of the longest suffix that could still grow into one. */
  matched = 0;
  open = 0;
  readonly code: number;
  readonly depth: number;
  readonly sibling: State | undefined;

  constructor(code: number, depth: number, sibling?: State) {
    this.code = code;
    this.depth = depth;
    this.sibling = sibling;
  }

  next(code: number): State | undefined {
    let child = this.child;
    while (child && child.code !== code) child = child.sibling;
    return child;
  }

  grow(code: number): State {
    this.child = new State(code, this.depth + 1, this.child);
    return this.child;
  }
}

export class Matcher {
  readonly #starts: (State | undefined)[] = new Array(256);

  constructor(forms: Iterable<string>) {
    const queue: State[] = [];
    for (const form of forms) {
      const first = form.charCodeAt(0);
      let state: State = this.#starts[first] ?? new State(first, 1);
      if (!this.#starts[first]) queue.push(state);
      this.#starts[first] = state;
      for (let index = 1; index < form.length; index++) {
        const code = form.charCodeAt(index);
        state = state.next(code) ?? state.grow(code);
      }
      state.matched = form.length;
    }
    for (const state of queue) {
      state.matched ||= state.fallback?.matched ?? 0;
      state.open = state.child ? state.depth : (state.fallback?.open ?? 0);
      for (let child = state.child; child; child = child.sibling) {
        child.fallback = this.step(state.fallback, child.code);
        queue.push(child);
      }
    }
  }

  occursIn(text: string): boolean {
    let state: State | undefined;
    for (let index = 0; index < text.length && !state?.matched; index++)
      state = this.step(state, text.charCodeAt(index));
    return Boolean(state?.matched);
  }

  step(from: State | undefined, code: number): State | undefined {
    for (let state = from; state; state = state.fallback) {
      const next = state.next(code);
      if (next) return next;
    }
    return this.#starts[code];
  }
}

/** One pass over one text. Positions count from its very start, and matches that overlap become one. */
export class Scan implements ScrubStream<string> {
  readonly #currentMatcher: () => Matcher;
  readonly #hold: boolean;
  #matcher: Matcher | undefined;
  #state: State | undefined;
  #held = "";
  #heldAt = 0;
  #matches: { start: number; end: number }[] = [];
  /** Where the last replacement that went out ends. */
  #redactedTo = Number.NEGATIVE_INFINITY;

  constructor(currentMatcher: () => Matcher, hold: boolean) {
    this.#currentMatcher = currentMatcher;
    this.#hold = hold;
  }

  push(chunk: string): string {
    const matcher = this.#currentMatcher();
    let unread = chunk;
    if (matcher !== this.#matcher) {
      // A value was added, so what is held is read again.
      unread = this.#held + chunk;
      this.#matcher = matcher;
      this.#state = undefined;
      this.#matches = [];
    }
    this.#held += chunk;
    const offset = this.#heldAt + this.#held.length - unread.length;
    let state = this.#state;
    for (let index = 0; index < unread.length; index++) {
      state = matcher.step(state, unread.charCodeAt(index));
      if (state?.matched) this.#note(offset + index + 1 - state.matched, offset + index + 1);
    }
    this.#state = state;
    return this.#release(this.#hold ? (state?.open ?? 0) : 0);
  }

  end(): string {
    this.#state = undefined;
    return this.#release(0);
  }

  #note(start: number, end: number): void {
    let from = start;
    for (let last = this.#matches.at(-1); last && last.end > from; last = this.#matches.at(-1)) {
      from = Math.min(from, last.start);
      this.#matches.pop();
    }
    this.#matches.push({ start: from, end });
  }

  #release(keep: number): string {
    const safeTo = this.#heldAt + this.#held.length - keep;
    const plainTo = (end: number): string =>
      this.#held.slice(Math.max(0, this.#redactedTo - this.#heldAt), Math.max(0, end - this.#heldAt));
    let output = "";
    for (const { start, end } of this.#matches) {
      if (start > safeTo) break;
      if (start >= this.#redactedTo) output += plainTo(start) + REDACTED;
      this.#redactedTo = Math.max(this.#redactedTo, end);
    }
    output += plainTo(safeTo);
    this.#matches = this.#matches.filter(({ start }) => start > safeTo);
    this.#held = this.#held.slice(safeTo - this.#heldAt);
    this.#heldAt = safeTo;
    return output;
  }
}
