// Packets on a byte pipe. Lengths come first, so a reader can refuse a frame before it holds any of it.
import { Buffer } from "node:buffer";
import { ClawError } from "./error.ts";
import { MAX_PACKET_BYTES } from "./limits.ts";
import type { Packet } from "./packet.ts";

/** `channel` tells apart the connections that share a pipe. */
export interface Frame extends Packet {
  channel: number;
}

/** The channel, the JSON's length, and the length of the bytes plus one (zero for none): 32 bits each, big-endian. */
const HEADER_BYTES = 12;

function checkSize(size: number, limit: number): void {
  if (size > limit)
    throw new ClawError("MESSAGE_TOO_LARGE", `A message of ${size} bytes is over the limit of ${limit}`);
}

export function encodeFrame({ channel, json, bytes }: Frame, limit: number = MAX_PACKET_BYTES): Buffer {
  const jsonLength = Buffer.byteLength(json);
  const size = jsonLength + (bytes?.byteLength ?? 0);
  checkSize(size, limit);
  const frame = Buffer.allocUnsafe(HEADER_BYTES + size);
  frame.writeUInt32BE(channel, 0);
  frame.writeUInt32BE(jsonLength, 4);
  frame.writeUInt32BE(bytes ? bytes.byteLength + 1 : 0, 8);
  frame.write(json, HEADER_BYTES);
  if (bytes) frame.set(bytes, HEADER_BYTES + jsonLength);
  return frame;
}

export class FrameReader {
  readonly #limit: number;
  readonly #header = Buffer.alloc(HEADER_BYTES);
  /** Undefined while the header is being read. */
  #body: Buffer | undefined;
  #filled = 0;

  constructor(limit: number = MAX_PACKET_BYTES) {
    this.#limit = limit;
  }

  /** Yields the frames that this chunk completes. Throws at a header that announces too much; end the pipe then. */
  *read(chunk: Buffer): Generator<Frame> {
    for (let offset = 0; ; ) {
      const target = this.#body ?? this.#header;
      const copied = chunk.copy(target, this.#filled, offset);
      offset += copied;
      this.#filled += copied;
      if (this.#filled < target.length) return;
      this.#filled = 0;
      const jsonLength = this.#header.readUInt32BE(4);
      const bytesField = this.#header.readUInt32BE(8);
      if (this.#body) {
        this.#body = undefined;
        // A copy, so that the bytes are alone in their ArrayBuffer: all of that crosses into an isolate.
        const bytes = bytesField > 0 ? new Uint8Array(target.subarray(jsonLength)) : undefined;
        yield { channel: this.#header.readUInt32BE(0), json: target.toString("utf8", 0, jsonLength), bytes };
      } else {
        const size = jsonLength + Math.max(0, bytesField - 1);
        checkSize(size, this.#limit);
        this.#body = Buffer.allocUnsafe(size);
      }
    }
  }
}
