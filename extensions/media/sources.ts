// The files that a tool is given: by path, by address, or inline.
import { type Call, ClawError, fromBase64, MAX_FILE_TRANSFER_BYTES } from "claw/sdk";

const DOWNLOAD_MS = 60_000;

/** One argument for one and another for several, together and without repeats. */
export function sourcesIn(one: string | undefined, several: string[] = [], most: number): string[] {
  // Models copy the marks that a path came with.
  const cleaned = [one ?? "", ...several].map((source) => source.trim().replace(/^(MEDIA:\s*|@)/, ""));
  const sources = [...new Set(cleaned.filter(Boolean))];
  if (sources.length <= most) return sources;
  throw new ClawError("TOO_MANY_FILES", `That is ${sources.length} files, and one call takes ${most}`, "Split them up");
}

export const labelOf = (source: string): string => (/^data:/i.test(source) ? "(inline data)" : source);

function tooLarge(source: string, maxBytes: number): ClawError {
  const limit = Number((maxBytes / 2 ** 20).toPrecision(3));
  return new ClawError("FILE_TOO_LARGE", `"${labelOf(source)}" is over the limit of ${limit} MB`, "Use a smaller copy");
}

async function download(url: string, maxBytes: number, stopped: AbortSignal): Promise<Uint8Array> {
  const response = await fetch(url, { signal: AbortSignal.any([stopped, AbortSignal.timeout(DOWNLOAD_MS)]) });
  if (!response.ok) {
    await response.body?.cancel();
    throw new ClawError("DOWNLOAD_FAILED", `${url} answered ${response.status}`, "Check the address");
  }
  const pieces: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  for await (const piece of response.body ?? []) {
    size += piece.length;
    if (size > maxBytes) throw tooLarge(url, maxBytes);
    pieces.push(piece);
  }
  return new Uint8Array(await new Blob(pieces).arrayBuffer());
}

function decode(source: string, work: () => Uint8Array | string): Uint8Array | string {
  try {
    return work();
  } catch {
    throw new ClawError("BAD_SOURCE", `"${labelOf(source)}" is not a well-formed address`, "Give a workspace path");
  }
}

/** A path's text, or the bytes of inline data. */
function locate(source: string): Uint8Array | string {
  if (/^data:/i.test(source)) return decode(source, () => fromBase64(source.slice(source.indexOf(",") + 1)));
  if (/^file:\/\//i.test(source)) return decode(source, () => decodeURIComponent(new URL(source).pathname));
  if (!/^[a-z][\w+.-]*:\/\//i.test(source)) return source;
  throw new ClawError("BAD_SOURCE", `Cannot load "${source}"`, "Give a workspace path, or an http or https address");
}

export async function load(source: string, call: Call, megabytes = Number.POSITIVE_INFINITY): Promise<Uint8Array> {
  const maxBytes = Math.min(megabytes * 2 ** 20, MAX_FILE_TRANSFER_BYTES);
  if (/^https?:\/\//i.test(source)) return download(source, maxBytes, call.signal);
  const found = locate(source);
  if (typeof found !== "string") {
    if (found.length > maxBytes) throw tooLarge(source, maxBytes);
    return found;
  }
  const info = await call.workspace.stat(found);
  if (info?.kind !== "file") throw new ClawError("NOT_FOUND", `There is no file "${found}"`, "Check the path");
  if (info.size > maxBytes) throw tooLarge(source, maxBytes);
  return call.workspace.read(found);
}
