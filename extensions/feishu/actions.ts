// What claw asks the bot to do.
import {
  type ChannelAccount,
  type ChannelActions,
  type ChannelConnection,
  outcomeOf,
  type Posting,
  ServiceRefusal,
  unlessRejected,
  urlPath,
} from "claw/sdk";
import type { Api } from "./api.ts";
import { cardMarkdown, cardOf, isPerson, TEXT_ELEMENT } from "./card.ts";
import { CANNOT_REPLY, hasCode, LACKS_SCOPE, STREAM_CLOSED } from "./failure.ts";
import { addReaction, removeReaction, Typing } from "./reactions.ts";

const MAX_IMAGE_BYTES = 10 * 2 ** 20;
const IMAGE = /^image\/(jpeg|png|webp|gif|bmp)$/;
const MAX_SAID = 200;
/** 2020, from which seconds fit a card's 32-bit `sequence` until 2088. */
const EPOCH_SECONDS = 1_577_836_800;

function idTypeOf(id: string): string {
  if (!isPerson(id)) return "chat_id";
  if (/^o[un]_/.test(id)) return id.startsWith("ou_") ? "open_id" : "union_id";
  return id.includes("@") ? "email" : "user_id";
}

/** A streaming card's message goes by both ids, so that it can be finished after a restart. */
function idsOf(messageId: string): { message: string; card: string | undefined } {
  const [message = "", card] = messageId.split(":");
  return { message, card };
}

