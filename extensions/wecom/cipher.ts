// WeCom's encryption of callbacks and files: AES-256-CBC, with the key's first half as the IV.
import { cbc } from "@noble/ciphers/aes.js";
import { equalBytes } from "@noble/ciphers/utils.js";
import { sha1 } from "@noble/hashes/legacy.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";

const MAX_PADDING = 32;
const RANDOM_BYTES = 16;

/** `atob`, since the last character of an EncodingAESKey has stray bits, which a strict reader refuses. */
export const bytesOf = (base64: string): Uint8Array => Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));

export function decrypt(encrypted: Uint8Array, key: Uint8Array): Uint8Array<ArrayBuffer> {
  // It pads to 32 bytes, which is not AES's own block.
  const padded = cbc(key, key.subarray(0, 16), { disablePadding: true }).decrypt(encrypted);
  const padding = padded.at(-1) ?? 0;
  if (padding < 1 || padding > MAX_PADDING || padded.subarray(-padding).some((byte) => byte !== padding))
    throw new Error("It was encrypted with another key");
  return padded.slice(0, -padding);
}

export function isSignedBy(token: string, signature: string, parts: string[]): boolean {
  const expected = bytesToHex(sha1(utf8ToBytes([token, ...parts].sort().join(""))));
  return equalBytes(utf8ToBytes(expected), utf8ToBytes(signature));
}

/** A callback holds random bytes, the text's length, the text, and whom it is for. */
export function openEnvelope(encrypted: string, key: Uint8Array): { text: string; receiver: string } {
  const plain = decrypt(bytesOf(encrypted), key);
  const start = RANDOM_BYTES + 4;
  const end = start + new DataView(plain.buffer).getUint32(RANDOM_BYTES);
  const decoder = new TextDecoder();
  return { text: decoder.decode(plain.subarray(start, end)), receiver: decoder.decode(plain.subarray(end)) };
}
