// WhatsApp keeps no messages. A quotation, a reaction and a phone that asks for one again all need it from here.
import type { WAMessage } from "baileys";
import { contentOf } from "./content.ts";

const MOST = 500;

export class RecentMessages {
  readonly #messages = new Map<string, { chat: string; message: WAMessage }>();

  add(chat: string, message: WAMessage): void {
    this.#messages.set(`${chat} ${message.key.id}`, { chat, message });
    for (const oldest of this.#messages.keys().take(Math.max(this.#messages.size - MOST, 0))) this.#messages.delete(oldest);
  }

  find(chat: string, id: string | undefined): WAMessage | undefined {
    return this.#messages.get(`${chat} ${id}`)?.message;
  }

  /** Seconds after which the chat's messages disappear, as its last one had it. */
  expiryIn(chat: string): number | undefined {
    const last = [...this.#messages.values()].findLast((each) => each.chat === chat);
    return contentOf(last?.message.message).context?.expiration || undefined;
  }
}
