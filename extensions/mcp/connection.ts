// One session with a server, from its start to its end, which is final.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SseError } from "@modelcontextprotocol/sdk/client/sse.js";
import {
  type ElicitRequest,
  ElicitRequestSchema,
  type ElicitResult,
  ErrorCode,
  McpError,
  ToolListChangedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { type Claw, ClawError, describeError, type InstanceConfig } from "claw/sdk";
import { Meter } from "./meter.ts";
import { type RemoteKind, remoteTransport } from "./remote.ts";
import { StdioTransport } from "./stdio.ts";

export interface ConnectionEvents {
  toolsChanged(): void;
  elicit(request: ElicitRequest["params"]): Promise<ElicitResult>;
}

const PING_MS = 3000;
/** The longest that a timer takes. The core keeps the deadline of a call. */
export const NO_TIMEOUT = 2 ** 31 - 1;

export class Connection {
  readonly client = new Client(
    { name: "claw", version: "0.1.0" },
    { capabilities: { elicitation: { form: { applyDefaults: true } } } },
  );
  /** Why it ended, once it has. */
  ending: Error | undefined;
  /** Requests that wait for an answer. */
  busy = 0;
  readonly #claw: Claw;
  readonly #config: InstanceConfig;
  readonly #ended = Promise.withResolvers<never>();
  #checking: Promise<void> | undefined;

  constructor(claw: Claw, events: ConnectionEvents) {
    this.#claw = claw;
    this.#config = claw.config as InstanceConfig;
    this.#ended.promise.catch(() => {});
    this.client.setNotificationHandler(ToolListChangedNotificationSchema, events.toolsChanged);
    this.client.setRequestHandler(ElicitRequestSchema, ({ params }) => events.elicit(params));
    this.client.onerror = (error): void => {
      // The older transport's session is its stream, which it would open again with no handshake.
      if (error instanceof SseError) this.end(error.message);
      else if (/^(SSE stream disconnected|Maximum reconnection)/.test(error.message)) void this.check();
    };
  }

  async open(kind: RemoteKind | "stdio"): Promise<void> {
    const end = (why: string | Error): void => this.end(why);
    const meter = new Meter(end);
    const transport =
      kind === "stdio" ? new StdioTransport(this.#config, meter, end) : remoteTransport(kind, this.#claw, meter, end);
    // A launcher may have to download the server first.
    const limitMs = Math.min(
      Number(this.#config.connectionTimeoutMs) || (kind === "stdio" ? 120_000 : 30_000),
      NO_TIMEOUT,
    );
    const deadline = setTimeout(() => end(`it was not ready within ${limitMs / 1000} s`), limitMs);
    try {
      await Promise.race([this.#ended.promise, this.client.connect(transport, { timeout: NO_TIMEOUT })]);
    } catch (error) {
      end(error as Error);
      throw this.ending;
    } finally {
      clearTimeout(deadline);
    }
  }

  /** Fails with the reason if the session ends meanwhile. */
  async use<T>(work: (client: Client) => Promise<T>): Promise<T> {
    if (this.ending) throw this.ending;
    this.busy++;
    try {
      return await work(this.client);
    } catch (error) {
      throw this.ending ?? error;
    } finally {
      this.busy--;
    }
  }

  /** Ends the session if the server is gone, or is stuck with nothing to do. */
  check(): Promise<void> {
    this.#checking ??= this.client
      .ping({ timeout: PING_MS })
      .then(
        () => {},
        (error) => {
          if (!(error instanceof McpError)) this.end(`the connection was lost (${describeError(error)})`);
          else if (error.code === ErrorCode.RequestTimeout && this.busy === 0) this.end("it stopped answering");
        },
      )
      .finally(() => {
        this.#checking = undefined;
      });
    return this.#checking;
  }

  /** Resolves once a check that is under way is over. */
  async checked(): Promise<void> {
    await this.#checking;
  }

  end(why: string | Error): void {
    if (this.ending) return;
    const failure = (text: string): Error =>
      new ClawError("SERVER_FAILED", `The MCP server "${this.#config.name}" failed: ${text}`);
    this.ending = typeof why === "string" ? failure(why) : why;
    this.#ended.reject(this.ending);
    this.client.close().catch(() => {});
  }
}
