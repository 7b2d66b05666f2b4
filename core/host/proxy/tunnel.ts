// A connection that is passed on untouched. Only its first bytes are looked at, for the name in a TLS handshake.
import { once } from "node:events";
import { type Duplex, Readable } from "node:stream";
import { getExtensionData, readTlsClientHello } from "read-tls-client-hello";
import { isSameHost } from "../../policy/egress.ts";
import { canonicalHost, formatTarget, type Target } from "../../policy/net-pattern.ts";
import { deny } from "../../policy/verdict.ts";
import type { Client } from "./client.ts";

/** The next bytes of a stream, left in it. Fewer only if it ends first. */
function peek(stream: Duplex, length: number): Promise<Buffer> {
  return new Promise((resolve) => {
    const attempt = (): void => {
      const bytes: Buffer | null = stream.read(length);
      if (!bytes && stream.readable) return;
      stream.off("readable", attempt).off("end", attempt).off("close", attempt);
      if (bytes) stream.unshift(bytes);
      // Only on the next tick does the stream notice that nobody listens for "readable" any more.
      process.nextTick(resolve, bytes ?? Buffer.alloc(0));
    };
    stream.on("readable", attempt).on("end", attempt).on("close", attempt);
    attempt();
  });
}

/** Any kind of TLS record counts, since a server may skip a stray one and read the handshake behind it. */
export async function startsTls(stream: Duplex): Promise<boolean> {
  const [type = 0] = await peek(stream, 1);
  return type >= 20 && type <= 24 && (await peek(stream, 2))[1] === 3;
}

/** False too for a handshake that cannot be read, such as one cut into several records. */
export async function namesNoOtherHost(record: Buffer, host: string): Promise<boolean> {
  const hello = await readTlsClientHello(Readable.from(record, { objectMode: false })).catch(() => undefined);
  const names = hello?.extensions.filter(({ id }) => id === 0).length;
  if (!hello || names !== 1) return names === 0;
  return isSameHost(canonicalHost(getExtensionData(hello, 0)?.serverName ?? ""), host);
}

/** Connects, calls `onOpen`, and resolves when the client has sent its last. */
export async function tunnel(client: Client, target: Target, onOpen: () => void): Promise<void> {
  const { stream, closed } = client;
  const { dialer } = client.shared.gate.parts;
  await client.clear(target);
  const route = await dialer.check(client.grant(), target, closed, "tcp");
  const server = await dialer.dial(route, closed);
  if (closed.aborted) return void server.destroy();
  onOpen();
  server.allowHalfOpen = true;
  // After an orderly end, each side closes by itself once it has written what it holds.
  stream.on("close", () => (stream.readableEnded && stream.writableFinished) || server.destroy());
  server.on("error", () => stream.destroy());
  // Some servers speak first.
  server.pipe(stream);

  if (await startsTls(stream)) {
    const header = await peek(stream, 5);
    const record = header.length < 5 ? header : await peek(stream, 5 + header.readUInt16BE(3));
    if (!(await namesNoOtherHost(record, target.host))) {
      const message = `A connection to ${formatTarget(target)} was ended: its TLS handshake is not for that host`;
      client.refuse(target, deny("EGRESS_HOST_MISMATCH", message, "Connect to the host that you mean"));
    }
  }
  for await (const chunk of stream.iterator({ destroyOnReturn: false })) {
    await client.clear(target);
    dialer.recheck(client.grant(), route);
    if (!server.write(chunk)) await once(server, "drain", { signal: closed });
  }
  server.end();
}
