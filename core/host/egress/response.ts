// Makes a response fit to scrub, and scrubs it.
import type { IncomingMessage } from "node:http";
import { pipeline, type Readable, type Transform } from "node:stream";
import zlib from "node:zlib";
import { errorCode } from "../../../sdk/protocol/error.ts";
import type { Scrubber } from "../../policy/scrub.ts";
import type { ScrubStream } from "../../policy/secret-search.ts";
import { HOP_BY_HOP } from "./request.ts";

type Decoder = Transform & zlib.Zlib;

const MAX_ENCODINGS = 2;
const DECODERS = new Map<string, () => Decoder>([
  ["gzip", zlib.createGunzip],
  ["x-gzip", zlib.createGunzip],
  ["deflate", zlib.createInflate],
  ["br", zlib.createBrotliDecompress],
]);

const codings = (header = ""): string[] =>
  header
    .toLowerCase()
    .split(/[,\s]+/)
    .filter((name) => name && name !== "identity");

/** A part of a compressed body cannot be decompressed. Deflate is read but not asked for, as servers disagree on it. */
export function readableEncodings(request: ReadonlyMap<string, string>): string {
  return request.has("range") ? "identity" : "gzip, br";
}

/** The body, decompressed only as fast as it is read. Throws for an encoding in which a secret would pass unseen. */
export function decodedBody(response: IncomingMessage, method: string): AsyncIterable<Uint8Array> {
  const { headers, statusCode } = response;
  if (method === "HEAD" || statusCode === 204 || statusCode === 304 || headers["content-length"] === "0") {
    return response;
  }
  const names = codings(headers["content-encoding"]).reverse();
  const makers = names.flatMap((name) => DECODERS.get(name) ?? []);
  const isPlainTransfer = ["", "chunked"].includes(codings(headers["transfer-encoding"]).join());
  if (!isPlainTransfer || makers.length < names.length || makers.length > MAX_ENCODINGS) {
    throw new Error("its answer is in an encoding that cannot be checked for secrets");
  }
  return makers.length > 0 ? decode(response, makers) : response;
}

async function* decode(response: Readable, makers: (() => Decoder)[]): AsyncIterable<Uint8Array> {
  const decoders = makers.map((make) => make());
  try {
    // An error anywhere destroys the last stream too, which is where the reader learns of it.
    yield* decoders.reduce<Readable>((source, decoder) => pipeline(source, decoder, () => {}), response);
  } catch (error) {
    // Servers label empty bodies as compressed too.
    const wasEmpty = errorCode(error) === "Z_BUF_ERROR" && decoders[0]?.bytesWritten === 0;
    if (!wasEmpty) throw error;
  }
}

export function scrubbedHeaders(response: IncomingMessage, isDecoded: boolean, scrubber: Scrubber): [string, string][] {
  const headers: [string, string][] = [];
  for (let index = 0; index < response.rawHeaders.length; index += 2) {
    const [written = "", value = ""] = response.rawHeaders.slice(index, index + 2);
    const name = written.toLowerCase();
    if (HOP_BY_HOP.test(name) || scrubber.text(written) !== written) continue;
    if (isDecoded && (name === "content-encoding" || name === "content-length")) continue;
    headers.push([name, scrubber.text(value)]);
  }
  return headers;
}

/** Reads no further while `send` is pending. After a failure, what was held back stays back. */
export async function relay(
  source: AsyncIterable<Uint8Array>,
  scrub: ScrubStream<Uint8Array>,
  signal: AbortSignal,
  send: (bytes: Uint8Array) => Promise<void>,
): Promise<void> {
  for await (const chunk of source) {
    signal.throwIfAborted();
    const bytes = scrub.push(chunk);
    if (bytes.length > 0) await send(bytes);
  }
  const rest = scrub.end();
  if (rest.length > 0) await send(rest);
}
