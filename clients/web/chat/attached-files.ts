// A file that is no picture goes to the workspace, and the message names it on a line of its own.
import { randomId } from "../random-id.ts";

/** The most that the workspace takes in one write. */
export const MAX_FILE_MB = 16;

export interface AttachedFile {
  /** What it is stored as. */
  name: string;
  /** In base64. */
  content: string;
}

const MENTION = /^\[Attachment saved as media\/inbound\/([\p{L}\p{N}._-]+)\]$\n?/gmu;

export const pathOf = (stored: string): string => `media/inbound/${stored}`;
export const mentionOf = ({ name }: AttachedFile): string => `[Attachment saved as ${pathOf(name)}]`;
export const shownName = (stored: string): string => stored.replace(/^[0-9a-f]{8}-/, "");

/** A message's own words, and the stored names of its files. */
export function splitMentions(text: string): { words: string; names: string[] } {
  const names = [...text.matchAll(MENTION)].map(([, name = ""]) => name);
  return { words: names.length > 0 ? text.replace(MENTION, "").trimEnd() : text, names };
}

export function readFile(file: File): Promise<AttachedFile> {
  const plain = [...file.name.replace(/[^\p{L}\p{N}._-]+/gu, "_")].slice(-50).join("");
  const reader = new FileReader();
  reader.readAsDataURL(file);
  return new Promise((resolve, reject) => {
    reader.onerror = () => reject(reader.error);
    reader.onload = () =>
      resolve({ name: `${randomId(4)}-${plain}`, content: String(reader.result).split(",")[1] ?? "" });
  });
}
