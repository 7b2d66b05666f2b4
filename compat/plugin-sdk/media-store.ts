// Attachments on their way in or out, kept for a day in the plugin's own home.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdir, readdir, rm, stat, writeFile } from "node:fs/promises";
import { basename, extname, join } from "node:path";
import { promisify } from "node:util";
import { extension } from "mime-types";
import { type Foreign, host } from "../host.ts";
import { mediaRuntime } from "../media.ts";

export interface SavedMedia {
  id: string;
  path: string;
  size: number;
  contentType: string | undefined;
}

const DEFAULT_MAX_BYTES = 5 * 1024 * 1024;
const KEPT_MS = 24 * 3_600_000;
const FFMPEG_MS = 45_000;

export const { detectMime, loadWebMedia, mediaKindFromMime } = mediaRuntime;

export function extensionForMime(type?: string | null): string | undefined {
  const found = extension(type ?? "");
  return found ? `.${{ jpeg: "jpg", mpga: "mp3", oga: "ogg" }[found] ?? found}` : undefined;
}

async function removeOld(folder: string): Promise<void> {
  for (const name of await readdir(folder)) {
    const { mtimeMs } = await stat(join(folder, name)).catch(() => ({ mtimeMs: Date.now() }));
    if (mtimeMs < Date.now() - KEPT_MS) await rm(join(folder, name), { force: true, recursive: true });
  }
}

const tooLarge = (maxBytes: number): Error => new Error(`The file exceeds the limit of ${maxBytes} bytes`);

/** Each file has a folder of its own, so that it keeps its name. */
export async function saveMediaBuffer(
  buffer: Uint8Array,
  headerMime?: string,
  kind = "inbound",
  maxBytes = DEFAULT_MAX_BYTES,
  originalName?: string,
): Promise<SavedMedia> {
  if (buffer.length > maxBytes) throw tooLarge(maxBytes);
  const contentType = await detectMime({ buffer, headerMime, filePath: originalName });
  const id = randomUUID();
  const folder = join(host.stateDir, "media", basename(kind));
  const stem =
    basename(originalName ?? "")
      .replace(/^\.+/, "")
      .slice(-60) || "file";
  const path = join(folder, id, extname(stem) ? stem : stem + (extensionForMime(contentType) ?? ""));
  await mkdir(join(folder, id), { recursive: true });
  await Promise.all([writeFile(path, buffer), removeOld(folder)]);
  return { id, path, size: buffer.length, contentType };
}

async function readUpTo(stream: AsyncIterable<Uint8Array> | null, maxBytes: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream ?? []) {
    size += chunk.length;
    if (size > maxBytes) throw tooLarge(maxBytes);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export async function saveMediaStream(
  stream: AsyncIterable<Uint8Array>,
  headerMime?: string,
  kind?: string,
  maxBytes = DEFAULT_MAX_BYTES,
  originalName?: string,
): Promise<SavedMedia> {
  return saveMediaBuffer(await readUpTo(stream, maxBytes), headerMime, kind, maxBytes, originalName);
}

export async function fetchRemoteMedia(
  request: Foreign,
): Promise<{ buffer: Buffer; contentType: unknown; fileName: string }> {
  const { url, fetchImpl = fetch, requestInit, filePathHint, maxBytes = Infinity } = request;
  const response = await fetchImpl(url, requestInit);
  if (!response.ok) throw new Error(`Cannot fetch the file: HTTP ${response.status}`);
  const buffer = await readUpTo(response.body, maxBytes);
  const fileName = basename(filePathHint ?? new URL(url).pathname);
  const contentType = await detectMime({
    buffer,
    headerMime: response.headers.get("content-type"),
    filePath: fileName,
  });
  return { buffer, contentType, fileName };
}

export const readRemoteMediaBuffer = fetchRemoteMedia;

async function output(program: string, args: string[], options?: { timeoutMs?: number }): Promise<string> {
  return (await promisify(execFile)(program, args, { timeout: options?.timeoutMs ?? FFMPEG_MS })).stdout;
}

export const runFfmpeg = (args: string[], options?: Foreign): Promise<string> => output("ffmpeg", args, options);
export const runFfprobe = (args: string[], options?: Foreign): Promise<string> => output("ffprobe", args, options);

/** A copy, since a small Buffer shares its memory with others. */
export const bufferToBlobPart = (bytes: Uint8Array): Uint8Array => new Uint8Array(bytes);
