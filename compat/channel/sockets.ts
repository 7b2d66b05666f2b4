// A container has no network but its proxy, and libraries such as `ws` open their own sockets. Each such socket is led
// to a relay on loopback, which asks the proxy for a tunnel. The gate decides as it does for any other connection.
import { once } from "node:events";
import { request } from "node:http";
import { type AddressInfo, createServer, isIP, Socket, type TcpNetConnectOpts } from "node:net";
import { pipeline } from "node:stream";
import { text } from "node:stream/consumers";

const LOOPBACK = /^(localhost|127\.[\d.]+|::1|0\.0\.0\.0|::)$/i;

async function openTunnel(proxy: string, host: string, port: number): Promise<Socket> {
  const path = `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
  const [{ statusCode }, tunnel, head] = await once(
    request(proxy, { method: "CONNECT", path, agent: false }).end(),
    "connect",
  );
  if (head.length > 0) tunnel.unshift(head);
  if (statusCode === 200) return tunnel;
  throw Object.assign(new Error((await text(tunnel)).trim()), { code: "ECONNREFUSED" });
}

/** Gives the port of a relay that serves this one socket. */
function relayFor(socket: Socket, open: () => Promise<Socket>): number {
  const relay = createServer({ allowHalfOpen: true, noDelay: true }, (inner) => {
    relay.close();
    inner.on("error", () => {});
    open().then(
      (tunnel) => pipeline(inner, tunnel, inner, () => {}),
      (error) => {
        socket.destroy(error);
        inner.destroy();
      },
    );
  });
  socket.once("close", () => relay.close());
  // Without a host it binds at once, and the container has only loopback.
  return (relay.listen(0).unref().address() as AddressInfo).port;
}

/** `connect` takes options, a port and a host, or from `net.connect` its arguments in an array. */
function readArguments(given: unknown[]): { options: Partial<TcpNetConnectOpts>; listener: unknown } {
  const args: unknown[] = Array.isArray(given[0]) ? given[0] : given;
  const [first, second] = args;
  const host = typeof second === "string" ? second : "localhost";
  const options = typeof first === "object" ? { ...first } : { port: Number(first), host };
  return { options, listener: args.find((each) => typeof each === "function") };
}

export function tunnelSockets(proxy: string | undefined = process.env.HTTP_PROXY): void {
  if (!proxy) return;
  const { connect } = Socket.prototype;
  Socket.prototype.connect = function throughProxy(this: Socket, ...args: unknown[]): Socket {
    const { options, listener } = readArguments(args);
    const { host, port } = options;
    if (!host || !port || LOOPBACK.test(host)) return Reflect.apply(connect, this, args);
    const relay = relayFor(this, () => openTunnel(proxy, host, Number(port)));
    const relayed = { ...options, host: "127.0.0.1", port: relay, family: 4, localAddress: undefined };
    return Reflect.apply(connect, this, listener ? [relayed, listener] : [relayed]);
  };
}
