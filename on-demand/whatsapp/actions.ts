// What goes out.
import type { AnyMessageContent, BinaryNode, WAMessageKey, WASocket } from "baileys";
import { type ChannelAccount, type ChannelConnection, type ChannelOutcome, ClawError, type Posting } from "claw/sdk";
import { contentOf } from "./content.ts";
import { failureOf, refusalFor } from "./failure.ts";
import { idOf, isAgents, isGroup, isNumber, jidOf, messageIdFor, targetOf } from "./ids.ts";
import { fileContent } from "./media.ts";
import type { RecentMessages } from "./recent.ts";

type Actions = Pick<ChannelConnection, "send" | "sendFile" | "edit" | "delete" | "react" | "typing">;

interface Chat {
  socket: WASocket;
  id: string;
  jid: string;
}

/** Just short of claw's own limits on an action. */
const TIMEOUT_MS = { plain: 50_000, file: 280_000 };
const EDITABLE_MS = 15 * 60_000;

async function chatOf(socket: WASocket, target: string, recent: RecentMessages): Promise<Chat> {
  const id = targetOf(target);
  if (!id)
    throw new ClawError(
      "REFUSED",
      `"${target}" is no WhatsApp chat`,
      "Give a number like +15551234567, or a group's id",
    );
  // A chat goes on under the address that it came by, which is mostly the hidden id.
  const known = recent.lastIn(id)?.key.remoteJid;
  if (known) return { socket, id, jid: known };
  const jid = jidOf(id);
  if (!isNumber(id) || (await socket.signalRepository.lidMapping.getLIDForPN(jid))) return { socket, id, jid };
  // The server takes a message for any number. It also knows how a country spells its numbers there.
  const found = await socket.onWhatsApp(id);
  if (!found) throw new ClawError("FAILED", `WhatsApp did not say whether it knows ${id}`);
  if (!found[0]?.exists) throw new ClawError("REFUSED", `${id} is not on WhatsApp`);
  return { socket, id, jid: found[0].jid };
}

export function actionsFor({ settings }: ChannelAccount, connected: () => WASocket, recent: RecentMessages): Actions {
  /** The library returns once it has written a message. Only the server's answer says that it was taken. */
  async function post(
    { socket, id, jid }: Chat,
    content: AnyMessageContent,
    { key = crypto.randomUUID(), replyTo }: Partial<Posting> = {},
  ): Promise<ChannelOutcome> {
    const messageId = messageIdFor(key);
    const ephemeralExpiration = contentOf(recent.lastIn(id)?.message).context?.expiration || undefined;
    const [answer] = await Promise.all([
      socket.waitForMessage<BinaryNode>(messageId, TIMEOUT_MS["mimetype" in content ? "file" : "plain"]),
      socket
        .sendMessage(jid, content, {
          messageId,
          quoted: recent.find(id, replyTo),
          ephemeralExpiration,
        })
        .then(
          (sent) => sent && ("mimetype" in content || ("text" in content && !content.edit)) && recent.add(id, sent),
        ),
    ]);
    if (!answer) throw new ClawError("FAILED", "WhatsApp did not confirm the message");
    return answer.attrs.error ? { failure: refusalFor(Number(answer.attrs.error)) } : { messageId };
  }

  function keyOf({ socket, id, jid }: Chat, messageId: string): WAMessageKey {
    const known = recent.find(id, messageId)?.key;
    if (known) return known;
    const fromMe = isAgents(messageId) || id === idOf(socket.user?.id);
    if (isGroup(id) && !fromMe)
      throw new ClawError("REFUSED", "That message is too old: its author is no longer known");
    return { remoteJid: jid, id: messageId, fromMe };
  }

  /** The server would pass the change on, and phones would ignore it. */
  function agentsKeyOf(chat: Chat, messageId: string): WAMessageKey {
    if (!isAgents(messageId)) throw new ClawError("REFUSED", "Only the agent's own messages can be changed");
    return keyOf(chat, messageId);
  }

  const inChat =
    <Action extends { chat: string }>(act: (chat: Chat, action: Action) => Promise<ChannelOutcome>) =>
    async (action: Action): Promise<ChannelOutcome> => {
      try {
        return await act(await chatOf(connected(), action.chat, recent), action);
      } catch (error) {
        return { failure: failureOf(error) };
      }
    };
  const about = async (messageId: string, posting: Promise<ChannelOutcome>): Promise<ChannelOutcome> => ({
    ...(await posting),
    messageId,
  });

  return {
    // A preview is made by the sender, who would have to fetch the link.
    send: inChat((chat, action) => post(chat, { text: action.text, linkPreview: null }, action)),
    sendFile: inChat((chat, action) => post(chat, fileContent(action), action)),
    edit: inChat((chat, { messageId, text }) => {
      const sentAt = Number(recent.find(chat.id, messageId)?.messageTimestamp?.toString()) * 1000;
      if (Date.now() - sentAt > EDITABLE_MS) throw new ClawError("REFUSED", "A message can be edited for 15 minutes");
      return about(messageId, post(chat, { text, linkPreview: null, edit: agentsKeyOf(chat, messageId) }));
    }),
    delete: inChat((chat, { messageId }) => about(messageId, post(chat, { delete: agentsKeyOf(chat, messageId) }))),
    react: inChat((chat, { messageId, emoji, remove }) =>
      about(messageId, post(chat, { react: { key: keyOf(chat, messageId), text: remove ? "" : emoji } })),
    ),
    // Only here is it known that the sender was let in, so strangers never see their message read.
    typing: inChat(async ({ socket, id, jid }, { messageId }) => {
      const key = recent.find(id, messageId)?.key;
      if (key && !key.fromMe && settings.sendReadReceipts !== false) await socket.readMessages([key]);
      await socket.sendPresenceUpdate("composing", jid);
      return {};
    }),
  };
}
