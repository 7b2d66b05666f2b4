// The WebSockets and TCP connections of one sandbox.

import { addAbortSignal } from "node:stream";
import type { WebSocket } from "ws";
import { ClawError } from "../../../sdk/protocol/error.ts";
import type { BrokerMethods, SocketItem } from "../../../sdk/protocol/methods.ts";
import type { Answering } from "../../../sdk/protocol/peer.ts";
import type { Grant } from "../../policy/grant.ts";
import { canonicalHost, type Target, targetOfUrl } from "../../policy/net-pattern.ts";
import type { Scrubber } from "../../policy/scrub.ts";
import { FIRST_WRITE, HTTP_REQUEST, TEXT_FRAME } from "../../policy/secret-placement.ts";
import { CONNECT_TIMEOUT_MS, type Route } from "./dialer.ts";
import { badRequest, networkFailure } from "./failure.ts";
import type { Egress } from "./fetch.ts";
import { parseHeaders, parseUrl } from "./request.ts";
import { relay } from "./response.ts";

type Params<Method extends keyof BrokerMethods> = BrokerMethods[Method]["params"];
type Closure = BrokerMethods["websocket"]["result"];

interface Connection {
  route: Route;
  carriesFrames: boolean;
  hasWritten?: boolean;
  send(data: string | Uint8Array, sent: (error?: Error | null) => void): void;
  close(code: number | undefined, reason: string | undefined): void;
}

interface Slot {
  controller: AbortController;
  /** Undefined until it is open. */
  connection?: Connection;
  /** Settles when every earlier write has been handed to the socket. Looking up a secret must not reorder them. */
  turn: Promise<unknown>;
}

const MAX_SOCKETS = 64;
/** A sandbox can neither send pings nor see them, so it could not tell a quiet connection from a dead one. */
const PING_MS = 20_000;
export const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;

const notOpen = (): ClawError => new ClawError("SOCKET_CLOSED", "The socket is not open");

export class Sockets {
  readonly #egress: Egress;
  readonly #slots = new Map<number, Slot>();

  constructor(egress: Egress) {
    this.#egress = egress;
  }

