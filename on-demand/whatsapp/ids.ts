// How claw spells WhatsApp's people, groups and messages.
import { createHash } from "node:crypto";

const JID = /^([\d-]+)(?:[_:]\d+)*@(s\.whatsapp\.net|c\.us|hosted|lid|hosted\.lid|g\.us)$/;

export const isGroup = (id: string): boolean => id.endsWith("@g.us");
export const isNumber = (id: string): boolean => id.startsWith("+");

/** `+15551234567`, `123@lid` for a hidden number, or `123@g.us`. Undefined for a status, a list, a newsletter or a bot. */
export function idOf(jid: string | null | undefined): string | undefined {
  const [, user, server = ""] = JID.exec(jid ?? "") ?? [];
  if (!user) return undefined;
  if (server === "g.us") return `${user}@g.us`;
  return server.endsWith("lid") ? `${user}@lid` : `+${user}`;
}

/** The id in a target, which a person may have typed. */
export function targetOf(chat: string): string | undefined {
  const bare = chat.trim().replace(/^((user|whatsapp|group):)+/i, "");
  const [, digits] = /^\+?([1-9]\d{5,14})$/.exec(bare.replace(/[\s().-]/g, "")) ?? [];
  return digits ? `+${digits}` : idOf(bare.toLowerCase());
}

export const jidOf = (id: string): string => (isNumber(id) ? `${id.slice(1)}@s.whatsapp.net` : id);

const hex = (text: string, length: number): string =>
  createHash("sha256").update(text).digest("hex").slice(0, length).toUpperCase();

/**
 * Shaped like WhatsApp Web's own. A send that is tried again keeps its id, so phones show it once. It ends in a
 * checksum, by which the agent's words are told from the owner's on the same number, also after a restart.
 */
export function messageIdFor(key: string): string {
  const start = `3EB0${hex(key, 12)}`;
  return start + hex(start, 6);
}

export const isAgents = (messageId: string): boolean => messageId.slice(16) === hex(messageId.slice(0, 16), 6);
