// What goes out. Without the server's Private API, only text and files can.
import {
  type ChannelAccount,
  type ChannelConnection,
  type ChannelOutcome,
  outcomeOf,
  type Posting,
  ServiceRefusal,
  unlessRejected,
  urlPath,
} from "claw/sdk";
import type { Server } from "./server.ts";

type Actions = Pick<ChannelConnection, "send" | "sendFile" | "edit" | "delete" | "react" | "typing">;

/** The server answers only when Messages has sent it, which may take longer than claw waits for one try. */
const SEND_TIMEOUT_MS = 10 * 60_000;
const CHANGE_TIMEOUT_MS = 55_000;
/** Apple's limit. */
const MAX_EDITS = 5;
const MAX_REMEMBERED = 200;
const TAPBACKS = new Map(
  Object.entries({
    "❤": "love",
    "👍": "like",
    "👎": "dislike",
    "😂": "laugh",
    "‼": "emphasize",
    "❗": "emphasize",
    "❓": "question",
  }),
);

interface Chat {
  guid: string;
  /** Whom to start it with, if Messages does not have it yet. */
  start?: { addresses: string[]; service: string };
}

async function chatOf(target: string, server: Server): Promise<Chat> {
  const bare = target.trim().replace(/^((bluebubbles|imessage|user|chat_guid):)+/i, "");
  if (/^\w+;[-+];./.test(bare)) return { guid: bare };
  const service = /^sms:/i.test(bare) ? "SMS" : "iMessage";
  const written = bare.replace(/^sms:/i, "");
  const address = written.includes("@") ? written.toLowerCase() : written.replace(/[\s().-]/g, "");
  if (!/^(\+?\d{3,15}|[^\s@;"\\]+@[^\s@;"\\]+)$/.test(address))
    throw new ServiceRefusal(400, `"${target}" is no iMessage chat. Give a number, an email address or a chat's guid`);
  // From macOS 26 on, a chat's guid names no service.
  for (const guid of [`${service};-;${address}`, `any;-;${address}`])
    if (await server.call(urlPath`/chat/${guid}`).catch(unlessRejected)) return { guid };
  return { guid: `${service};-;${address}`, start: { addresses: [address], service } };
}

function remember<Value>(map: Map<string, Value>, key: string, value: Value): Value {
  map.set(key, value);
  if (map.size > MAX_REMEMBERED) map.delete(map.keys().next().value ?? "");
  return value;
}

export function actionsFor({ settings }: ChannelAccount, server: Server): Actions {
  const sends = new Map<string, Promise<ChannelOutcome>>();
  const edits = new Map<string, number>();
  let lastRead: string | undefined;

  /** A try that claw has stopped waiting for goes on, and the next one gets its outcome instead of sending again. */
  async function once(
    posting: Posting,
    send: (chat: Chat, fields: Record<string, string>) => Promise<unknown>,
  ): Promise<ChannelOutcome> {
    const { chat, key, replyTo } = posting;
    const attempt = async (): Promise<unknown> => {
      const [found, isPrivate] = [await chatOf(chat, server), await server.hasPrivateApi()];
      const quoted = isPrivate && replyTo && (await server.call(urlPath`/message/${replyTo}`).catch(unlessRejected));
      const method = isPrivate ? "private-api" : "apple-script";
      return send(found, {
        chatGuid: found.guid,
        tempGuid: key,
        method,
        ...(quoted ? { selectedMessageGuid: replyTo } : {}),
      });
    };
    const outcome = await (sends.get(key) ?? remember(sends, key, outcomeOf(attempt)));
    if (outcome.failure) sends.delete(key);
    return outcome;
  }

  const post = async (path: string, body: object): Promise<string | undefined> => {
    const sent = await server.call<{ guid: string; messages?: { guid: string }[] }>(path, {
      body,
      timeoutMs: SEND_TIMEOUT_MS,
    });
    return sent.messages ? sent.messages[0]?.guid : sent.guid;
  };

  /** The server gives a 500 for a change that Messages does not allow, such as one that comes too late. */
  async function change(path: string, body: object): Promise<void> {
    if (!(await server.hasPrivateApi()))
      throw new ServiceRefusal(400, "That needs the Private API of BlueBubbles, which is off");
    await server.call(path, { body, timeoutMs: CHANGE_TIMEOUT_MS }).catch((error: unknown) => {
      throw error instanceof ServiceRefusal && error.reason === "server"
        ? new ServiceRefusal(400, error.message)
        : error;
    });
  }

  return {
    send: (action) =>
      once(action, ({ start }, fields) =>
        post(start ? "/chat/new" : "/message/text", { ...fields, ...start, message: action.text }),
      ),
    sendFile: ({ name, mimeType, bytes, asVoice, ...posting }) =>
      once(posting, (_, fields) => {
        const form = new FormData();
        const isAudioMessage = String(asVoice === true && /^audio\/(mpeg|x-caf)$/.test(mimeType));
        for (const [field, value] of Object.entries({ ...fields, name, isAudioMessage })) form.set(field, value);
        form.set("attachment", new Blob([bytes as BlobPart], { type: mimeType }), name);
        return post("/message/attachment", form);
      }),
    edit: ({ messageId, text }) =>
      outcomeOf(async () => {
        const count = edits.get(messageId) ?? 0;
        if (count >= MAX_EDITS) throw new ServiceRefusal(400, `A message can be edited ${MAX_EDITS} times`);
        const body = { editedMessage: text, backwardsCompatibilityMessage: `Edited to: ${text}`, partIndex: 0 };
        await change(urlPath`/message/${messageId}/edit`, body);
        remember(edits, messageId, count + 1);
        return messageId;
      }),
    delete: ({ messageId }) => outcomeOf(async () => change(urlPath`/message/${messageId}/unsend`, { partIndex: 0 })),
    react: ({ chat, messageId, emoji, remove }) =>
      outcomeOf(async () => {
        const tapback = TAPBACKS.get([...emoji][0] ?? "");
        if (!tapback) throw new ServiceRefusal(400, `iMessage has these reactions: ${[...TAPBACKS.keys()].join(" ")}`);
        const { guid } = await chatOf(chat, server);
        await change("/message/react", {
          chatGuid: guid,
          selectedMessageGuid: messageId,
          reaction: (remove ? "-" : "") + tapback,
        });
      }),
    // Only here is it known that the sender was let in, so strangers never see their message read.
    typing: ({ chat, messageId }) =>
      outcomeOf(async () => {
        if (!(await server.hasPrivateApi())) return;
        const { guid } = await chatOf(chat, server);
        await change(urlPath`/chat/${guid}/typing`, {});
        if (settings.sendReadReceipts === false || messageId === lastRead) return;
        lastRead = messageId;
        await change(urlPath`/chat/${guid}/read`, {});
      }),
  };
}
