// The long connection. Feishu sends an event again unless it is answered with 200 within three seconds.
import { base64 } from "@scure/base";
import { type ChannelAccount, describeError, openSocket } from "claw/sdk";
import type { Api, Endpoint } from "./api.ts";
import { Assembly, answerFrame, type Frame, pingFrame, readFrame } from "./frames.ts";
import type { FeishuEvent } from "./incoming.ts";

/** What it gives is the answer to a press. */
type Take = (event: FeishuEvent) => Promise<object | undefined>;

const DEFAULT_PING_SECONDS = 120;

const parse = <Value>(bytes: Uint8Array): Value => JSON.parse(new TextDecoder().decode(bytes));

async function answerTo(bytes: Uint8Array, take: Take): Promise<object> {
  try {
    const answer = await take(parse(bytes));
    return { code: 200, data: answer && base64.encode(new TextEncoder().encode(JSON.stringify(answer))) };
  } catch (error) {
    console.warn(`An event is left for Feishu to send again: ${describeError(error)}`);
    return { code: 500 };
  }
}

/** Returns when the account stops, and throws when the connection breaks. */
export async function listenOnSocket(account: ChannelAccount, api: Api, name: string, take: Take): Promise<void> {
  const { URL: url, ClientConfig } = await api.endpoint();
  const socket = await openSocket(url, "Feishu", account.signal);
  const assembly = new Assembly();
  let pingSeconds = ClientConfig?.PingInterval || DEFAULT_PING_SECONDS;
  let timer: ReturnType<typeof setTimeout> | undefined;

  function ping(): void {
    socket.send(pingFrame(Number(new URL(url).searchParams.get("service_id"))));
    timer = setTimeout(ping, pingSeconds * 1000);
  }

  async function answer(frame: Frame): Promise<void> {
    const type = frame.headers.get("type");
    if (type === "pong" && frame.payload.length > 0)
      pingSeconds = parse<Endpoint["ClientConfig"]>(frame.payload)?.PingInterval || pingSeconds;
    const event = type === "event" && assembly.add(frame);
    if (event) socket.send(answerFrame(frame, await answerTo(event, take)));
  }

  try {
    ping();
    await account.report({ state: "connected", detail: name });
    for await (const data of socket) {
      try {
        if (typeof data !== "string") await answer(readFrame(data));
      } catch (error) {
        console.warn(`Cannot read a frame from Feishu: ${describeError(error)}`);
      }
    }
  } finally {
    clearTimeout(timer);
  }
}
