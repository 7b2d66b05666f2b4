// Turns Feishu's events into claw's messages.
import { asLabel, type ChannelAccount, type IncomingMessage, RecentAnswers, urlPath } from "claw/sdk";
import type { Api, Bot } from "./api.ts";
import type { ButtonValue } from "./card.ts";
import { readContent } from "./content.ts";

interface Mention {
  key: string;
  name: string;
  /** In an event it is an object, and in a message that was asked for the open id itself. */
  id: string | { open_id?: string };
}

interface MessageEvent {
  sender: { sender_id: { open_id: string }; sender_type: string };
  message: {
    message_id: string;
    root_id?: string;
    parent_id?: string;
    thread_id?: string;
    chat_id: string;
    chat_type: string;
    message_type: string;
    content: string;
    mentions?: Mention[];
  };
}

interface PressEvent {
  operator: { open_id: string };
  action: { value?: Partial<ButtonValue> };
  context: { open_chat_id: string };
}

interface StoredMessage {
  msg_type: string;
  deleted?: boolean;
  sender: { id: string };
  body: { content: string };
  mentions?: Mention[];
}

export interface FeishuEvent {
  header?: { event_id: string; event_type: string };
  event: unknown;
}

/** An event must be answered within three seconds, so what is only nice to have gets one. */
const LOOK_UP_MS = 1000;
const MAX_TEXT = 200_000;

const openIdOf = ({ id }: Mention): string | undefined => (typeof id === "string" ? id : id.open_id);

export class Receiver {
  readonly #account: ChannelAccount;
  readonly #api: Api;
  readonly #bot: Bot;
  readonly #said: ReadonlyMap<string, string>;
  readonly #names = new RecentAnswers<string>(60, ({ length }) => length);

  /** `said` has the bot's own recent messages, since Feishu does not give a card's text back. */
  constructor(account: ChannelAccount, api: Api, bot: Bot, said: ReadonlyMap<string, string>) {
    this.#account = account;
    this.#api = api;
    this.#bot = bot;
    this.#said = said;
  }

  /** Resolves once the message is stored, with the answer that a press needs. */
  async take({ header, event }: FeishuEvent): Promise<object | undefined> {
    if (header?.event_type === "im.message.receive_v1")
      await this.#account.receive(await this.#messageOf(event as MessageEvent));
    if (header?.event_type !== "card.action.trigger") return undefined;
    const { operator, action, context } = event as PressEvent;
    const { command, label, isDirect, thread } = action.value ?? {};
    if (typeof command !== "string") return {};
    await this.#account.receive({
      id: header.event_id,
      chat: isDirect ? { kind: "direct", id: operator.open_id } : { kind: "group", id: context.open_chat_id },
      thread: thread ? { kind: "thread", id: thread } : undefined,
      sender: { id: operator.open_id },
      text: command,
      isButton: true,
      isMention: true,
    });
    return { toast: { type: "info", content: label } };
  }

  async #messageOf({ sender, message }: MessageEvent): Promise<IncomingMessage> {
    const { message_id: id, root_id, parent_id, thread_id, chat_id, mentions = [] } = message;
    const from = sender.sender_id.open_id;
    const isDirect = message.chat_type === "p2p";
    const { text, attachments } = readContent(id, message.message_type, message.content);
    // In a topic, every message names the first as its parent.
    const quoted = thread_id && parent_id === root_id ? undefined : parent_id;
    const [name, parent] = await Promise.all([this.#nameOf(from), quoted ? this.#quoteOf(quoted) : undefined]);
    const isNamed = mentions.some((mention) => openIdOf(mention) === this.#bot.open_id);
    return {
      id,
      chat: isDirect ? { kind: "direct", id: from } : { kind: "group", id: chat_id },
      // A topic is written to by a reply to its first message.
      thread: thread_id ? { kind: "thread", id: root_id || id } : undefined,
      sender: { id: from, name, isBot: sender.sender_type !== "user" },
      // A mention with no more words still asks for an answer.
      text: this.#withNames(text, mentions) || (isNamed ? `@${this.#bot.app_name}` : ""),
      isMention: parent?.isOwn || isNamed,
      quote: parent?.text ? { text: parent.text } : undefined,
      attachments,
    };
  }

  #withNames(text: string, mentions: Mention[]): string {
    const named = text.replace(/(@_user_\d+|@_all)( ?)/g, (whole, key: string, space: string) => {
      const mention = mentions.find((each) => each.key === key);
      if (!mention) return key === "@_all" ? `@all${space}` : whole;
      return openIdOf(mention) === this.#bot.open_id ? "" : `@${mention.name}${space}`;
    });
    return named.trim().slice(0, MAX_TEXT);
  }

  #lookUp<Data>(route: string): Promise<Data | undefined> {
    return this.#api.call<Data>("GET", route, undefined, AbortSignal.timeout(LOOK_UP_MS)).catch(() => undefined);
  }

  /** It needs a scope that many apps lack, so no answer is kept like any other. */
  async #nameOf(id: string): Promise<string | undefined> {
    if (this.#account.settings.resolveSenderNames === false) return undefined;
    const ask = async (): Promise<string> =>
      (await this.#lookUp<{ user?: { name?: string } }>(urlPath`/contact/v3/users/${id}`))?.user?.name ?? "";
    return asLabel(await this.#names.get(id, ask));
  }

  async #quoteOf(id: string): Promise<{ text: string; isOwn: boolean } | undefined> {
    const said = this.#said.get(id);
    if (said !== undefined) return { text: said, isOwn: true };
    const [item] = (await this.#lookUp<{ items?: StoredMessage[] }>(urlPath`/im/v1/messages/${id}`))?.items ?? [];
    if (!item || item.deleted) return undefined;
    const { text } = /^(text|post)$/.test(item.msg_type)
      ? readContent(id, item.msg_type, item.body.content)
      : { text: "" };
    return { text: this.#withNames(text, item.mentions ?? []), isOwn: item.sender.id === this.#api.appId };
  }
}