  websocket(params: Params<"websocket">, call: Answering<SocketItem>): Promise<Closure> {
    const { dialer, secrets, scrubber } = this.#egress;
    const url = parseUrl(params.url, ["ws:", "wss:", "http:", "https:"]);
    const target = targetOfUrl(url);
    const written = { path: url.pathname + url.search, headers: parseHeaders(params.headers) };
    return this.#occupy(params.socket, target, call.signal, async (slot, signal) => {
      const grant = await this.#cleared(target);
      const route = await dialer.check(grant, target, signal);
      const { message } = await secrets.swap(grant, target, HTTP_REQUEST, written);
      const { WebSocket } = await import("ws");
      const socket = await dialer.dial(route, signal);
      try {
        const peer = new WebSocket(url.origin + message.path, params.protocols, {
          createConnection: () => socket,
          headers: Object.fromEntries(message.headers),
          handshakeTimeout: CONNECT_TIMEOUT_MS,
          maxPayload: MAX_MESSAGE_BYTES,
          perMessageDeflate: false,
        });
        peer.once("open", () => {
          slot.connection = {
            route,
            carriesFrames: true,
            send: (data, sent) => peer.send(data, sent),
            close: (code, reason) => peer.close(code ?? (reason ? 1000 : undefined), reason),
          };
        });
        return await relayMessages(peer, scrubber, { signal, emit: call.emit });
      } finally {
        socket.destroy();
      }
    });
  }

  connect(params: Params<"connect">, call: Answering<SocketItem>): Promise<null> {
    const { dialer, secrets } = this.#egress;
    const host = canonicalHost(params.host);
    if (!host) throw badRequest(`${JSON.stringify(params.host)} is not a host's name or address`);
    const target = { host, port: params.port, tls: params.tls };
    return this.#occupy(params.socket, target, call.signal, async (slot, signal) => {
      const grant = await this.#cleared(target);
      const route = await dialer.check(grant, target, signal, "tcp");
      const scrub = await secrets.scrubFrom(grant, target);
      const socket = addAbortSignal(signal, await dialer.dial(route, signal));
      try {
        slot.connection = {
          route,
          carriesFrames: false,
          send: (data, sent) => socket.write(data, sent),
          close: () => socket.end(),
        };
        await call.emit({ type: "open", protocol: "" });
        await relay(socket, scrub, signal, (bytes) => call.emit({ type: "binary", bytes }));
        return null;
      } finally {
        socket.destroy();
      }
    });
  }

  async write({ socket, text, bytes }: Params<"socket.write">): Promise<null> {
    const slot = this.#slots.get(socket);
    const connection = slot?.connection;
    if (!slot || !connection) throw notOpen();
    const sent = Promise.withResolvers<Error | null | undefined>();
    await this.#inTurn(slot, async () => {
      const { route, carriesFrames, hasWritten } = connection;
      connection.hasWritten = true;
      const grant = await this.#cleared(route.target);
      this.#egress.dialer.recheck(grant, route);
      if (bytes && !carriesFrames && !hasWritten) {
        const { message } = await this.#egress.secrets.swap(grant, route.target, FIRST_WRITE, bytes);
        return connection.send(message, sent.resolve);
      }
      if (text === undefined || !carriesFrames) return connection.send(text ?? bytes ?? new Uint8Array(), sent.resolve);
      const { message } = await this.#egress.secrets.swap(grant, route.target, TEXT_FRAME, text);
      connection.send(message, sent.resolve);
    });
    if (await sent.promise) throw notOpen();
    return null;
  }

  /** Over TCP this ends only the sandbox's half, so that an answer can still arrive. Cancelling ends both. */
  async close({ socket, code, reason }: Params<"socket.close">): Promise<null> {
    if (code !== undefined && code !== 1000 && (code < 3000 || code > 4999)) {
      throw badRequest(`A socket cannot be closed with the code ${code}`, "Use 1000, or one from 3000 to 4999");
    }
    if (Buffer.byteLength(reason ?? "") > 123) throw badRequest("The reason for closing is longer than 123 bytes");
    const slot = this.#slots.get(socket);
    if (slot?.connection) await this.#inTurn(slot, () => slot.connection?.close(code, reason));
    else slot?.controller.abort(new ClawError("SOCKET_CLOSED", "The socket was closed before it opened"));
    return null;
  }

  /** Also for each write, as a socket may serve a later call than the one that opened it. Gives the grant as it then is. */
  async #cleared(target: Target): Promise<Grant> {
    const { grant, watch } = this.#egress;
    const before = grant();
    await watch(before)?.clear(before, target);
    return grant();
  }

  /** A step that fails ends the socket with its error, since what follows a lost write would make no sense. */
  #inTurn(slot: Slot, step: () => void | Promise<void>): Promise<void> {
    const done = slot.turn.then(step);
    slot.turn = done.catch((error) => slot.controller.abort(error));
    return done;
  }

  async #occupy<Result>(
    id: number,
    target: Target,
    cancelled: AbortSignal,
    run: (slot: Slot, signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    if (this.#slots.has(id)) throw badRequest(`Socket ${id} is open already`);
    if (this.#slots.size >= MAX_SOCKETS) {
      throw new ClawError("TOO_MANY_SOCKETS", `${MAX_SOCKETS} sockets are open already`, "Close one first");
    }
    const slot: Slot = { controller: new AbortController(), turn: Promise.resolve() };
    const signal = AbortSignal.any([cancelled, slot.controller.signal]);
    this.#slots.set(id, slot);
    try {
      return await run(slot, signal);
    } catch (error) {
      throw networkFailure(target, signal.aborted ? signal.reason : error);
    } finally {
      this.#slots.delete(id);
    }
  }
}

/** A message is whole and someone waits for it, so no part of one is held back for the next. */
function relayMessages(peer: WebSocket, scrubber: Scrubber, { signal, emit }: Answering<SocketItem>): Promise<Closure> {
  const texts = scrubber.textStream({ hold: false });
  const binaries = scrubber.byteStream({ hold: false });
  const { promise, resolve, reject } = Promise.withResolvers<Closure>();
  let unread = 0;
  const forward = async (item: SocketItem): Promise<void> => {
    if (unread++ === 0) peer.pause();
    await emit(item);
    if (--unread === 0) peer.resume();
  };
  peer.on("open", () => forward({ type: "open", protocol: scrubber.text(peer.protocol) }).catch(reject));
  peer.on("message", (data: Buffer, isBinary) => {
    const item: SocketItem = isBinary
      ? { type: "binary", bytes: binaries.push(data) }
      : { type: "text", text: texts.push(data.toString()) };
    forward(item).catch(reject);
  });
  peer.on("error", reject);
  peer.on("close", (code, reason) => resolve({ code, reason: scrubber.text(reason.toString()) }));
  let isHeard = true;
  for (const event of ["open", "message", "ping", "pong"]) peer.on(event, () => (isHeard = true));
  const pinging = setInterval(() => {
    if (peer.readyState === peer.CONNECTING || peer.isPaused) return;
    if (!isHeard) return peer.terminate();
    isHeard = false;
    peer.ping();
  }, PING_MS).unref();
  const onAbort = (): void => reject(signal.reason);
  if (signal.aborted) onAbort();
  signal.addEventListener("abort", onAbort);
  return promise.finally(() => {
    clearInterval(pinging);
    signal.removeEventListener("abort", onAbort);
  });
}
