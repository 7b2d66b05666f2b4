// A connection for a conversation: it outlasts a gateway's restart, and brings its own gateway when none runs.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { findRunningGateway } from "../../core/state/home-lock.ts";
import { homePaths } from "../../core/state/paths.ts";
import { errorCode } from "../../sdk/protocol/error.ts";
import type { GatewayConnection } from "../connection.ts";
import { type AddressOptions, connect } from "./link.ts";
import { say } from "./output.ts";

const RESTART_PATIENCE_MS = 60_000;
const RETRY_MS = 200;
const PASSING = ["CONNECTION_CLOSED", "GATEWAY_UNREACHABLE", "GATEWAY_NOT_RUNNING", "HOME_IN_USE"];

export class LastingLink {
  onEvent: ((event: string, payload: unknown) => void) | undefined;
  /** Lasts from turn to turn. */
  onAnyEvent: LastingLink["onEvent"];
  readonly #options: AddressOptions;
  readonly #paths = homePaths(process.env);
  /** Holds the process id of the last command that brought its own gateway. */
  readonly #marker = join(this.#paths.cache, "temporary-gateway");
  readonly #closed = new AbortController();
  #connection: Promise<GatewayConnection> | undefined;
  #own: { close(): Promise<void> } | undefined;
  /** The gateway is not a command's own, so when it goes, its home is left free for it to come back. */
  #expectsRestart = false;

  constructor(options: AddressOptions) {
    this.#options = options;
  }

  get hasOwnGateway(): boolean {
    return this.#own !== undefined;
  }

  async open(): Promise<void> {
    await this.#connected();
  }

  /** Sends it again when the connection is lost, so it must be safe to repeat. */
  async request<T>(method: string, params: object): Promise<T> {
    for (;;) {
      const connection = await this.#connected();
      try {
        return await connection.request<T>(method, params);
      } catch (error) {
        if (errorCode(error) !== "CONNECTION_CLOSED" || this.#closed.signal.aborted) throw error;
        await sleep(RETRY_MS);
      }
    }
  }

  async close(): Promise<void> {
    this.#closed.abort();
    (await this.#connection?.catch(() => undefined))?.close();
    await this.#own?.close();
  }

  #connected(): Promise<GatewayConnection> {
    this.#connection ??= this.#connect().catch((error) => {
      this.#connection = undefined;
      throw error;
    });
    return this.#connection;
  }

  async #connect(): Promise<GatewayConnection> {
    const deadline = performance.now() + RESTART_PATIENCE_MS;
    if (this.#expectsRestart) say("Lost the gateway. Waiting for it to come back");
    for (;;) {
      this.#closed.signal.throwIfAborted();
      try {
        return await this.#attempt();
      } catch (error) {
        const isWrongAddress = this.#options.url !== undefined && !this.#expectsRestart;
        if (isWrongAddress || !PASSING.includes(errorCode(error) ?? "") || performance.now() > deadline) throw error;
        await sleep(RETRY_MS);
      }
    }
  }

  async #attempt(): Promise<GatewayConnection> {
    const isLocal = this.#options.url === undefined;
    if (isLocal && !this.#own && !this.#expectsRestart && !findRunningGateway(this.#paths)) await this.#startOwn();
    const pid = isLocal ? findRunningGateway(this.#paths)?.pid : undefined;
    const connection = await connect(this.#options, {
      onEvent: (event, payload) => {
        this.onEvent?.(event, payload);
        this.onAnyEvent?.(event, payload);
      },
      onClose: () => {
        this.#connection = undefined;
      },
    });
    this.#expectsRestart = !existsSync(this.#marker) || readFileSync(this.#marker, "utf8") !== String(pid);
    return connection;
  }

  async #startOwn(): Promise<void> {
    const { startGateway } = await import("../../core/gateway/gateway.ts");
    const { ADMIN_METHODS: methods } = await import("../admin/index.ts");
    const gateway = await startGateway({ env: process.env, port: 0, bind: "loopback", quiet: true, methods });
    this.#own = gateway;
    process.on("unhandledRejection", (reason) => gateway.log.error(`Unhandled rejection: ${reason}`));
    // In the same turn of the event loop as the gateway's start, so before any other command has connected.
    mkdirSync(this.#paths.cache, { recursive: true, mode: 0o700 });
    writeFileSync(this.#marker, String(process.pid));
  }
}
