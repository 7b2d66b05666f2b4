// Files that people send. Their addresses are signed, need no token, and expire.
import type { Attachment } from "claw/sdk";
import type { APIAttachment, APIMessage } from "discord-api-types/v10";
import type { Rest } from "./rest.ts";

const IS_VOICE_MESSAGE = 1 << 13;
const MAX_FILES = 20;

interface Ref {
  id: string;
  url: string;
  messagePath: string;
}

const filesOf = ({ attachments, message_snapshots }: APIMessage): APIAttachment[] => [
  ...attachments,
  ...(message_snapshots?.[0]?.message.attachments ?? []),
];

export function attachmentsOf(message: APIMessage): Attachment[] {
  const messagePath = `/channels/${message.channel_id}/messages/${message.id}`;
  const files = filesOf(message).slice(0, MAX_FILES);
  return files.map(({ id, url, filename, content_type, size }) => ({
    ref: JSON.stringify({ id, url, messagePath } satisfies Ref),
    name: filename.slice(-200).toWellFormed(),
    ...(content_type && { mimeType: content_type.replace(/;.*/, "") }),
    size,
    isVoice: ((message.flags ?? 0) & IS_VOICE_MESSAGE) !== 0,
  }));
}

export async function download({ ref }: Attachment, rest: Rest, signal: AbortSignal): Promise<Response> {
  const { id, url, messagePath }: Ref = JSON.parse(ref);
  const response = await fetch(url, { signal });
  if (response.status !== 403 && response.status !== 404) return response;
  // The message, read anew, has a fresh address.
  const message = await rest.call<APIMessage>("GET", messagePath, undefined, signal);
  const fresh = filesOf(message).find((file) => file.id === id);
  return fresh ? fetch(fresh.url, { signal }) : response;
}
