import type { ChatDelta } from "../../../sdk/protocol/conversation.ts";
import type { Scrubber } from "../../policy/scrub.ts";
import type { ScrubStream } from "../../policy/secret-search.ts";
import type { RunEvent } from "../run.ts";
import { deliveryTags, openingFilter } from "./reply-text.ts";

/** Shows one message of the model's as it is written, without secrets, delivery tags or the word for a silence. */
export class Narrator {
  /** The text that watchers have been shown. */
  shown = "";
  readonly #emit: (event: RunEvent) => void;
  readonly #streams: Record<ChatDelta["type"], ScrubStream<string>>;
  readonly #filterOpening = openingFilter();
  #opening = "";

  constructor(scrubber: Scrubber, emit: (event: RunEvent) => void) {
    this.#emit = emit;
    this.#streams = { text: scrubber.textStream(), thinking: scrubber.textStream() };
    emit({ type: "message" });
  }

  push({ type, text }: ChatDelta): void {
    this.#show(type, this.#streams[type].push(text));
  }

  end(): void {
    for (const type of ["thinking", "text"] as const) this.#show(type, this.#streams[type].end());
  }

  #show(type: ChatDelta["type"], scrubbed: string): void {
    const text = type === "text" ? this.#filterOpening(scrubbed) : scrubbed;
    const isOpening = type === "text" && !this.shown;
    if (isOpening) this.#opening += scrubbed;
    if (type === "text") this.shown += text;
    if (text) this.#emit({ type, text, replyTo: isOpening ? deliveryTags(this.#opening).replyTo : undefined });
  }
}
