// Reads and replaces the file at a place that has been found and allowed.
import type { Stats } from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { failure } from "./folder.ts";
import { makeParents, type Place } from "./walk.ts";

const COPY_CHUNK_BYTES = 1024 * 1024;

export function requireFile(stats: Stats | undefined): void {
  if (!stats) throw failure("ENOENT");
  if (!stats.isFile()) throw failure(stats.isDirectory() ? "EISDIR" : "ENXIO");
}

export async function withFile<Result>(
  place: Place,
  use: (file: FileHandle, stats: Stats) => Promise<Result>,
): Promise<Result> {
  requireFile(place.stats);
  const file = await place.folder.openFile(place.name);
  try {
    // The name may have been given to something else since it was looked up.
    const stats = await file.stat();
    requireFile(stats);
    return await use(file, stats);
  } finally {
    await file.close();
  }
}

export async function readRange(file: FileHandle, offset: number, length: number): Promise<Uint8Array> {
  const bytes = new Uint8Array(length);
  for (let filled = 0; filled < length; ) {
    const { bytesRead } = await file.read(bytes, filled, length - filled, offset + filled);
    if (bytesRead === 0) return bytes.slice(0, filled);
    filled += bytesRead;
  }
  return bytes;
}

export async function pour(input: FileHandle, size: number, output: FileHandle): Promise<void> {
  for (let offset = 0; offset < size; offset += COPY_CHUNK_BYTES) {
    await output.writeFile(await readRange(input, offset, Math.min(COPY_CHUNK_BYTES, size - offset)));
  }
}

export async function replace(
  place: Place,
  like: Stats | undefined,
  fill: (file: FileHandle) => Promise<void>,
): Promise<void> {
  if (place.stats) requireFile(place.stats);
  await makeParents(place);
  await place.folder.replace(place.name, place.stats ?? like, fill);
}
