// What goes out.
import {
  type ChannelAccount,
  type ChannelConnection,
  outcomeOf,
  type Posting,
  ServiceRefusal,
  toBase64,
} from "claw/sdk";
import type { Daemon } from "./daemon.ts";
import { styled } from "./styles.ts";

type Actions = Pick<ChannelConnection, "send" | "sendFile" | "edit" | "delete" | "react" | "typing">;

/** Signal's apps allow no more. */
const MAX_EDITS = 10;
const CHANGEABLE_MS = 24 * 3_600_000;
const MAX_REMEMBERED = 200;

/** A group's id is base64, and so may begin with a plus as a number does. */
function addressOf(chat: string): { groupId: string } | { recipient: string[] } | { username: string[] } {
  const bare = chat.trim().replace(/^((signal|user|uuid|group):)+/i, "");
  if (/^[A-Za-z\d+/]{22,43}={1,2}$/.test(bare)) return { groupId: bare };
  if (/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(bare)) return { recipient: [bare] };
  const [, username] = /^(?:u|username):(.+)$/i.exec(bare) ?? [];
  if (username) return { username: [username] };
  const [, digits] = /^\+?([1-9]\d{5,14})$/.exec(bare.replace(/[\s().-]/g, "")) ?? [];
  if (digits) return { recipient: [`+${digits}`] };
  throw new ServiceRefusal(400, `"${chat}" is no Signal chat. Give a number like +15551234567, a uuid or a group's id`);
}

/** The id of one of the agent's own has no author. */
function partsOf(messageId: string): { timestamp: number; author: string | undefined } {
  const [, time, author] = /^(\d{1,15})(?::(.+))?$/.exec(messageId) ?? [];
  if (!time) throw new ServiceRefusal(400, `"${messageId}" is not the id of a Signal message`);
  return { timestamp: Number(time), author };
}

function ownTimestamp(messageId: string): number {
  const { timestamp, author } = partsOf(messageId);
  if (author) throw new ServiceRefusal(403, "Only the agent's own messages can be changed");
  // The daemon would send the change, and phones would ignore it.
  if (Date.now() - timestamp > CHANGEABLE_MS) throw new ServiceRefusal(400, "A message can be changed for a day");
  return timestamp;
}

export function actionsFor({ settings }: ChannelAccount, daemon: Daemon): Actions {
  /** Each edit names the version before it. */
  const versions = new Map<string, number[]>();
  let lastRead: string | undefined;

  async function post(
    { chat, replyTo }: Pick<Posting, "chat" | "replyTo">,
    content: object,
    signal: AbortSignal,
  ): Promise<string> {
    // A model may make an id up, and the reply still goes.
    const quoted = replyTo && /^\d{1,15}(:.+)?$/.test(replyTo) ? partsOf(replyTo) : undefined;
    const quote = quoted && { quoteTimestamp: quoted.timestamp, quoteAuthor: quoted.author ?? daemon.number };
    const params = { ...addressOf(chat), ...content, ...quote };
    return String((await daemon.call<{ timestamp: number }>("send", params, signal)).timestamp);
  }

  return {
    send: (action, signal) => outcomeOf(() => post(action, styled(action), signal)),
    sendFile: ({ name, mimeType, bytes, asVoice, ...posting }, signal) =>
      outcomeOf(async () => {
        // signal-cli would not read it as data, and would look for a file of that name.
        if (bytes.length === 0) throw new ServiceRefusal(400, "Signal takes no empty file");
        const data = `data:${mimeType};filename=${encodeURIComponent(name.toWellFormed())};base64,${toBase64(bytes)}`;
        return post(posting, { attachments: [data], voiceNote: asVoice }, signal);
      }),
    edit: ({ chat, messageId, ...wording }, signal) =>
      outcomeOf(async () => {
        const earlier = [ownTimestamp(messageId), ...(versions.get(messageId) ?? [])];
        if (earlier.length > MAX_EDITS) throw new ServiceRefusal(400, `A message can be edited ${MAX_EDITS} times`);
        const edited = await post({ chat }, { ...styled(wording), editTimestamp: earlier.at(-1) }, signal);
        versions.set(messageId, [...earlier.slice(1), Number(edited)]);
        if (versions.size > MAX_REMEMBERED) versions.delete(versions.keys().next().value ?? "");
        return messageId;
      }),
    delete: ({ chat, messageId }, signal) =>
      outcomeOf(async () =>
        daemon.call("remoteDelete", { ...addressOf(chat), targetTimestamp: ownTimestamp(messageId) }, signal),
      ),
    react: ({ chat, messageId, emoji, remove }, signal) =>
      outcomeOf(async () => {
        const { timestamp, author = daemon.number } = partsOf(messageId);
        const params = { ...addressOf(chat), emoji, remove, targetAuthor: author, targetTimestamp: timestamp };
        await daemon.call("sendReaction", params, signal);
      }),
    // Only here is it known that the sender was let in, so strangers never see their message read.
    typing: ({ chat, messageId }, signal) =>
      outcomeOf(async () => {
        await daemon.call("sendTyping", addressOf(chat), signal);
        if (settings.sendReadReceipts !== true || !messageId || messageId === lastRead) return;
        lastRead = messageId;
        const { timestamp, author } = partsOf(messageId);
        if (author)
          await daemon.call("sendReceipt", { recipient: author, targetTimestamp: [timestamp], type: "read" }, signal);
      }),
  };
}
