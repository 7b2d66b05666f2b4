// Fetches what was attached to a run's messages, stores it, and turns it into what a model can take.

import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { lookup } from "mime-types";
import type { Attachment } from "../../../sdk/protocol/channel.ts";
import type { Content } from "../../../sdk/protocol/conversation.ts";
import { ClawError, describeError, errorCode } from "../../../sdk/protocol/error.ts";
import { MAX_FILE_TRANSFER_BYTES } from "../../../sdk/protocol/limits.ts";
import { head, textBlock } from "../../context/content.ts";
import { agentIdOf } from "../../context/sessions/key.ts";
import { findAccount } from "../../host/catalogue/channel-accounts.ts";
import { openWorkspace } from "../../host/workspace/own-files.ts";
import type { Origin, Run } from "../../lanes/run.ts";
import { agentNamed } from "../../state/agents.ts";
import { digestOf } from "../../state/digest.ts";
import { imageFrom, MAX_IMAGE_BYTES } from "../images.ts";
import type { Services } from "../services.ts";
import type { Link, Links } from "./links.ts";
import { transcribe } from "./transcription.ts";

const DEFAULT_MAX_MB = 20;
const CONNECT_WAIT_MS = 120_000;
const DOWNLOAD_TIMEOUT_MS = 120_000;
const RETRY_DELAYS_MS = [500, 2000, 5000];
const MAX_INLINE_CHARS = 20_000;
const MAX_IMAGES = 20;

async function connected(links: Links, { channel, account }: Origin, stopped: AbortSignal): Promise<Link> {
  const signal = AbortSignal.any([stopped, AbortSignal.timeout(CONNECT_WAIT_MS)]);
  for (;;) {
    const link = links.find(channel, account);
    if (link?.state === "connected" || link?.canSend) return link;
    await once(links, "change", { signal }).catch(() => {
      throw new ClawError("REFUSED", `${channel} is not connected`);
    });
  }
}

async function download(
  links: Links,
  link: Link,
  attachment: Attachment,
  maxBytes: number,
  stopped: AbortSignal,
): Promise<Buffer> {
  const tooLarge = new ClawError("REFUSED", `it is over the limit of ${Math.round(maxBytes / 2 ** 10)} KiB`);
  if ((attachment.size ?? 0) > maxBytes) throw tooLarge;
  const limit = new AbortController();
  const chunks: Uint8Array[] = [];
  let size = 0;
  const onItem = ({ bytes }: { bytes: Uint8Array }): void => {
    size += bytes instanceof Uint8Array ? chunks.push(bytes) && bytes.length : Infinity;
    if (size > maxBytes) limit.abort(tooLarge);
  };
  const signal = AbortSignal.any([stopped, limit.signal, AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS)]);
  await links.call(link, "channel.download", { attachment }, { signal, onItem });
  signal.throwIfAborted();
  return Buffer.concat(chunks);
}

class AttachmentReader {
  readonly spoken: string[] = [];
  readonly #run: Run;
  readonly #links: Links;
  readonly #services: Services;
  readonly #signal: AbortSignal;
  #images = 0;

  constructor(run: Run, links: Links, services: Services, signal: AbortSignal) {
    this.#run = run;
    this.#links = links;
    this.#services = services;
    this.#signal = signal;
  }

