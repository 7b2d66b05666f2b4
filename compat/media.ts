// `api.runtime.media`.
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { ClawError } from "claw/sdk";
import { imageMeta } from "image-meta";
import { lookup } from "mime-types";
import type { Foreign } from "./host.ts";

const MAX_BYTES = 100 * 1024 * 1024;

function imageType(bytes: Uint8Array | undefined): string | undefined {
  try {
    return bytes && (lookup(imageMeta(bytes).type ?? "") || undefined);
  } catch {
    return undefined;
  }
}

async function detectMime({ buffer, headerMime, filePath }: Foreign): Promise<string | undefined> {
  return imageType(buffer) ?? (lookup(filePath ?? "") || headerMime?.split(";")[0]?.trim());
}

function mediaKindFromMime(mime = ""): string {
  return /^(image|audio|video)\//.exec(mime)?.[1] ?? "document";
}

async function loadWebMedia(source: string, options?: Foreign): Promise<object> {
  const maxBytes = (typeof options === "number" ? options : options?.maxBytes) ?? MAX_BYTES;
  const url = URL.parse(source.replace(/^\s*MEDIA:\s*/, ""));
  const response = url?.protocol.startsWith("http") ? await fetch(url) : undefined;
  if (response && !response.ok) throw new ClawError("MEDIA_FAILED", `${source} answered ${response.status}`);
  const buffer = response ? Buffer.from(await response.arrayBuffer()) : await readFile(url ?? source);
  if (buffer.length > maxBytes) throw new ClawError("MEDIA_FAILED", `${source} is over ${maxBytes} bytes`);
  const fileName = basename(url?.pathname ?? source);
  const contentType = await detectMime({
    buffer,
    headerMime: response?.headers.get("content-type"),
    filePath: fileName,
  });
  return { buffer, contentType, fileName, kind: mediaKindFromMime(contentType) };
}

export const mediaRuntime = { loadWebMedia, detectMime, mediaKindFromMime };
