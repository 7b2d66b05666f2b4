// WeCom's signatures and encryption. See developer.work.weixin.qq.com/document/path/90968.
import { createCipheriv, createDecipheriv, createHash, randomBytes } from "node:crypto";

const PAD_TO = 32;

/** As WeCom's console makes them: the last character has bits that are no part of the key. */
export const KEYS = { token: "TheWeComCallbackToken", encodingAESKey: "kQ7".repeat(14).concat("n") };
const KEY = Buffer.from(KEYS.encodingAESKey, "base64");

export const signatureOf = (...parts) => createHash("sha1").update(parts.toSorted().join("")).digest("hex");

export function encryptBytes(plain, key) {
  const padding = PAD_TO - (plain.length % PAD_TO);
  const cipher = createCipheriv("aes-256-cbc", key, key.subarray(0, 16)).setAutoPadding(false);
  return Buffer.concat([cipher.update(plain), cipher.update(Buffer.alloc(padding, padding))]);
}

/** 16 random bytes, the length, the text, and the receiver's id, which for a robot is empty. */
export function encrypt(text, receiver = "", key = KEY) {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(Buffer.byteLength(text));
  return encryptBytes(Buffer.concat([randomBytes(16), length, Buffer.from(text + receiver)]), key).toString("base64");
}

export function decrypt(encrypted) {
  const decipher = createDecipheriv("aes-256-cbc", KEY, KEY.subarray(0, 16)).setAutoPadding(false);
  const plain = decipher.update(encrypted, "base64");
  return plain.subarray(20, 20 + plain.readUInt32BE(16)).toString();
}

export function signedQuery(encrypted, { signer = KEYS.token, at = Date.now(), ...more } = {}) {
  const [timestamp, nonce] = [String(Math.floor(at / 1000)), randomBytes(8).toString("hex")];
  const query = { msg_signature: signatureOf(signer, timestamp, nonce, encrypted), timestamp, nonce, ...more };
  return `?${new URLSearchParams(query)}`;
}

/** What saving a URL in WeCom's console does. */
export async function verifiesUrl(url, receiver = "") {
  const echostr = encrypt("an echo", receiver);
  return (await (await fetch(url + signedQuery(echostr, { echostr }))).text()) === "an echo";
}
