// Finding a gateway and connecting to it.
import { hostname } from "node:os";
import { isatty } from "node:tty";
import { findRunningGateway } from "../../core/state/home-lock.ts";
import { type HomePaths, homePaths } from "../../core/state/paths.ts";
import metadata from "../../package.json" with { type: "json" };
import { ClawError, describeError } from "../../sdk/protocol/error.ts";
import { type ConnectionOptions, GatewayConnection } from "../connection.ts";
import type { Identity } from "../node/identity.ts";
import { warn } from "./output.ts";

export interface AddressOptions {
  /** In place of a terminal's. */
  caps?: string[];
  url?: string;
  token?: string;
  tlsFingerprint?: string;
}

export type Listeners = Pick<ConnectionOptions, "onEvent" | "onClose">;

export function notRunning(paths: HomePaths): ClawError {
  return new ClawError(
    "GATEWAY_NOT_RUNNING",
    `No gateway is running on ${paths.root}`,
    "Start one with `claw gateway run`, or its service with `claw gateway start`",
  );
}

/** This home's token or password. Empty when it asks for none. */
export async function homeCredential(paths: HomePaths): Promise<{ mode: string; secret: string }> {
  const { adminCredential } = await import("../../core/gateway/auth/credential.ts");
  const { ConfigStore } = await import("../../core/state/config/store.ts");
  return adminCredential(paths, new ConfigStore(paths, process.env).current());
}

function socketUrl(address: string): URL {
  const url = URL.parse(address.replace(/^http/i, "ws"));
  if (url && /^wss?:$/.test(url.protocol)) return new URL(url.pathname, url);
  throw new ClawError("URL_INVALID", "--url is not a gateway's address", "Write it like ws://127.0.0.1:18789");
}

/** Undefined for an address without TLS. The gateway of `home` is known by the certificate that it says it serves. */
export async function secureSocket(url: URL, home?: HomePaths, fingerprint?: string): Promise<WebSocket | undefined> {
  if (url.protocol === "ws:" && fingerprint)
    throw new ClawError(
      "URL_INVALID",
      "--tls-fingerprint needs an address with TLS",
      `Write it like wss://${url.host}`,
    );
  if (url.protocol === "ws:") return undefined;
  const { fingerprintOf, openSecureSocket, servedCertificate } = await import("./tls.ts");
  return openSecureSocket(url, () => fingerprint ?? (home && fingerprintOf(servedCertificate(home))));
}

/** Node's own takes longer to load than the rest of a short command does. */
async function plainSocket(url: URL): Promise<WebSocket> {
  return new (await import("ws")).WebSocket(url) as unknown as WebSocket;
}

export async function connect(options: AddressOptions, listeners: Listeners = {}): Promise<GatewayConnection> {
  const paths = homePaths(process.env);
  const running = findRunningGateway(paths)?.url;
  const address = options.url ?? running;
  if (!address) throw notRunning(paths);
  const url = socketUrl(address);
  // This home's credential goes to this home's gateway and nowhere else.
  const isOwn =
    running !== undefined && socketUrl(running).origin === url.origin.replace(/(?<=\/)localhost\b/, "127.0.0.1");
  const token = options.token ?? (isOwn || !options.url ? (await homeCredential(paths)).secret : undefined);
  const { platform } = process;
  const client = { id: "gateway-client", version: metadata.version, platform, mode: "backend" };
  const claims = { client, role: "operator", scopes: ["operator.admin"] };
  async function open(identity?: Identity): Promise<GatewayConnection> {
    const connectParams = (nonce: string, gatewayTime: number): object => ({
      ...claims,
      // Without a terminal there is nobody here to put a question to.
      caps: options.caps ?? ["tool-events", ...(isatty(0) ? [] : ["unattended"])],
      ...(token && { auth: { token } }),
      ...(identity && {
        client: { ...client, displayName: `claw on ${hostname()}` },
        device: identity.prove({ ...claims, token }, nonce, gatewayTime),
      }),
    });
    const socket =
      (await secureSocket(url, isOwn ? paths : undefined, options.tlsFingerprint)) ?? (await plainSocket(url));
    return GatewayConnection.open({ url: url.href, socket, connectParams, ...listeners });
  }
  const connection = await open();
  if (connection.hello.auth?.scopes?.length !== 0) return connection;
  // From beyond its loopback, a gateway gives scopes only to a device, and only it can tell where that begins.
  connection.close();
  const identity = new (await import("../node/identity.ts")).Identity(paths, "cli");
  identity.remember({});
  return open(identity);
}

export async function callGateway<T>(options: AddressOptions, method: string, params: object = {}): Promise<T> {
  const connection = await connect(options);
  try {
    return await connection.request<T>(method, params);
  } finally {
    connection.close();
  }
}

/** Whether a command that can also work from the files should ask a gateway. */
export function hasGateway({ url }: AddressOptions = {}): boolean {
  return url !== undefined || findRunningGateway(homePaths(process.env)) !== undefined;
}

/** Ends an extension's sandbox and sockets now, and lifts its quarantine. */
export async function restartExtension(id: string): Promise<void> {
  if (!hasGateway()) return;
  await callGateway({}, "plugins.restart", { id }).catch((error) => {
    warn(`The change is saved, but the gateway could not be told to stop "${id}" at once: ${describeError(error)}`);
  });
}
