// From WhatsApp's messages to claw's.
import type { WAMessage, WAMessageKey, WASocket } from "baileys";
import { type ChannelAccount, type IncomingMessage, isPersonalAccount } from "claw/sdk";
import { contentOf } from "./content.ts";
import { idOf, isAgents, isGroup, isNumber } from "./ids.ts";

const MAX_TEXT_CHARS = 200_000;
const MAX_MENTIONS = 50;

const cut = (text: string, length: number): string => text.slice(0, length).toWellFormed();

/** A person's number wherever WhatsApp has told it, so that they keep one id. */
async function personOf(
  { signalRepository }: WASocket,
  ...jids: (string | null | undefined)[]
): Promise<string | undefined> {
  const ids = jids.flatMap((jid) => idOf(jid) ?? []);
  const [first] = ids;
  return ids.find(isNumber) ?? (first && (idOf(await signalRepository.lidMapping.getPNForLID(first)) ?? first));
}

function senderOf(socket: WASocket, key: WAMessageKey, inGroup: boolean): Promise<string | undefined> {
  if (key.fromMe) return personOf(socket, socket.user?.id);
  return inGroup
    ? personOf(socket, key.participant, key.participantAlt)
    : personOf(socket, key.remoteJid, key.remoteJidAlt);
}

/** Undefined for what is not meant for the agent. */
export async function incomingOf(
  { key, message, pushName }: WAMessage,
  socket: WASocket,
  settings: ChannelAccount["settings"],
): Promise<IncomingMessage | undefined> {
  const place = idOf(key.remoteJid);
  const { text, attachments, context } = contentOf(message);
  if (!place || !key.id || key.id.length > 200 || (!text && attachments.length === 0)) return undefined;
  const own = [idOf(socket.user?.id), idOf(socket.user?.lid)];
  const isMe = (jid: string | null | undefined): boolean => own.includes(idOf(jid) ?? "");
  const inGroup = isGroup(place);
  // What the owner writes to other people reaches every linked device, and so may the agent's own words.
  if (key.fromMe && (isAgents(key.id) || !(inGroup || isMe(key.remoteJid)))) return undefined;
  const isPersonal = isPersonalAccount(settings);
  const sender = await senderOf(socket, key, inGroup);
  if (!sender) return undefined;

  // On the owner's own number, a mention or a reply is for the owner, unless it answers the agent.
  const mentioned = context?.mentionedJid ?? [];
  const isReply = isMe(context?.participant) && (!isPersonal || isAgents(context?.stanzaId ?? ""));
  const isMention = isReply || (!isPersonal && mentioned.some(isMe));
  let words = text;
  for (const jid of mentioned.slice(0, MAX_MENTIONS)) {
    const [, user] = /^(\d+)[:@]/.exec(jid) ?? [];
    const name = isMe(jid) && !isPersonal ? "" : `@${(await personOf(socket, jid)) ?? user}`;
    if (user) words = words.replace(new RegExp(`@${user}\\b`, "g"), name);
  }
  const quoted = contentOf(context?.quotedMessage);
  const quote = quoted.text || quoted.attachments.map(({ name }) => `[${name}]`).join("");
  return {
    id: key.id,
    chat: inGroup ? { kind: "group", id: place } : { kind: "direct", id: sender },
    sender: { id: sender, name: pushName ? cut(pushName, 256) : undefined },
    text: cut(words.trim() || text, MAX_TEXT_CHARS),
    isMention,
    isPersonal: isPersonal && !key.fromMe,
    quote: quote
      ? { sender: await personOf(socket, context?.participant), text: cut(quote, MAX_TEXT_CHARS) }
      : undefined,
    attachments,
  };
}
