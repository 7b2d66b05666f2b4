// Files, in and out. A bot may show a small image anywhere; any other file it offers, and uploads once that is accepted.
import {
  type Attachment,
  type ChannelActions,
  describeError,
  htmlOf,
  ServiceRefusal,
  toBase64,
  urlPath,
} from "claw/sdk";
import type { Cloud } from "./cloud.ts";
import type { Connector } from "./connector.ts";
import { type Activity, REFS } from "./incoming.ts";

interface Consent {
  action?: string;
  context?: { offer?: string };
  uploadInfo?: { name: string; uploadUrl: string; contentUrl: string; uniqueId: string; fileType: string };
}

const INLINE = { types: ["image/png", "image/jpeg", "image/gif"], bytes: 1_000_000 };
const MAX_OFFERED_BYTES = 48 * 2 ** 20;
const UPLOAD_TIMEOUT_MS = 300_000;
const NOT_IN_GROUPS = "Teams lets a bot send files only in a direct chat";

/** Files that wait to be accepted, oldest first. They outlive a connection, but not the gateway. */
const offers = new Map<string, { chat: string; bytes: Uint8Array }>();

function hold(key: string, chat: string, bytes: Uint8Array): void {
  offers.set(key, { chat, bytes });
  let total = [...offers.values()].reduce((sum, offer) => sum + offer.bytes.length, 0);
  for (const [oldest, offer] of offers) {
    if (total <= MAX_OFFERED_BYTES) break;
    offers.delete(oldest);
    total -= offer.bytes.length;
  }
}

export class Files {
  readonly #cloud: Cloud;
  readonly #connector: Connector;

  constructor(cloud: Cloud, connector: Connector) {
    this.#cloud = cloud;
    this.#connector = connector;
  }

  async download({ ref }: Attachment, signal: AbortSignal): Promise<Response> {
    const url = ref.slice(ref.indexOf(" ") + 1);
    if (ref.startsWith(REFS.image) && this.#cloud.isInlineImage(url)) return this.#connector.readImage(url, signal);
    if (ref.startsWith(REFS.file) && this.#cloud.isDrive(url)) return fetch(url, { signal });
    throw new ServiceRefusal(400, "it is not stored with Teams or SharePoint");
  }

  async send(
    { name, mimeType, bytes, key }: ChannelActions["sendFile"],
    chat: string,
    signal: AbortSignal,
  ): Promise<string | undefined> {
    const attach = (attachment: object): Promise<string | undefined> =>
      this.#connector.post(chat, { attachments: [{ name, ...attachment }] }, signal);
    if (bytes.length === 0) throw new ServiceRefusal(400, `${name} is empty`);
    if (INLINE.types.includes(mimeType) && bytes.length <= INLINE.bytes)
      return attach({ contentType: mimeType, contentUrl: `data:${mimeType};base64,${toBase64(bytes)}` });
    if (chat.startsWith("19:")) {
      await this.#say(chat, `I cannot attach ${name} here. ${NOT_IN_GROUPS}.`, signal);
      throw new ServiceRefusal(400, NOT_IN_GROUPS);
    }
    hold(key, chat, bytes);
    const content = {
      description: name,
      sizeInBytes: bytes.length,
      acceptContext: { offer: key },
      declineContext: { offer: key },
    };
    return attach({ contentType: "application/vnd.microsoft.teams.card.file.consent", content });
  }

  /** Never rejects: the chat is told what went wrong. */
  async settle({ conversation: { id: chat }, value, replyToId }: Activity): Promise<void> {
    try {
      await this.#settle(chat, Object(value));
    } catch (error) {
      const trouble = `The file was not sent: ${describeError(error)}`;
      console.warn(trouble);
      return void (await this.#say(chat, trouble).catch(() => {}));
    }
    if (replyToId) await this.#connector.call("DELETE", urlPath`/${chat}/activities/${replyToId}`).catch(() => {});
  }

  async #settle(chat: string, { action, context, uploadInfo }: Consent): Promise<void> {
    const key = String(context?.offer);
    const offer = offers.get(key)?.chat === chat ? offers.get(key) : undefined;
    if (action === "accept") {
      if (!offer) throw new Error("I no longer hold it. Please ask for it again.");
      if (!uploadInfo || !this.#cloud.isDrive(uploadInfo.uploadUrl)) throw new Error("its place is not on SharePoint.");
      const { name, uploadUrl, contentUrl, uniqueId, fileType } = uploadInfo;
      const { length } = offer.bytes;
      const headers = {
        "content-type": "application/octet-stream",
        "content-range": `bytes 0-${length - 1}/${length}`,
      };
      const signal = AbortSignal.timeout(UPLOAD_TIMEOUT_MS);
      const response = await fetch(uploadUrl, {
        method: "PUT",
        headers,
        body: offer.bytes as BodyInit,
        redirect: "error",
        signal,
      });
      await response.body?.cancel();
      if (!response.ok) throw new Error(`OneDrive answered ${response.status}. Accept it again to retry.`);
      const card = {
        contentType: "application/vnd.microsoft.teams.card.file.info",
        contentUrl,
        name,
        content: { uniqueId, fileType },
      };
      await this.#connector.post(chat, { attachments: [card] });
    }
    if (offer) offers.delete(key);
  }

  #say(chat: string, text: string, signal?: AbortSignal): Promise<unknown> {
    return this.#connector.post(chat, { textFormat: "xml", text: htmlOf({ text, isPlain: true }) }, signal);
  }
}
