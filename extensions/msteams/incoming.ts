// From verified activities to claw's messages.
import { type Attachment, asLabel, type ChannelAccount, type IncomingMessage } from "claw/sdk";
import type { Cloud } from "./cloud.ts";

interface Entity {
  type: string;
  /** Of a mention: its place in the text, and whom it names. */
  text?: string;
  mentioned?: { id: string };
  quotedReply?: { senderId?: string | null; senderName?: string | null; preview?: string | null };
}

export interface Activity {
  type: string;
  /** Of an `invoke`. */
  name?: string;
  id: string;
  channelId: string;
  serviceUrl: string;
  replyToId?: string;
  from: { id: string; name?: string; aadObjectId?: string; role?: string };
  recipient: { id: string };
  conversation: { id: string; conversationType?: string; tenantId?: string; name?: string };
  channelData?: { tenant?: { id: string }; team?: { id: string } };
  text?: string;
  entities?: Entity[];
  attachments?: { contentType?: string; contentUrl?: string; name?: string; content?: { downloadUrl?: string } }[];
  /** What a card sent back. */
  value?: unknown;
}

const FILE = "application/vnd.microsoft.teams.file.download.info";
const MAX_TEXT_CHARS = 200_000;
const MAX_FILES = 20;
const MAX_REF_CHARS = 4096;

/** What `download` needs: whether the address takes the bot's token, and the address. */
export const REFS = { image: "image ", file: "file " };

function attachmentsOf({ attachments = [] }: Activity, cloud: Cloud): Attachment[] {
  const all = attachments.flatMap(({ contentType = "", contentUrl, name = "", content }): Attachment[] => {
    if (contentType === FILE) return [{ ref: REFS.file + content?.downloadUrl, name: asLabel(name) }];
    // Emoji and stickers come as images too, from elsewhere.
    const isPasted = contentType.startsWith("image/") && cloud.isInlineImage(contentUrl);
    return isPasted
      ? [{ ref: REFS.image + contentUrl, name: asLabel(name) ?? "image", mimeType: asLabel(contentType) }]
      : [];
  });
  return all.filter(({ ref }) => ref.length <= MAX_REF_CHARS).slice(0, MAX_FILES);
}

function wordsOf(text: string): string {
  return text
    .replace(/<at(?: id="\d+")?>([^<]*)<\/at>/g, "@$1")
    .replace(/<quoted messageId="[^"<]*" ?\/>/g, "")
    .replace(/&nbsp;|\u00a0/g, " ")
    .trim();
}

function answersInThreads({ replyStyle, teams }: ChannelAccount["settings"], team: string, chat: string): boolean {
  const ofTeam = Object(Object(teams)[team]);
  return (
    String(Object(ofTeam.channels)[chat]?.replyStyle ?? ofTeam.replyStyle ?? replyStyle).toLowerCase() !== "top-level"
  );
}

export function fromActivity(activity: Activity, { settings }: ChannelAccount, cloud: Cloud): IncomingMessage {
  const { id, from, recipient, conversation, channelData, text = "", entities = [], value } = activity;
  // In a channel, the id names the post that the thread hangs on.
  const [chat = "", root] = conversation.id.split(";messageid=");
  const kind =
    conversation.conversationType === "personal"
      ? "direct"
      : conversation.conversationType === "channel"
        ? "channel"
        : "group";
  // A group chat is in no team, and is listed as if it were one.
  const team = channelData?.team?.id ?? chat;
  const mentions = entities.filter(({ type, mentioned }) => type === "mention" && mentioned?.id === recipient.id);
  const bare = mentions.reduce((rest, mention) => (mention.text ? rest.replaceAll(mention.text, "") : rest), text);
  const quoted = entities.find(({ type }) => type === "quotedReply")?.quotedReply;
  const { clawCommand } = Object(value);
  const isButton = typeof clawCommand === "string";
  return {
    id,
    // A channel's name is left out: it is unique in no tenant, so no rule may rest on it.
    chat: kind === "direct" ? { kind, id: chat } : { kind, id: chat, guildId: team, teamId: channelData?.team?.id },
    thread: root && answersInThreads(settings, team, chat) ? { kind: "thread", id: root } : undefined,
    sender: {
      id: from.aadObjectId?.toLowerCase() ?? from.id,
      name: asLabel(from.name),
      isBot: from.role === "bot" || from.id.startsWith("28:"),
    },
    text: isButton ? clawCommand : (wordsOf(bare) || wordsOf(text)).slice(0, MAX_TEXT_CHARS),
    isButton,
    isMention: isButton || mentions.length > 0 || quoted?.senderId === recipient.id,
    quote: quoted?.preview
      ? { sender: asLabel(quoted.senderName), text: quoted.preview.slice(0, MAX_TEXT_CHARS) }
      : undefined,
    attachments: attachmentsOf(activity, cloud),
  };
}
