// Sorts a container's connection: requests are read where the gate must see them, and all else is tunnelled.
import { once } from "node:events";
import { createServer, type IncomingMessage, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import type { TunnelTarget } from "../../../sdk/protocol/network.ts";
import { canonicalHost, type Target } from "../../policy/net-pattern.ts";
import { boundTo } from "../../policy/secret-placement.ts";
import { badRequest } from "../egress/failure.ts";
import type { Client } from "./client.ts";
import { exchange } from "./exchange.ts";
import { startsTls, tunnel } from "./tunnel.ts";

const MAX_HEADER_BYTES = 64 * 1024;
const MAX_PIPELINED = 32;

/** `inside` is the tunnel that the stream came through. Without one, it is a connection to the proxy port. */
export function serveHttp(client: Client, stream: Duplex, inside?: Target): void {
  const server = createServer({
    maxHeaderSize: MAX_HEADER_BYTES,
    requireHostHeader: false,
    keepAliveTimeout: 0,
    // An offer of any other protocol, such as h2c, is declined by answering the request.
    shouldUpgradeCallback: ({ headers }) => headers.upgrade?.toLowerCase() === "websocket",
  });
  let unanswered = 0;
  server.on("request", async (request, response) => {
    if (++unanswered > MAX_PIPELINED) return void client.stream.destroy();
    try {
      // A pipelined request waits its turn, so that one connection in makes one connection out.
      if (!response.socket) await once(response, "socket", { signal: client.closed });
      await exchange(client, request, response, inside);
    } catch (error) {
      const { status, headers, body } = client.report(error);
      if (response.headersSent) response.destroy();
      else response.writeHead(status, STATUS_CODES[status], headers).end(body);
    } finally {
      unanswered--;
      request.unpipe().resume();
    }
  });

  const takeOver = (event: string, carry: (request: IncomingMessage) => Promise<void>): void => {
    server.on(event, (request: IncomingMessage, _stream: Duplex, head: Buffer) => {
      if (unanswered > 0) return void client.stream.destroy();
      if (head.length > 0) stream.unshift(head);
      carry(request).catch((error) => client.turnAway(stream, error));
    });
  };
  takeOver("upgrade", async (request) => {
    const { carryWebSocket } = await import("./websocket.ts");
    await carryWebSocket(client, request, stream, inside);
  });
  takeOver("connect", async ({ url = "" }) => {
    if (inside) throw badRequest("A tunnel cannot be opened inside another");
    const [, host = "", port] = /^(.*):(\d+)$/.exec(url) ?? [];
    await serveTunnel(client, { host, port: Number(port) }, "HTTP/1.1 200 Connection Established\r\n\r\n");
  });
  stream.on("error", () => {}).on("close", () => client.stream.destroy());
  server.emit("connection", stream);
}

/** Throws only before `greeting` is written. */
export async function serveTunnel(client: Client, { host: written, port }: TunnelTarget, greeting = ""): Promise<void> {
  const host = canonicalHost(written);
  if (!host || !Number.isInteger(port) || port < 1 || port > 65_535) {
    throw badRequest("A tunnel needs a host and a port", 'Write it as in "example.com:443"');
  }
  const target = { host, port, tls: false };
  const { stream } = client;
  const isRegistry = client.isRegistry(target);
  if (!isRegistry) await client.admit(target);

  let isOpen = false;
  const open = (): void => {
    isOpen = true;
    if (greeting) stream.write(greeting);
  };
  try {
    // Some clients tunnel plain HTTP too, which would spare them the check of its Host.
    const mayHoldSecret = port === 443 && client.shared.caller.placeSecrets !== undefined;
    const mustRead = isRegistry || port === 80 || mayHoldSecret || boundTo(client.grant(), target).length > 0;
    const grant = client.grant();
    // A container with `packages` trusts the gate's certificates.
    const maySpareQuestion = !mustRead && grant.packages && client.watch(grant)?.wantsToRead(grant, target);
    if (!mustRead && !maySpareQuestion) return await tunnel(client, target, open);
    open();
    const tls = await startsTls(stream);
    if (!stream.readable) return void stream.end();
    serveHttp(client, tls ? await client.shared.endTls(stream, host) : stream, { ...target, tls });
  } catch (error) {
    if (!isOpen) throw error;
    client.report(error);
    stream.destroy();
  }
}
