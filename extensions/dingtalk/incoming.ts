// Turns what a robot is pushed into claw's message.
import { type Attachment, asLabel, type IncomingMessage } from "claw/sdk";

interface Content {
  text?: string;
  downloadCode?: string;
  fileName?: string;
  videoType?: string;
  /** DingTalk's own transcript of a voice note. */
  recognition?: string;
  richText?: { text?: string; downloadCode?: string }[];
}

export interface RobotMessage {
  msgId: string;
  msgtype: string;
  /** "1" for a direct chat. */
  conversationType: string;
  conversationId: string;
  conversationTitle?: string;
  /** Opaque, and no use for sending. */
  senderId: string;
  /** Absent for somebody outside the organisation, and for everybody until the robot is published. */
  senderStaffId?: string;
  senderNick?: string;
  isInAtList?: boolean;
  sessionWebhook?: string;
  sessionWebhookExpiredTime?: number;
  text?: { content?: string; repliedMsg?: { content?: Content } };
  content?: Content;
}

const MAX_TEXT = 200_000;

const image = (ref: string): Attachment => ({ ref, name: "image.jpg", mimeType: "image/jpeg" });

function contentOf({ msgtype, text, content = {}, conversationType }: RobotMessage): [string, Attachment[]] {
  const { downloadCode: ref, richText, recognition, fileName, videoType = "mp4" } = content;
  if (msgtype === "text") return [text?.content ?? "", []];
  if (richText) {
    // Unlike a text, it keeps the mention of the robot, as a piece of its own.
    const isMentionFirst = conversationType !== "1" && /^@\S+\s*$/.test(richText[0]?.text ?? "");
    const words = richText.slice(Number(isMentionFirst)).map((piece) => piece.text ?? "");
    return [words.join(""), richText.flatMap(({ downloadCode }) => (downloadCode ? image(downloadCode) : []))];
  }
  if (recognition) return [recognition, []];
  if (!ref) return [`[A message of the type ${msgtype}, which cannot be read]`, []];
  if (msgtype === "picture") return ["", [image(ref)]];
  if (msgtype === "audio") return ["", [{ ref, name: "voice.amr", mimeType: "audio/amr", isVoice: true }]];
  return ["", [{ ref, name: asLabel(fileName ?? `video.${videoType}`) }]];
}

export function incomingOf(message: RobotMessage): IncomingMessage {
  const { msgId, conversationType, conversationId, conversationTitle, senderStaffId, senderId, senderNick } = message;
  const sender = senderStaffId || senderId;
  const [text, attachments] = contentOf(message);
  const quoted = message.text?.repliedMsg?.content?.text;
  return {
    id: msgId,
    chat:
      conversationType === "1"
        ? { kind: "direct", id: `user:${sender}` }
        : { kind: "group", id: conversationId, name: asLabel(conversationTitle) },
    sender: { id: sender, name: asLabel(senderNick) },
    // DingTalk takes the mention out, and one with no more words still asks for an answer.
    text: text.trim().slice(0, MAX_TEXT) || (attachments.length > 0 ? "" : "@robot"),
    // In a group, a robot is pushed only what mentions it.
    isMention: message.isInAtList ?? true,
    quote: quoted ? { text: quoted.slice(0, MAX_TEXT) } : undefined,
    attachments: attachments.slice(0, 20),
  };
}
