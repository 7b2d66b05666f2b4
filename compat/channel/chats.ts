// One account's conversations. A plugin hands over each message with a `deliver` callback, and expects that call to
// last until the answer is complete. claw takes the message in, and later sends from its outbox: this joins the two.
import type { ChannelAccount, ChannelOutcome, Posting } from "claw/sdk";
import { outcomeOf } from "./failure.ts";
import { addressOf, incomingOf } from "./incoming.ts";
import type { ChannelPlugin, Deliver, InboundContext, ReplyPayload } from "./types.ts";

export interface Replier {
  deliver: Deliver;
  /** The agent has begun to work. */
  onReplyStart?: (() => unknown) | undefined;
}

/** A message whose plugin still waits for the answer. */
interface Exchange extends Replier {
  chat: string;
  messageId: string;
  delivered: number;
  hasFailed?: boolean;
}

/** What is saved must stay under 64 KiB. */
const MAX_ADDRESSES = 140;
const MAX_LAST_DELIVERS = 500;

function remember<Value>(map: Map<string, Value>, key: string, value: Value, limit: number): void {
  map.delete(key);
  map.set(key, value);
  for (const oldest of map.keys()) if (map.size > limit) map.delete(oldest);
}

export class Chats {
  readonly #plugin: ChannelPlugin;
  readonly #account: ChannelAccount;
  readonly #config: () => unknown;
  readonly #exchanges = new Set<Exchange>();
  /** The plugin's name for each group, whose id claw knows without a prefix. */
  readonly #addresses: Map<string, string>;
  /** For a plugin that has no other way to send. */
  readonly #lastDelivers = new Map<string, Deliver>();

  constructor(plugin: ChannelPlugin, account: ChannelAccount, config: () => unknown) {
    this.#plugin = plugin;
    this.#account = account;
    this.#config = config;
    this.#addresses = new Map((account.saved as { addresses?: [string, string][] } | null)?.addresses);
  }

  /** Resolves with the number of deliveries, once claw has no more to say in that chat. */
  async hear(context: InboundContext, replier: Replier, onStored?: () => unknown): Promise<number> {
    const message = incomingOf(context, this.#plugin.id.toLowerCase());
    const chat = message.chat.id;
    const exchange: Exchange = { ...replier, chat, messageId: message.id, delivered: 0 };
    this.#exchanges.add(exchange);
    if (!this.#plugin.outbound?.sendText) remember(this.#lastDelivers, chat, replier.deliver, MAX_LAST_DELIVERS);
    try {
      // Both go out at once, so that two messages keep their order.
      await Promise.all([this.#learnAddress(chat, addressOf(context)), this.#account.receive(message)]);
      await onStored?.();
      await this.#account.idle(chat).catch((error) => {
        if (!this.#account.signal.aborted) throw error;
      });
      return exchange.delivered;
    } finally {
      this.#exchanges.delete(exchange);
    }
  }

  async showTyping(chat: string): Promise<void> {
    for (const exchange of this.#exchangesIn(chat)) {
      const { onReplyStart } = exchange;
      // Plugins keep their indicator alive themselves.
      exchange.onReplyStart = undefined;
      await onReplyStart?.();
    }
  }

  async send(posting: Posting, payload: ReplyPayload): Promise<ChannelOutcome> {
    const exchange = this.#exchangeFor(posting);
    const reply = { ...payload, replyToId: posting.replyTo };
    if (!exchange) return outcomeOf(() => this.#sendUnasked(posting, reply));
    const outcome = await outcomeOf(() => exchange.deliver(reply, { kind: "final" }));
    if (!outcome.failure) exchange.delivered += 1;
    // A reply's own address may have expired, so the next try goes the other way.
    else if (this.#plugin.outbound?.sendText) exchange.hasFailed = true;
    return outcome;
  }

  #exchangesIn(chat: string): Exchange[] {
    return [...this.#exchanges].filter((exchange) => exchange.chat === chat && !exchange.hasFailed);
  }

  #exchangeFor({ chat, replyTo }: Posting): Exchange | undefined {
    const open = this.#exchangesIn(chat);
    return (
      open.find(({ messageId }) => messageId === replyTo) ??
      open.find(({ delivered }) => delivered === 0) ??
      open.at(-1)
    );
  }

  #sendUnasked({ chat, thread, isSilent }: Posting, reply: ReplyPayload): unknown {
    const { id, outbound } = this.#plugin;
    const send = reply.mediaUrl ? outbound?.sendMedia : outbound?.sendText;
    const lastDeliver = this.#lastDelivers.get(chat);
    if (!send && lastDeliver) return lastDeliver(reply, { kind: "final" });
    if (!send) throw new Error(`The ${id} plugin only supports sending this as the answer to a message`);
    const common = { cfg: this.#config(), accountId: this.#account.id };
    const to = this.#addresses.get(chat) ?? chat;
    const target = outbound?.resolveTarget?.({ ...common, to, mode: "explicit", allowFrom: [] }) ?? { ok: true, to };
    if (!target.ok) throw Object.assign(new Error(String(target.error ?? `${to} is no address`)), { status: 400 });
    const mediaLocalRoots = reply.mediaUrl ? [reply.mediaUrl.replace(/\/[^/]*$/, "")] : undefined;
    const request = { ...common, text: "", ...reply, to: target.to, threadId: thread, silent: isSilent };
    return send.call(outbound, { ...request, mediaLocalRoots });
  }

  async #learnAddress(chat: string, address: string): Promise<void> {
    if (address === chat || this.#addresses.get(chat) === address) return;
    remember(this.#addresses, chat, address, MAX_ADDRESSES);
    await this.#account.save({ addresses: [...this.#addresses] });
  }
}
