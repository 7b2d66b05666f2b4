// Turns what a bot is pushed into claw's message, and fetches its files.
import { type Attachment, asLabel, type IncomingMessage } from "claw/sdk";
import { bytesOf, decrypt } from "./cipher.ts";

/** Encrypted with its own key, and there for five minutes. */
interface Stored {
  url: string;
  aeskey: string;
}

interface Piece {
  msgtype: string;
  text?: { content: string };
  /** WeCom's own transcript. */
  voice?: { content: string };
  image?: Stored;
  file?: Stored;
  video?: Stored;
  mixed?: { msg_item: Piece[] };
}

export interface BotMessage extends Piece {
  msgid: string;
  /** Only in a group. */
  chatid?: string;
  chattype?: string;
  from: { userid: string };
  quote?: Piece;
  /** WeCom's documents put a press's key one level deeper than its SDK's types do. */
  event?: { eventtype: string; event_key?: string; template_card_event?: { event_key?: string } };
}

const PEEK_MS = 2000;
const MAX_TEXT = 200_000;
const MAX_FILES = 20;

const piecesOf = (piece: Piece | undefined): Piece[] => (piece ? (piece.mixed?.msg_item ?? [piece]) : []);
const wordsOf = (pieces: Piece[]): string =>
  pieces
    .flatMap(({ text, voice }) => (text ?? voice)?.content ?? [])
    .join("\n")
    .trim()
    .slice(0, MAX_TEXT);

/** Only its address knows a file's name, so its first byte is asked for. */
async function nameAt(url: string): Promise<string | undefined> {
  const { headers, body } = await fetch(url, { headers: { range: "bytes=0-0" }, signal: AbortSignal.timeout(PEEK_MS) });
  await body?.cancel();
  const disposition = headers.get("content-disposition") ?? "";
  const [, name] = /filename\*=utf-8''([^;\s]+)/i.exec(disposition) ?? /filename="?([^";]+)/i.exec(disposition) ?? [];
  return name && asLabel(decodeURIComponent(name));
}

async function attachmentsOf({ image, video, file }: Piece): Promise<Attachment[]> {
  const refOf = ({ url, aeskey }: Stored): string => JSON.stringify({ url, aeskey });
  if (image) return [{ ref: refOf(image), name: "image.jpg", mimeType: "image/jpeg" }];
  if (video) return [{ ref: refOf(video), name: "video.mp4" }];
  return file ? [{ ref: refOf(file), name: await nameAt(file.url).catch(() => undefined) }] : [];
}

/** Undefined for an event that is not a press. */
export async function incomingOf(message: BotMessage): Promise<IncomingMessage | undefined> {
  const { msgid: id, chatid, chattype, from, event, quote } = message;
  const group = chattype === "single" ? undefined : chatid;
  const common = {
    id,
    chat: group ? ({ kind: "group", id: group } as const) : ({ kind: "direct", id: `user:${from.userid}` } as const),
    sender: { id: from.userid },
    // In a group, a bot is pushed only what mentions it.
    isMention: true,
  };
  if (event) {
    const command = (event.template_card_event ?? event).event_key;
    return command ? { ...common, text: command, isButton: true } : undefined;
  }
  const [pieces, quoted] = [piecesOf(message), piecesOf(quote)];
  // In a group, a file can be shown to a bot only by quoting it.
  const files = [...pieces, ...quoted].filter(({ image, video, file }) => image ?? video ?? file);
  const attachments = (await Promise.all(files.slice(0, MAX_FILES).map(attachmentsOf))).flat();
  const words = wordsOf(pieces);
  const unread = attachments.length > 0 ? "" : `[A message of the type ${message.msgtype}, which cannot be read]`;
  // A mention with no more words still asks for an answer.
  const text = (group && words.replace(/^@\S+\s*/, "")) || words || unread;
  return { ...common, text, quote: wordsOf(quoted) ? { text: wordsOf(quoted) } : undefined, attachments };
}

/** It is held whole to be decrypted, so one that is too large is given up on the way. */
export async function download({ ref }: Attachment, maxBytes: number, signal: AbortSignal): Promise<Response> {
  const { url, aeskey }: Stored = JSON.parse(ref);
  const response = await fetch(url, { signal });
  if (!response.ok || !response.body) return response;
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body) {
    size += chunk.length;
    if (size > maxBytes) return new Response(null, { status: 413 });
    chunks.push(chunk);
  }
  return new Response(decrypt(await new Blob(chunks as BlobPart[]).bytes(), bytesOf(aeskey)));
}
