// The client's end of the gateway protocol, version 4. It uses only web globals, so it runs in browsers and in Node.
import { ClawError } from "../sdk/protocol/error.ts";

const PROTOCOL = 4;
const HANDSHAKE_TIMEOUT_MS = 15_000;
/** The close code for a gateway that stopped talking. */
const WENT_SILENT = 4000;

export interface Hello {
  protocol: number;
  server: { version: string; connId: string };
  features: { methods: string[]; events: string[] };
  snapshot: {
    authMode?: string;
    sessionDefaults: { defaultAgentId: string; mainKey: string; mainSessionKey: string };
  };
  policy: { maxPayload: number; tickIntervalMs: number; attachments?: { maxBytes: number; maxImageBytes: number } };
  auth: { role: string; scopes: string[]; deviceToken?: string };
}

export interface ConnectionOptions {
  url: string;
  /** One that is already on its way to `url`. */
  socket?: WebSocket | undefined;
  /** The params of `connect`, given the challenge's nonce and the gateway's clock. The protocol range is added. */
  connectParams(nonce: string, gatewayTime: number): object | Promise<object>;
  /** Every event after the handshake, `tick` included. It may be called before `open` resolves. */
  onEvent?(event: string, payload: unknown): void;
  /** Called once when an opened connection ends, unless `close()` ended it. */
  onClose?(code: number, reason: string): void;
}

/**
 * The gateway's refusal, or one of two codes of this file's own: `GATEWAY_UNREACHABLE` from `open`, and
 * `CONNECTION_CLOSED` for a request that the gateway may or may not have received.
 */
export class GatewayError extends ClawError {
  readonly details: Record<string, unknown> | undefined;

  constructor(code: string, message: string, details?: Record<string, unknown>) {
    super(code, message);
    this.details = details;
  }
}

type Frame =
  | { type: "event"; event: string; payload?: unknown }
  | { type: "res"; id: string; ok: true; payload?: unknown }
  | { type: "res"; id: string; ok: false; error: Pick<GatewayError, "code" | "message" | "details"> };

interface Waiter {
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

export class GatewayConnection {
  readonly #options: ConnectionOptions;
  readonly #socket: WebSocket;
  readonly #opening: Waiter;
  readonly #requests = new Map<string, Waiter>();
  #hello: Hello | undefined;
  #closedBy: GatewayError | undefined;
  #watchdog: ReturnType<typeof setTimeout> | undefined;
  #heardAt = performance.now();
  #lastId = 0;

  /** Resolves once the gateway has accepted the handshake. */
  static open(options: ConnectionOptions): Promise<GatewayConnection> {
    return new Promise((resolve, reject) => new GatewayConnection(options, { resolve, reject }));
  }

  private constructor(options: ConnectionOptions, opening: Waiter) {
    this.#options = options;
    this.#opening = opening;
    this.#socket = options.socket ?? new WebSocket(options.url);
    this.#socket.onmessage = ({ data }) => this.#receive(data);
    this.#socket.onclose = ({ code, reason }) => this.#lose(code, reason);
    this.#socket.onerror = () => this.#lose(1006, "");
    this.#watch(HANDSHAKE_TIMEOUT_MS);
  }

  get hello(): Hello {
    return this.#hello as Hello;
  }

  /** Resolves with the first response. The second one that `agent` sends is dropped: use `agent.wait` for it. */
  request<T>(method: string, params: object = {}): Promise<T> {
    return new Promise((resolve, reject) => this.#send(method, params, { resolve, reject }));
  }

  /** Fails the open requests. */
  close(): void {
    this.#end(new GatewayError("CONNECTION_CLOSED", "The connection to the gateway was closed"), 1000);
  }

  /** Gives the link up unless the request is answered in time, which finds a dead one sooner than ticks do. */
  probe(method: string, params: object, withinMs: number): void {
    const sentAt = performance.now();
    const timer = setTimeout(() => this.#heardAt > sentAt || this.#lose(WENT_SILENT, "it stopped answering"), withinMs);
    const stop = (): void => clearTimeout(timer);
    this.request(method, params).then(stop, stop);
  }

  #send(method: string, params: object, waiter: Waiter): void {
    if (this.#closedBy) throw this.#closedBy;
    const id = String(++this.#lastId);
    this.#socket.send(JSON.stringify({ type: "req", id, method, params }));
    this.#requests.set(id, waiter);
  }

  #receive(data: string): void {
    if (this.#closedBy) return;
    this.#heardAt = performance.now();
    let frame: Frame | null;
    try {
      frame = JSON.parse(data);
    } catch {
      this.#lose(1002, "it sent something that is not JSON");
      return;
    }
    if (frame?.type === "res") {
      const waiter = this.#requests.get(frame.id);
      this.#requests.delete(frame.id);
      if (frame.ok) waiter?.resolve(frame.payload);
      else waiter?.reject(new GatewayError(frame.error.code, frame.error.message, frame.error.details));
    } else if (frame?.type === "event") {
      if (this.#hello) this.#options.onEvent?.(frame.event, frame.payload);
      else if (frame.event === "connect.challenge") void this.#greet(frame.payload as { nonce: string; ts: number });
    }
  }

  async #greet(challenge: { nonce: string; ts: number }): Promise<void> {
    const reject = (error: unknown): void => {
      this.#opening.reject(error);
      this.close();
    };
    // Not through a promise: an event may follow the hello in the same turn of the event loop.
    const resolve = (hello: Hello): void => {
      this.#hello = hello;
      this.#watch(2 * hello.policy.tickIntervalMs);
      this.#opening.resolve(this);
    };
    try {
      const params = await this.#options.connectParams(challenge.nonce, challenge.ts);
      this.#send("connect", { minProtocol: PROTOCOL, maxProtocol: PROTOCOL, ...params }, { resolve, reject });
    } catch (error) {
      reject(error);
    }
  }

  #watch(allowedSilenceMs: number): void {
    clearTimeout(this.#watchdog);
    const leftMs = this.#heardAt + allowedSilenceMs - performance.now();
    if (leftMs > 0) this.#watchdog = setTimeout(() => this.#watch(allowedSilenceMs), leftMs);
    else this.#lose(WENT_SILENT, "it stopped answering");
  }

  /** Does not wait for the closing handshake, which a dead peer never finishes. */
  #lose(code: number, reason: string): void {
    if (this.#closedBy) return;
    const why = reason ? `: ${reason}` : "";
    const error = this.#hello
      ? new GatewayError("CONNECTION_CLOSED", `Lost the connection to the gateway${why}`)
      : new GatewayError("GATEWAY_UNREACHABLE", `Cannot reach the gateway at ${this.#options.url}${why}`);
    this.#end(error, code === WENT_SILENT ? WENT_SILENT : 1000);
    if (this.#hello) this.#options.onClose?.(code, reason);
    else this.#opening.reject(error);
  }

  #end(error: GatewayError, closeCode: number): void {
    if (this.#closedBy) return;
    this.#closedBy = error;
    clearTimeout(this.#watchdog);
    this.#socket.close(closeCode);
    for (const waiter of this.#requests.values()) waiter.reject(error);
    this.#requests.clear();
  }
}