  /** A failure is told to the model, so that the sender hears of it. */
  async read(attachment: Attachment): Promise<Content> {
    const name = (attachment.name ?? "attachment")
      .replace(/[^\p{L}\p{N}._-]+/gu, "_")
      .slice(-50)
      .toWellFormed();
    try {
      const bytes = await this.#fetch(attachment);
      const label = `Attachment ${await this.#store(attachment, name, bytes)}`;
      return await this.#describe(attachment, name, label, bytes).catch((error) => {
        this.#signal.throwIfAborted();
        return [textBlock(`[${label}. It could not be read: ${describeError(error)}]`)];
      });
    } catch (error) {
      this.#signal.throwIfAborted();
      return [textBlock(`[The attachment ${name} was not received: ${head(describeError(error), 300)}]`)];
    }
  }

  async #fetch(attachment: Attachment): Promise<Buffer> {
    const { mediaMaxMb = DEFAULT_MAX_MB } = this.#services.home.config.current().config.agents.defaults;
    const origin = this.#run.options.origin as Origin;
    if (!findAccount(this.#services.host.catalogue(), origin.channel, origin.account))
      throw new ClawError("REFUSED", "its account is no longer set up");
    for (let attempt = 0; ; attempt++) {
      const link = await connected(this.#links, origin, this.#signal);
      const maxBytes = (link.account.settings.mediaMaxMb ?? mediaMaxMb) * 2 ** 20;
      try {
        return await download(this.#links, link, attachment, maxBytes, this.#signal);
      } catch (error) {
        const delay = RETRY_DELAYS_MS[attempt];
        if (delay === undefined || ["REFUSED", "NOT_IMPLEMENTED"].includes(errorCode(error) ?? "")) throw error;
        await sleep(delay, undefined, { signal: this.#signal });
      }
    }
  }

  /** Only a sender who may write to the workspace leaves a file there. Gives what the model should call it. */
  async #store({ ref }: Attachment, name: string, bytes: Buffer): Promise<string> {
    const { home, host } = this.#services;
    const { id, sessionKey, authority } = this.#run;
    if (authority.some((cap) => host.grantOf(cap).workspace !== "rw")) return name;
    const agent = agentNamed(home, agentIdOf(sessionKey));
    const path = join(agent.workspace, "media", "inbound", `${digestOf(id, ref).slice(0, 8)}-${name}`);
    const view = openWorkspace(home, agent.workspace, [{ principal: `agent:${agent.id}`, workspace: "rw" }], () => {});
    // mediaMaxMb may allow more than the workspace takes at once.
    await view.write(path, bytes.subarray(0, MAX_FILE_TRANSFER_BYTES));
    for (let at = MAX_FILE_TRANSFER_BYTES; at < bytes.length; at += MAX_FILE_TRANSFER_BYTES)
      await view.append(path, bytes.subarray(at, at + MAX_FILE_TRANSFER_BYTES));
    return `saved as ${path}`;
  }

  async #describe(
    { isVoice, mimeType: declared }: Attachment,
    name: string,
    label: string,
    bytes: Buffer,
  ): Promise<Content> {
    // Some services give a file's name and no type.
    const mimeType = declared || lookup(name) || "";
    if (isVoice || mimeType.startsWith("audio/")) {
      const words = await transcribe(
        { name, mimeType, bytes },
        this.#services.models.spenderOf(this.#run, "transcribe"),
        this.#services,
        this.#signal,
      );
      this.spoken.push(words);
      // The flow policy takes only a voice note for its sender's own words.
      return [textBlock(`[${label}. ${isVoice ? "It" : "The recording"} says:]\n${words}`)];
    }
    if (mimeType.startsWith("image/") && ++this.#images <= MAX_IMAGES) {
      if (bytes.length > MAX_IMAGE_BYTES && label !== `Attachment ${name}`)
        return [textBlock(`[${label}. It is too large to be shown here: the \`image\` tool can look at that file.]`)];
      return [textBlock(`[${label}]`), imageFrom(bytes.toString("base64"), "It")];
    }
    if (!/^text\/|^application\/(json|xml|ya?ml)\b/.test(mimeType))
      return [textBlock(`[${label}, ${bytes.length} bytes]`)];
    const text = new TextDecoder().decode(bytes);
    const how = text.length > MAX_INLINE_CHARS ? "begins" : "holds";
    return [textBlock(`[${label}. It ${how}:]\n${head(text, MAX_INLINE_CHARS)}`)];
  }
}

/** Gives what the voice notes say. Each message is committed as it is done, so a restart repeats at most one. */
export async function readAttachments(
  run: Run,
  links: Links,
  services: Services,
  signal: AbortSignal,
): Promise<string> {
  const { runs, db, scrubber } = services;
  const reader = new AttachmentReader(run, links, services, signal);
  for (const { key, attachments } of runs.attachmentsOf(run.id)) {
    const added: Content = [];
    for (const attachment of attachments) added.push(...(await reader.read(attachment)));
    db.commitLazily(() => runs.reword(key, (content) => [...content, ...scrubber.value(added)]));
  }
  return reader.spoken.join("\n");
}
