// A Slack app cannot be shown typing, so the message that is being worked on carries a reaction meanwhile.
import { emojiName } from "claw/sdk";
import type { Api } from "./api.ts";
import type { Place } from "./progress.ts";

interface Mark {
  timestamp: string;
  adding: Promise<unknown>;
  timer?: ReturnType<typeof setTimeout>;
}

/** claw repeats `typing` every four seconds, and does not say when it has stopped. */
const LAPSE_MS = 10_000;

const keyOf = ({ channel, thread }: Place): string => `${channel} ${thread}`;

export class WorkSigns {
  readonly #api: Api;
  readonly #name: string | undefined;
  readonly #marks = new Map<string, Mark>();

  constructor(api: Api, emoji: unknown = "hourglass_flowing_sand") {
    this.#api = api;
    this.#name = typeof emoji === "string" ? emojiName(emoji) : undefined;
  }

  show(place: Place, timestamp: string): void {
    if (!this.#name) return;
    if (this.#marks.get(keyOf(place))?.timestamp !== timestamp) this.clear(place);
    const mark = this.#marks.get(keyOf(place)) ?? {
      timestamp,
      adding: this.#api.call("reactions.add", { channel: place.channel, timestamp, name: this.#name }).catch(() => {}),
    };
    clearTimeout(mark.timer);
    this.#marks.set(keyOf(place), { ...mark, timer: setTimeout(() => this.clear(place), LAPSE_MS) });
  }

  /** Only for show, so nothing waits for it or hears of its failure. */
  clear(place: Place): void {
    const mark = this.#marks.get(keyOf(place));
    if (!mark) return;
    this.#marks.delete(keyOf(place));
    clearTimeout(mark.timer);
    const reaction = { channel: place.channel, timestamp: mark.timestamp, name: this.#name };
    mark.adding.then(() => this.#api.insist("reactions.remove", reaction)).catch(() => {});
  }
}
