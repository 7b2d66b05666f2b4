// What a WhatsApp message says and holds.
import { normalizeMessageContent, type proto } from "baileys";
import type { Attachment } from "claw/sdk";
import { attachmentOf } from "./media.ts";

export interface Content {
  text: string;
  attachments: Attachment[];
  context: proto.IContextInfo | undefined;
}

const MEDIA = ["image", "video", "audio", "document", "sticker"] as const;

function describe(message: proto.IMessage): string | undefined {
  const place = message.locationMessage ?? message.liveLocationMessage;
  if (place) {
    const { name, address } = message.locationMessage ?? {};
    const point = `${place.degreesLatitude}, ${place.degreesLongitude}`;
    return `[Location: ${[name, address, point].filter(Boolean).join("; ")}]`;
  }
  const cards = message.contactMessage ? [message.contactMessage] : message.contactsArrayMessage?.contacts;
  if (cards) return cards.map(({ displayName, vcard }) => `[Contact: ${vcard ?? displayName}]`).join("\n");
  const poll = message.pollCreationMessage ?? message.pollCreationMessageV2 ?? message.pollCreationMessageV3;
  return poll ? `[Poll: ${poll.name} (${poll.options?.map(({ optionName }) => optionName).join(" / ")})]` : undefined;
}

/** Empty for an edit, a deletion, a reaction, and what devices tell each other. */
export function contentOf(wrapped: proto.IMessage | null | undefined): Content {
  const message = normalizeMessageContent(wrapped) ?? {};
  const type = MEDIA.find((each) => message[`${each}Message`]);
  const media: proto.Message.IDocumentMessage | undefined = type && (message[`${type}Message`] as object);
  const body = media ?? message.extendedTextMessage ?? message.locationMessage ?? message.contactMessage;
  return {
    text: message.conversation || message.extendedTextMessage?.text || media?.caption || describe(message) || "",
    attachments: type && media ? [attachmentOf(type, media)] : [],
    context: body?.contextInfo ?? undefined,
  };
}