export function actionsFor(
  { settings }: ChannelAccount,
  api: Api,
  said: Map<string, string>,
): Omit<ChannelConnection, "listen"> {
  const typing = new Typing(api);
  const sequences = new Map<string, number>();
  let lacksCardKit = false;

  function remember(message: string, text: string): void {
    said.set(message, text);
    for (const oldest of said.keys()) if (said.size > MAX_SAID) said.delete(oldest);
  }

  /** Feishu drops a second message with the same `uuid`. */
  async function post(posting: Posting, msg_type: string, content: string, signal: AbortSignal): Promise<string> {
    const { chat, thread, replyTo, key: uuid } = posting;
    const receive_id = chat.replace(/^user:/, "");
    const attempts = [...new Set([replyTo, thread])].flatMap((id) => (id ? idsOf(id).message : []));
    typing.clear(chat);
    const create = async (route: string, more: object): Promise<string> =>
      (await api.call<{ message_id: string }>("POST", route, { msg_type, content, uuid, ...more }, signal)).message_id;
    for (const parent of attempts) {
      try {
        return await create(urlPath`/im/v1/messages/${parent}/reply`, { reply_in_thread: thread !== undefined });
      } catch (error) {
        if (!hasCode(error, ...CANNOT_REPLY)) throw error;
      }
    }
    return create(urlPath`/im/v1/messages?receive_id_type=${idTypeOf(receive_id)}`, { receive_id });
  }

  /** Undefined without the scope, and the preview is then a card that is replaced as it grows. */
  async function createStreamingCard(action: ChannelActions["send"], signal: AbortSignal): Promise<string | undefined> {
    if (lacksCardKit) return undefined;
    try {
      const body = { type: "card_json", data: cardOf(action, true) };
      return (await api.call<{ card_id: string }>("POST", "/cardkit/v1/cards", body, signal)).card_id;
    } catch (error) {
      if (!hasCode(error, LACKS_SCOPE)) throw error;
      lacksCardKit = true;
      console.warn("Replies do not stream smoothly until the app has the scope cardkit:card:write");
      return undefined;
    }
  }

  /** It must rise, also across a restart, so it follows the clock. */
  function nextSequence(card: string): number {
    const next = Math.max((sequences.get(card) ?? 0) + 1, Math.floor(Date.now() / 1000) - EPOCH_SECONDS);
    sequences.set(card, next);
    return next;
  }

  async function updateStreamingCard(card: string, action: ChannelActions["edit"], signal: AbortSignal): Promise<void> {
    const put = (route: string, body: object): Promise<unknown> =>
      api.call("PUT", route, { ...body, sequence: nextSequence(card) }, signal);
    try {
      const route = urlPath`/cardkit/v1/cards/${card}/elements/${TEXT_ELEMENT}/content`;
      if (action.isDraft && !action.isPlain) return void (await put(route, { content: cardMarkdown(action.text) }));
    } catch (error) {
      if (!hasCode(error, ...STREAM_CLOSED)) throw error;
    }
    await put(urlPath`/cardkit/v1/cards/${card}`, { card: { type: "card_json", data: cardOf(action) } });
    if (action.isDraft) return;
    // The reply is whole by now. At worst Feishu ends the mode itself.
    const closing = { settings: JSON.stringify({ config: { streaming_mode: false } }), sequence: nextSequence(card) };
    await api.call("PATCH", urlPath`/cardkit/v1/cards/${card}/settings`, closing, signal).catch(unlessRejected);
    sequences.delete(card);
  }

  function upload(route: string, fields: Record<string, string | File>, signal: AbortSignal): Promise<object> {
    const form = new FormData();
    for (const [name, value] of Object.entries(fields)) form.append(name, value);
    return api.call<object>("POST", route, form, signal);
  }

  async function send(action: ChannelActions["send"], signal: AbortSignal): Promise<string> {
    const card = action.isDraft && !action.isPlain ? await createStreamingCard(action, signal) : undefined;
    const content = card ? JSON.stringify({ type: "card", data: { card_id: card } }) : cardOf(action);
    // Were a repeat dropped, the edits would go to a card that nobody was sent.
    const message = await post({ ...action, key: action.key + (card ?? "") }, "interactive", content, signal);
    remember(message, action.text);
    return card ? `${message}:${card}` : message;
  }

  async function edit(action: ChannelActions["edit"], signal: AbortSignal): Promise<string> {
    const { message, card } = idsOf(action.messageId);
    if (card) await updateStreamingCard(card, action, signal);
    else await api.call("PATCH", urlPath`/im/v1/messages/${message}`, { content: cardOf(action) }, signal);
    remember(message, action.text);
    return action.messageId;
  }

  async function sendFile(action: ChannelActions["sendFile"], signal: AbortSignal): Promise<string> {
    const { name, mimeType, bytes, asVoice } = action;
    if (bytes.length === 0) throw new ServiceRefusal(400, "Feishu takes no empty file");
    const file = new File([bytes as BlobPart], name, { type: mimeType });
    const isVoice = asVoice && /^audio\/(ogg|opus)/.test(mimeType);
    // An image with too many pixels is refused, and goes as a file.
    const image =
      IMAGE.test(mimeType) &&
      bytes.length <= MAX_IMAGE_BYTES &&
      (await upload("/im/v1/images", { image_type: "message", image: file }, signal).catch(unlessRejected));
    if (image) return post(action, "image", JSON.stringify(image), signal);
    const stored = await upload(
      "/im/v1/files",
      { file_type: isVoice ? "opus" : "stream", file_name: name, file },
      signal,
    );
    return post(action, isVoice ? "audio" : "file", JSON.stringify(stored), signal);
  }

  return {
    send: (action, signal) => outcomeOf(() => send(action, signal)),
    edit: (action, signal) => outcomeOf(() => edit(action, signal)),
    sendFile: (action, signal) => outcomeOf(() => sendFile(action, signal)),
    delete: ({ messageId }, signal) =>
      outcomeOf(async () =>
        api.call("DELETE", urlPath`/im/v1/messages/${idsOf(messageId).message}`, undefined, signal),
      ),
    react: ({ messageId, emoji, remove }) =>
      outcomeOf(async () => void (await (remove ? removeReaction : addReaction)(api, idsOf(messageId).message, emoji))),
    async typing({ chat, messageId }) {
      // A press has an id too, which is no message's.
      if (messageId?.startsWith("om_") && settings.typingIndicator !== false) typing.show(chat, messageId);
      return {};
    },
    download: ({ ref }, signal) => api.download(ref, signal),
  };
}
