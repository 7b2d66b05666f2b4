// The channel `wecom`: an intelligent bot on the long connection.
import { md5 } from "@noble/hashes/legacy.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { base64 } from "@scure/base";
import {
  type ChannelAccount,
  type ChannelActions,
  type ChannelConnection,
  describeError,
  outcomeOf,
  receiveOnlyCopy,
  restAfter,
  ServiceRefusal,
  type Wording,
} from "claw/sdk";
import { type BotMessage, download, incomingOf } from "./bot-incoming.ts";
import { Line } from "./bot-line.ts";
import { mediaTypeOf } from "./failure.ts";

const PING_MS = 30_000;
const CHUNK_BYTES = 512 * 1024;
const MAX_DOWNLOAD_BYTES = 20 * 2 ** 20 + 32;
const MAX_BUTTONS = 6;
const RIVALRY_MS = 60_000;
const RIVAL = "Another program keeps taking this bot's one connection. Stop it, or give it a bot of its own";

/** By bot: when another connection last took its place. Once is only a check of the credentials. */
const displacedAt = new Map<unknown, number>();

/** A bot has no message for plain text, so that is escaped. At worst it doubles, which the manifest's limit allows for. */
function markdownOf({ text, isPlain, withoutPreviews }: Wording): string {
  const escapeMark = (found: string): string => (found.length > 1 ? found : `\\${found}`);
  const markdown = isPlain ? text.replace(/https?:\/\/[\w#%&+./:=?@~-]+|[\\*_~`|[\]<>]|^[#-]/gm, escapeMark) : text;
  // A client fetches an image as soon as it shows it.
  return withoutPreviews ? markdown.replace(/!(?=\[)|<(?=img)/gi, "$&\u200b") : markdown;
}

async function upload(line: Line, type: string, filename: string, bytes: Uint8Array): Promise<string> {
  const total_chunks = Math.ceil(bytes.length / CHUNK_BYTES);
  const file = { type, filename, total_size: bytes.length, total_chunks, md5: bytesToHex(md5(bytes)) };
  const { upload_id } = await line.ask<{ upload_id: string }>("aibot_upload_media_init", file);
  for (let chunk_index = 0; chunk_index < total_chunks; chunk_index++) {
    const base64_data = base64.encode(bytes.subarray(chunk_index * CHUNK_BYTES, (chunk_index + 1) * CHUNK_BYTES));
    await line.ask("aibot_upload_media_chunk", { upload_id, chunk_index, base64_data });
  }
  return (await line.ask<{ media_id: string }>("aibot_upload_media_finish", { upload_id })).media_id;
}

export function bot(account: ChannelAccount): ChannelConnection {
  const { botId } = account.settings;
  let line: Line | undefined;

  function openLine(): Line {
    if (line) return line;
    throw new ServiceRefusal(503, "WeCom is not connected");
  }

  const post = (chat: string, msgtype: string, content: object): Promise<unknown> =>
    openLine().ask("aibot_send_msg", { chatid: chat.replace(/^user:/, ""), msgtype, [msgtype]: content });

  async function listen(): Promise<void> {
    const broken = Promise.withResolvers<void>();
    // Messages keep their order, and hold up no answer to a request.
    let taking = Promise.resolve();
    function onPush(pushed: BotMessage): void {
      if (pushed.event?.eventtype === "disconnected_event") {
        const isRival = performance.now() - (displacedAt.get(botId) ?? -Infinity) < RIVALRY_MS;
        displacedAt.set(botId, performance.now());
        const why = isRival ? RIVAL : "Another connection took this one's place";
        broken.reject(new ServiceRefusal(503, why, { retryAfterMs: isRival ? RIVALRY_MS / 2 : 0 }));
        return;
      }
      taking = taking
        .then(() => incomingOf(pushed))
        .then((message) => message && receiveOnlyCopy(account, message))
        .catch((error: unknown) => console.error(`A message from WeCom is lost: ${describeError(error)}`));
    }
    broken.promise.catch(() => {});
    const opened = await Line.open(account, onPush);
    const timer = setInterval(() => opened.ask("ping").catch(broken.reject), PING_MS);
    try {
      line = opened;
      await account.report({ state: "connected", detail: String(botId) });
      await Promise.race([broken.promise, opened.ended]);
    } finally {
      line = undefined;
      clearInterval(timer);
      opened.close();
      await taking;
    }
  }

  async function send(action: ChannelActions["send"]): Promise<string> {
    const { chat, key } = action;
    const buttons = action.buttons?.slice(0, MAX_BUTTONS);
    // A card holds only a line of text, so it follows. It may fail once the question is out, which names its commands too.
    const commands = (buttons ?? []).flatMap(({ command }) => (command.startsWith("/") ? `\`${command}\`` : []));
    const answers = commands.length > 0 ? `\n\n${commands.join("\n")}` : "";
    await post(chat, "markdown", { content: markdownOf(action) + answers });
    if (buttons?.length) {
      await post(chat, "template_card", {
        card_type: "button_interaction",
        main_title: { title: "Your answer" },
        button_list: buttons.map(({ label, command }) => ({ text: label, key: command })),
        task_id: crypto.randomUUID(),
      }).catch((error: unknown) => console.warn(`A question went without its buttons: ${describeError(error)}`));
    }
    // WeCom gives it no id.
    return key;
  }

  async function sendFile({ chat, name, mimeType, bytes }: ChannelActions["sendFile"]): Promise<void> {
    const type = mediaTypeOf(mimeType, bytes);
    await post(chat, type, { media_id: await upload(openLine(), type, name, bytes) });
  }

  return {
    listen: () => listen().catch((error: unknown) => restAfter(error, account)),
    send: (action) => outcomeOf(() => send(action)),
    sendFile: (action) => outcomeOf(() => sendFile(action)),
    download: (attachment, signal) => download(attachment, MAX_DOWNLOAD_BYTES, signal),
    async check() {
      (await Line.open(account, () => {})).close();
      return String(botId);
    },
  };
}
