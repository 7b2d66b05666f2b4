// What claw does in a chat. The core splits, orders and retries; each action here is tried once.
import type { ChannelActions, ChannelConnection, ChannelOutcome, Destination, Posting, Wording } from "claw/sdk";
import type { InlineKeyboardMarkup, Message, MessageEntity, ReactionTypeEmoji, ReplyParameters } from "grammy/types";
import { InputFile } from "grammy/web";
import { type Call, failureOf, refusalOf } from "./client.ts";
import { GENERAL_TOPIC, messageNumber } from "./incoming.ts";
import { muteHtml, mutePlain } from "./pings.ts";

interface Place {
  chat_id: string;
  message_thread_id: number | undefined;
}

interface Envelope extends Place {
  disable_notification: boolean | undefined;
  reply_parameters: ReplyParameters | undefined;
}

interface Body {
  text: string;
  parse_mode: "HTML" | undefined;
  entities: MessageEntity[] | undefined;
  link_preview_options: { is_disabled: boolean };
  reply_markup: InlineKeyboardMarkup | undefined;
}

const MAX_PHOTO_BYTES = 10_000_000;
const ALREADY_DONE = /message is not modified|message to delete not found/;

/** A direct chat has its user's id. A target may name its topic, as `-100123:topic:7`. */
function placeOf({ chat, thread }: Destination): Place {
  const [chat_id = "", topic = thread] = chat.replace(/^user:/, "").split(":topic:");
  return { chat_id, message_thread_id: Number(topic) || undefined };
}

const isDirect = ({ chat_id }: Place): boolean => /^\d+$/.test(chat_id);

function envelopeOf(place: Place, { replyTo = "", isSilent }: Posting): Envelope {
  const isGeneral = place.message_thread_id === GENERAL_TOPIC && !isDirect(place);
  const message_id = messageNumber(replyTo);
  return {
    chat_id: place.chat_id,
    message_thread_id: isGeneral ? undefined : place.message_thread_id,
    disable_notification: isSilent,
    reply_parameters: message_id ? { message_id, allow_sending_without_reply: true } : undefined,
  };
}

function bodyOf(place: Place, wording: Wording, showsPreviews: boolean): Body {
  const { text, isPlain, buttons, withoutPreviews = false } = wording;
  const mayPing = !isDirect(place);
  const row = buttons?.map(({ label, command }) => ({ text: label, callback_data: command }));
  return {
    text: mayPing && !isPlain ? muteHtml(text) : text,
    parse_mode: isPlain ? undefined : "HTML",
    entities: mayPing && isPlain ? mutePlain(text) : undefined,
    link_preview_options: { is_disabled: withoutPreviews || !showsPreviews },
    reply_markup: row?.length ? { inline_keyboard: [row] } : undefined,
  };
}

async function upload(
  call: Call,
  to: Envelope,
  file: ChannelActions["sendFile"],
  signal: AbortSignal,
): Promise<Message> {
  const { name, mimeType, bytes, asVoice } = file;
  // grammY writes the name into a header without quotes.
  const input = new InputFile(bytes, name.replace(/[\p{Cc};"\\]/gu, "_"));
  try {
    if (asVoice && /^audio\/(ogg|opus|mpeg|mp4)$/.test(mimeType))
      return await call("sendVoice", { ...to, voice: input }, signal);
    if (/^image\/(jpeg|png)$/.test(mimeType) && bytes.length <= MAX_PHOTO_BYTES)
      return await call("sendPhoto", { ...to, photo: input }, signal);
    if (/^audio\/(mpeg|mp4)$/.test(mimeType)) return await call("sendAudio", { ...to, audio: input }, signal);
    if (/^(video|application)\/mp4$/.test(mimeType)) return await call("sendVideo", { ...to, video: input }, signal);
  } catch (error) {
    // Such as a very tall picture, or a reader who takes no voice messages.
    if (refusalOf(error)?.error_code !== 400) throw error;
  }
  return call("sendDocument", { ...to, document: input }, signal);
}

async function attempt(to: Destination, act: (place: Place) => Promise<Message | true>): Promise<ChannelOutcome> {
  const place = placeOf(to);
  try {
    const result = await act(place).catch((error: unknown) => {
      // A group gets a new id when it becomes a supergroup.
      const moved = refusalOf(error)?.parameters.migrate_to_chat_id;
      if (!moved) throw error;
      return act({ ...place, chat_id: String(moved) });
    });
    return result && result !== true ? { messageId: String(result.message_id) } : {};
  } catch (error) {
    const failure = failureOf(error);
    return ALREADY_DONE.test(failure.message) ? {} : { failure };
  }
}

export function actionsFor(call: Call, showsPreviews: boolean): Pick<ChannelConnection, keyof ChannelActions> {
  const target = ({ chat_id }: Place, id: string): { chat_id: string; message_id: number } => ({
    chat_id,
    message_id: messageNumber(id),
  });
  return {
    send: (action, signal) =>
      attempt(action, (place) =>
        call("sendMessage", { ...envelopeOf(place, action), ...bodyOf(place, action, showsPreviews) }, signal),
      ),
    sendFile: (action, signal) => attempt(action, (place) => upload(call, envelopeOf(place, action), action, signal)),
    edit: (action, signal) =>
      attempt(action, (place) =>
        call(
          "editMessageText",
          { ...target(place, action.messageId), ...bodyOf(place, action, showsPreviews) },
          signal,
        ),
      ),
    delete: (action, signal) =>
      attempt(action, (place) => call("deleteMessage", target(place, action.messageId), signal)),
    react(action, signal) {
      // Telegram lists its reactions without the variation selector that keyboards add.
      const emoji = action.emoji.replaceAll("\ufe0f", "") as ReactionTypeEmoji["emoji"];
      const reaction: ReactionTypeEmoji[] = action.remove ? [] : [{ type: "emoji", emoji }];
      return attempt(action, (place) =>
        call("setMessageReaction", { ...target(place, action.messageId), reaction }, signal),
      );
    },
    // Unlike a message, this does name the General topic.
    typing: (action, signal) =>
      attempt(action, (place) => call("sendChatAction", { ...place, action: "typing" }, signal)),
  };
}
