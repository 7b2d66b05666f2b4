// WeCom's intelligent robot in callback mode: it posts each message to a URL, encrypted and signed, and then polls there
// until the reply's stream is finished. See developer.work.weixin.qq.com/document/path/101033.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { decrypt, encrypt, KEYS, signatureOf, signedQuery, verifiesUrl } from "./wecom-cipher.ts";

const POLL_MS = 100;
/** WeCom stops polling six minutes after a message. */
const STREAM_MS = 360_000;

/**
 * `config` holds its credentials. Set `url` to the callback before the first `say`. `sent` lists `{ chat, plain }` for
 * each finished stream.
 */
export function startWeCom() {
  const closing = new AbortController();
  const sent = [];

  async function call(message, signer = undefined) {
    const encrypted = encrypt(JSON.stringify(message));
    const request = { method: "POST", body: JSON.stringify({ encrypt: encrypted }), signal: closing.signal };
    const response = await fetch(service.url + signedQuery(encrypted, { signer }), {
      ...request,
      headers: { "content-type": "application/json" },
    });
    if (!response.ok) return { status: response.status };
    const reply = await response.json();
    if (reply.msgsignature !== signatureOf(KEYS.token, String(reply.timestamp), reply.nonce, reply.encrypt))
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
    config: KEYS,
    sent,
    verifiesUrl: () => verifiesUrl(service.url),
    /** Gives the callback's HTTP status. `signer` plays somebody who does not know the token. */
    async say({ from = "ann", text, group = undefined, id = randomUUID(), signer = undefined }) {
      const common = { aibotid: "robot", chattype: group ? "group" : "single", chatid: group, from: { userid: from } };
      const { status, stream } = await call({ ...common, msgid: id, msgtype: "text", text: { content: text } }, signer);
      follow(stream, common).catch((error) => closing.signal.aborted || sent.push({ error }));
      return status;
    },
    close: () => closing.abort(),
  };
  return service;
}
