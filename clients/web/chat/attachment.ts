import type { ImageBlock } from "../../../sdk/protocol/conversation.ts";
import { randomId } from "../random-id.ts";
import { type AttachedFile, MAX_FILE_MB, readFile } from "./attached-files.ts";
import { words } from "./words.ts";

/** Model services scale larger images down, or refuse them. */
const MAX_EDGE_PIXELS = 2000;
const MAX_PNG_CHARS = 1_500_000;

export interface Attachment {
  id: string;
  name: string;
  /** It has one of these. */
  image?: ImageBlock;
  file?: AttachedFile;
}

export const imageAddress = ({ mimeType, data }: ImageBlock): string => `data:${mimeType};base64,${data}`;

/** Rejects with words for the owner. A picture of a kind that this browser cannot draw goes as a file. */
export async function readAttachment(file: File): Promise<Attachment> {
  const picture = file.type.startsWith("image/") && (await readPicture(file).catch(() => undefined));
  if (picture) return picture;
  if (/^image\/(png|jpeg|gif|webp)$/.test(file.type)) throw new Error(words.composer.notAnImage(file.name));
  if (file.size > MAX_FILE_MB * 2 ** 20) throw new Error(words.composer.fileTooLarge(file.name, MAX_FILE_MB));
  const read = await readFile(file).catch(() => {
    throw new Error(words.composer.unreadable(file.name));
  });
  return { id: randomId(), name: file.name, file: read };
}

/**
 * Draws the picture afresh, so that a phone's photo fits every service, its type is what it claims, and the place
 * where it was taken stays at home. Rejects if the browser cannot decode the file.
 */
async function readPicture(file: File): Promise<Attachment> {
  const bitmap = await createImageBitmap(file);
  const scale = Math.min(1, MAX_EDGE_PIXELS / Math.max(bitmap.width, bitmap.height));
  const canvas = document.createElement("canvas");
  canvas.width = Math.max(1, Math.round(bitmap.width * scale));
  canvas.height = Math.max(1, Math.round(bitmap.height * scale));
  const context = canvas.getContext("2d") as CanvasRenderingContext2D;
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();

  const attach = (mimeType: ImageBlock["mimeType"]): Attachment & { image: ImageBlock } => {
    const data = canvas.toDataURL(mimeType, 0.88).split(",")[1] ?? "";
    return { id: randomId(), name: file.name, image: { type: "image", mimeType, data } };
  };
  // PNG keeps a screenshot's text sharp.
  const lossless = file.type === "image/jpeg" ? undefined : attach("image/png");
  if (lossless && lossless.image.data.length <= MAX_PNG_CHARS) return lossless;
  // JPEG would make transparent parts black.
  context.globalCompositeOperation = "destination-over";
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  return attach("image/jpeg");
}
