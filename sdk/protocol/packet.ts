// One message as it travels: JSON, with any bytes beside it.
import { ClawError, errorCode } from "./error.ts";
import { MAX_PACKET_BYTES } from "./limits.ts";
import type { Envelope } from "./methods.ts";

export interface Packet {
  json: string;
  bytes?: Uint8Array | undefined;
}

export const sizeOf = (packet: Packet): number => packet.json.length + (packet.bytes?.byteLength ?? 0);

/** Exact only near the limit, where it matters: a UTF-16 unit takes at most three bytes on the pipe. */
function checkSize(packet: Packet): void {
  const { json } = packet;
  let size = sizeOf(packet);
  if (size + 2 * json.length <= MAX_PACKET_BYTES) return;
  for (let index = 0; index < json.length; index++) {
    const unit = json.charCodeAt(index);
    if (unit > 0x7f) size += unit <= 0x7ff || (unit >= 0xd800 && unit <= 0xdfff) ? 1 : 2;
  }
  if (size <= MAX_PACKET_BYTES) return;
  const message = `A message of ${size} bytes is over the limit of ${MAX_PACKET_BYTES}`;
  throw new ClawError("MESSAGE_TOO_LARGE", message, "Send less at once");
}

export function pack(envelope: Envelope, checkSent?: (json: string) => void): Packet {
  const body = "body" in envelope ? (envelope.body as { bytes?: Uint8Array } | null) : undefined;
  const bytes = body?.bytes instanceof Uint8Array ? body.bytes : undefined;
  const json = JSON.stringify(bytes ? { ...envelope, body: { ...body, bytes: undefined } } : envelope);
  const packet = { json, bytes };
  checkSize(packet);
  checkSent?.(json);
  return packet;
}

function parse(json: string): Envelope & { body?: { bytes?: Uint8Array } } {
  try {
    return JSON.parse(json);
  } catch {
    throw violation("a message is not JSON");
  }
}

export function unpack(packet: Packet): Envelope {
  const envelope = parse(packet.json);
  if (!Number.isSafeInteger(envelope?.id)) throw violation("a message has no id");
  if (typeof envelope.body === "object" && envelope.body !== null) {
    // Only real bytes may stand in this field, whatever the JSON claimed.
    if (packet.bytes) envelope.body.bytes = packet.bytes;
    else delete envelope.body.bytes;
  }
  return envelope;
}

/** Anything can be thrown, even what cannot be turned into text, and the caller still needs its answer. */
export function packError(id: number, error: unknown): Packet {
  const code = clip(errorCode(error), 64) || "FAILED";
  const { message, remedy } = Object(error);
  const text = typeof message === "string" ? message : typeof error === "object" ? "Failed" : String(error);
  return pack({ kind: "error", id, code, message: clip(text, 8192), remedy: clip(remedy, 2048) || undefined });
}

export const violation = (what: string): ClawError =>
  new ClawError("PROTOCOL_VIOLATION", `Broke the protocol: ${what}`);

export const clip = (value: unknown, length: number): string =>
  typeof value === "string" ? value.slice(0, length) : "";
