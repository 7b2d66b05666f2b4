// WhatsApp keeps no messages. A quotation, a reaction and a phone that asks for one again all need it from here.
import type { WAMessage } from "baileys";

const MOST = 500;

export class RecentMessages {
  readonly #messages = new Map<string, { chat: string; message: WAMessage }>();

  add(chat: string, message: WAMessage): void {
    this.#messages.set(`${chat} ${message.key.id}`, { chat, message });
    for (const oldest of this.#messages.keys().take(Math.max(this.#messages.size - MOST, 0)))
      this.#messages.delete(oldest);
  }

  find(chat: string, id: string | undefined): WAMessage | undefined {
    return this.#messages.get(`${chat} ${id}`)?.message;
  }

  lastIn(chat: string): WAMessage | undefined {
    return [...this.#messages.values()].findLast((each) => each.chat === chat)?.message;
  }
}
