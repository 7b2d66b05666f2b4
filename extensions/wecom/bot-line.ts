// A bot's long connection, which carries its requests too. WeCom's own client for it needs Node.
import { type ChannelAccount, describeError, openSocket, ServiceRefusal, type ServiceSocket } from "claw/sdk";
import type { BotMessage } from "./bot-incoming.ts";
import { type Answer, refusalOf } from "./failure.ts";

interface Frame extends Answer {
  cmd?: string;
  headers?: { req_id?: string };
  body?: unknown;
}

const ADDRESS = "wss://openws.work.weixin.qq.com";
const ANSWER_MS = 15_000;
const BAD_SECRET = "Check botId and secret, and run `claw channels add wecom`";

export class Line {
  readonly #socket: ServiceSocket;
  readonly #waiting = new Map<string, PromiseWithResolvers<Frame>>();
  /** Resolves when it is closed here, and rejects when it breaks. */
  readonly ended: Promise<void>;

  private constructor(socket: ServiceSocket, onPush: (message: BotMessage) => void) {
    this.#socket = socket;
    this.ended = this.#read(onPush);
    // It may break before anybody waits for that.
    this.ended.catch(() => {});
  }

  /** A bot has one connection, so this ends any other. */
  static async open(
    { settings, secrets, signal }: ChannelAccount,
    onPush: (message: BotMessage) => void,
  ): Promise<Line> {
    const line = new Line(await openSocket(String(settings.websocketUrl || ADDRESS), "WeCom", signal), onPush);
    try {
      const body = { bot_id: String(settings.botId).trim(), secret: secrets.WECOM_SECRET };
      await line.ask("aibot_subscribe", body, BAD_SECRET);
      return line;
    } catch (error) {
      line.close();
      throw error;
    }
  }

  /** Gives the answer's body. */
  async ask<Body>(cmd: string, body?: object, remedy?: string): Promise<Body> {
    const id = `${cmd}_${crypto.randomUUID()}`;
    const waiting = Promise.withResolvers<Frame>();
    const late = (): void => waiting.reject(new ServiceRefusal(503, `WeCom did not answer ${cmd}`));
    const timer = setTimeout(late, ANSWER_MS);
    this.#waiting.set(id, waiting);
    try {
      this.#socket.send(JSON.stringify({ cmd, headers: { req_id: id }, body }));
      const answer = await waiting.promise;
      if (answer.errcode !== 0) throw refusalOf(answer, remedy);
      return answer.body as Body;
    } finally {
      clearTimeout(timer);
      this.#waiting.delete(id);
    }
  }

  close(): void {
    this.#socket.close();
  }

  async #read(onPush: (message: BotMessage) => void): Promise<void> {
    try {
      for await (const text of this.#socket) {
        try {
          const frame: Frame = JSON.parse(String(text));
          if (/^aibot_(msg|event)_callback$/.test(frame.cmd ?? "")) onPush(frame.body as BotMessage);
          else this.#waiting.get(frame.headers?.req_id ?? "")?.resolve(frame);
        } catch (error) {
          console.warn(`Cannot read a frame from WeCom: ${describeError(error)}`);
        }
      }
    } finally {
      const lost = new ServiceRefusal(503, "The connection to WeCom ended before its answer");
      for (const { reject } of this.#waiting.values()) reject(lost);
    }
  }
}
