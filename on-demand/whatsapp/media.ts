// Files, which WhatsApp keeps encrypted on its media servers.
import { createHash } from "node:crypto";
import { type AnyMessageContent, downloadContentFromMessage, type MediaType, type proto } from "baileys";
import { type Attachment, type ChannelActions, ClawError } from "claw/sdk";
import { statusOf } from "./failure.ts";

interface Reference {
  type: MediaType;
  path: string;
  key: string;
  sha256: string;
}

const MAX_PATH_CHARS = 1000;
/** What phones play or show by themselves. Anything else goes as a document. */
const SHOWN = { image: /^image\/(jpeg|png)$/, video: /^video\/mp4$/, audio: /^audio\/(mpeg|mp4|aac|ogg)$/ };

const base64 = (bytes: Uint8Array | null | undefined): string =>
  Buffer.from(bytes?.slice(0, 32) ?? []).toString("base64");

export function attachmentOf(
  type: MediaType,
  media: proto.Message.IDocumentMessage & { ptt?: boolean | null },
): Attachment {
  const path = media.directPath?.slice(0, MAX_PATH_CHARS).replace(/[^!-~]/g, "") ?? "";
  const reference: Reference = { type, path, key: base64(media.mediaKey), sha256: base64(media.fileSha256) };
  const mimeType = media.mimetype?.split(";")[0]?.slice(0, 100);
  const size = Number(media.fileLength?.toString());
  return {
    ref: JSON.stringify(reference),
    name: (media.fileName || `${type}.${mimeType?.split("/")[1] ?? "bin"}`).slice(-256).toWellFormed(),
    mimeType,
    size: Number.isSafeInteger(size) && size >= 0 ? size : undefined,
    isVoice: media.ptt === true,
  };
}

/** Always from WhatsApp's own host, whichever the sender named. The library checks no digest, so this does. */
export async function download({ ref }: Attachment): Promise<Response> {
  const { type, path, key, sha256 }: Reference = JSON.parse(ref);
  if (!path.startsWith("/")) throw new ClawError("REFUSED", "the message does not say where it is");
  const stream = await downloadContentFromMessage(
    { directPath: path, mediaKey: Buffer.from(key, "base64") },
    type,
  ).catch((error: unknown) => {
    const isGone = [403, 404, 410].includes(statusOf(error) ?? 0);
    throw isGone ? new ClawError("REFUSED", "WhatsApp no longer has it. Send it again") : error;
  });
  async function* checked(): AsyncGenerator<Uint8Array> {
    const hash = createHash("sha256");
    for await (const bytes of stream) {
      hash.update(bytes);
      yield bytes;
    }
    if (hash.digest("base64") !== sha256) throw new ClawError("REFUSED", "it is not the file that was sent");
  }
  return new Response(checked() as unknown as BodyInit);
}

export function fileContent({ name, mimeType, bytes, asVoice }: ChannelActions["sendFile"]): AnyMessageContent {
  const data = Buffer.from(bytes);
  if (SHOWN.image.test(mimeType)) return { image: data, mimetype: mimeType };
  if (SHOWN.video.test(mimeType)) return { video: data, mimetype: mimeType };
  if (!SHOWN.audio.test(mimeType)) return { document: data, mimetype: mimeType, fileName: name };
  // A voice note in any other format does not play.
  const isOpus = mimeType === "audio/ogg";
  return { audio: data, mimetype: isOpus ? "audio/ogg; codecs=opus" : mimeType, ptt: isOpus && asVoice === true };
}
