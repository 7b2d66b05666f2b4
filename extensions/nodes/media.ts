// A device's answer as the model reads it: each `base64` in it becomes a file, and a picture is shown as well.
import { describeError, fromBase64, type ImageBlock, type ToolCall, type ToolResult, toBase64 } from "claw/sdk";

const MAX_FILES = 20;
/** The most that every provider takes, once it is base64. */
const MAX_SHOWN_BYTES = 3.75 * 1024 * 1024;

/** By its first bytes, since a provider refuses a picture that is not what it is said to be. */
const PICTURES: [RegExp, ImageBlock["mimeType"]][] = [
  [/^\x89PNG/, "image/png"],
  [/^\xff\xd8\xff/, "image/jpeg"],
  [/^GIF8/, "image/gif"],
  [/^RIFF.{4}WEBP/s, "image/webp"],
];

type Holder = Record<string, unknown>;

function holdersIn(value: unknown): Holder[] {
  if (typeof value !== "object" || value === null) return [];
  const holder = value as Holder;
  return typeof holder.base64 === "string" ? [holder] : Object.values(holder).flatMap(holdersIn);
}

/** Leaves the file's path in its place. */
async function takeOut(holder: Holder, call: ToolCall): Promise<ImageBlock[]> {
  const encoded = String(holder.base64);
  holder.base64 = undefined;
  const images: ImageBlock[] = [];
  try {
    const bytes = fromBase64(encoded);
    const start = String.fromCharCode(...bytes.subarray(0, 12));
    const mimeType = PICTURES.find(([signature]) => signature.test(start))?.[1];
    if (mimeType && bytes.length <= MAX_SHOWN_BYTES) images.push({ type: "image", mimeType, data: toBase64(bytes) });
    const ending = mimeType?.slice("image/".length) ?? /^(mp4|mov|m4a|mp3|wav|heic)$/.exec(String(holder.format))?.[0];
    const path = `out/nodes/${crypto.randomUUID().slice(0, 8)}.${ending ?? "bin"}`;
    await call.workspace.write(path, bytes);
    holder.path = path;
  } catch (error) {
    holder.notSaved = describeError(error);
  }
  return images;
}

export async function resultOf(payload: unknown, call: ToolCall): Promise<ToolResult> {
  const holders = holdersIn(payload);
  const images: ImageBlock[] = [];
  for (const holder of holders.slice(0, MAX_FILES)) images.push(...(await takeOut(holder, call)));
  for (const holder of holders.slice(MAX_FILES))
    Object.assign(holder, { base64: undefined, notSaved: "too many files" });
  return { content: [{ type: "text", text: JSON.stringify(payload ?? { ok: true }) }, ...images] };
}
