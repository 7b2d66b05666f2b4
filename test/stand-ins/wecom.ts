// WeCom's intelligent robot in callback mode: it posts each message to a URL, encrypted and signed, and then polls there
// until the reply's stream is finished. See developer.work.weixin.qq.com/document/path/101033.
import { createCipheriv, createDecipheriv, createHash, randomBytes, randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

const PAD_TO = 32;
const POLL_MS = 100;
/** WeCom stops polling six minutes after a message. */
const STREAM_MS = 360_000;

/**
 * `config` holds its credentials. Set `url` to the callback before the first `say`. `sent` lists `{ chat, plain }` for
 * each finished stream.
 */
export function startWeCom({ token = "TheWeComCallbackToken", encodingAESKey = "k".repeat(42).concat("A") } = {}) {
  const key = Buffer.from(encodingAESKey, "base64");
  const closing = new AbortController();
  const sent = [];
  const signatureOf = (...parts) => createHash("sha1").update(parts.toSorted().join("")).digest("hex");

  /** 16 random bytes, the length, the text, and the receiver's id, which for a robot is empty. */
  function encrypt(text) {
    const length = Buffer.alloc(4);
    length.writeUInt32BE(Buffer.byteLength(text));
    const plain = Buffer.concat([randomBytes(16), length, Buffer.from(text)]);
    const padding = PAD_TO - (plain.length % PAD_TO);
    const cipher = createCipheriv("aes-256-cbc", key, key.subarray(0, 16)).setAutoPadding(false);
    return Buffer.concat([cipher.update(plain), cipher.update(Buffer.alloc(padding, padding))]).toString("base64");
  }

  function decrypt(encrypted) {
    const decipher = createDecipheriv("aes-256-cbc", key, key.subarray(0, 16)).setAutoPadding(false);
    const plain = decipher.update(encrypted, "base64");
    return plain.subarray(20, 20 + plain.readUInt32BE(16)).toString();
  }

  function signedUrl(encrypted, signer, more = {}) {
    const [timestamp, nonce] = [String(Math.floor(Date.now() / 1000)), randomBytes(8).toString("hex")];
    const query = { msg_signature: signatureOf(signer, timestamp, nonce, encrypted), timestamp, nonce, ...more };
    return `${service.url}?${new URLSearchParams(query)}`;
  }

  async function call(message, signer = token) {
    const encrypted = encrypt(JSON.stringify(message));
    const request = { method: "POST", body: JSON.stringify({ encrypt: encrypted }), signal: closing.signal };
    const response = await fetch(signedUrl(encrypted, signer), {
      ...request,
      headers: { "content-type": "application/json" },
    });
    if (!response.ok) return { status: response.status };
    const reply = await response.json();
    if (reply.msgsignature !== signatureOf(token, String(reply.timestamp), reply.nonce, reply.encrypt))
      throw new Error("The reply's signature is wrong");
    return { status: response.status, ...JSON.parse(decrypt(reply.encrypt)) };
  }

  async function follow(first, common) {
    let stream = first;
    for (const end = Date.now() + STREAM_MS; stream && !stream.finish && Date.now() < end; ) {
      await sleep(POLL_MS, undefined, { signal: closing.signal });
      ({ stream } = await call({ ...common, msgid: randomUUID(), msgtype: "stream", stream: { id: first.id } }));
    }
    if (stream?.finish) sent.push({ chat: common.chatid ?? common.from.userid, plain: stream.content });
  }

  const service = {
    url: "",
    config: { token, encodingAESKey },
    sent,
    /** What saving the URL in WeCom's console does. */
    async verifiesUrl() {
      const echostr = encrypt("an echo");
      return (await (await fetch(signedUrl(echostr, token, { echostr }))).text()) === "an echo";
    },
    /** Gives the callback's HTTP status. `signer` plays somebody who does not know the token. */
    async say({ from = "ann", text, group = undefined, id = randomUUID(), signer = token }) {
      const common = { aibotid: "robot", chattype: group ? "group" : "single", chatid: group, from: { userid: from } };
      const { status, stream } = await call({ ...common, msgid: id, msgtype: "text", text: { content: text } }, signer);
      follow(stream, common).catch((error) => closing.signal.aborted || sent.push({ error }));
      return status;
    },
    close: () => closing.abort(),
  };
  return service;
}
