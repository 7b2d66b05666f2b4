// Finds a Docker engine and connects to it: by a local socket, by TLS, or through the owner's own ssh.
import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { Agent } from "node:http";
import { connect } from "node:net";
import { homedir } from "node:os";
import { join } from "node:path";
import { Duplex, PassThrough } from "node:stream";
import type Docker from "dockerode";
import { ClawError, describeError } from "../../../../sdk/protocol/error.ts";
import type { SandboxSettings } from "../../../state/config/sections/sandbox.ts";
import { type Environment, resolveUserPath } from "../../../state/paths.ts";

export type EngineSettings = Pick<SandboxSettings["docker"], "host" | "tls">;

const HOST_KEY = "agents.defaults.sandbox.docker.host";
const USER_SOCKETS = [".docker/run", ".docker/desktop", ".colima/default", ".orbstack/run", ".rd"];

/** Where a local engine may listen, in the order of choice. The launcher has the same list, in bin/bubblewrap.js. */
export function engineSockets({ HOME = homedir(), XDG_RUNTIME_DIR }: Environment): string[] {
  const folders = ["/var/run", ...USER_SOCKETS.map((folder) => join(HOME, folder)), XDG_RUNTIME_DIR ?? []];
  return folders.flat().map((folder) => join(folder, "docker.sock"));
}

/** The engine's address, as Docker's own client writes it. */
export function engineAddress({ host }: EngineSettings, env: Environment): string {
  const named = host || env.DOCKER_HOST;
  if (named) return named.includes("://") ? named : `${named.startsWith("/") ? "unix" : "tcp"}://${named}`;
  return `unix://${engineSockets(env).find(existsSync) ?? "/var/run/docker.sock"}`;
}

/** Docker's variables belong to DOCKER_HOST, so their key is never shown to a host that the config names. */
function tlsFiles({ host, tls }: EngineSettings, env: Environment): EngineSettings["tls"] {
  if (tls || host || !(env.DOCKER_TLS_VERIFY || env.DOCKER_TLS || env.DOCKER_CERT_PATH)) return tls;
  const file = (name: string): string => join(env.DOCKER_CERT_PATH || join(env.HOME ?? homedir(), ".docker"), name);
  return { ca: file("ca.pem"), cert: file("cert.pem"), key: file("key.pem") };
}

/** The owner's ssh knows their keys, aliases and known hosts. It may neither prompt nor accept a new host key. */
function dialSsh(url: URL, env: Environment): Duplex {
  const options = ["BatchMode=yes", "StrictHostKeyChecking=yes", "ConnectTimeout=20", "ServerAliveInterval=15"];
  const args = [
    ...["-T", "-a", "-x", ...options.flatMap((option) => ["-o", option])],
    ...(url.username ? ["-l", decodeURIComponent(url.username)] : []),
    ...(url.port ? ["-p", url.port] : []),
    ...["--", url.hostname.replace(/^\[|\]$/g, ""), "docker"],
    ...(url.pathname.length > 1 ? [`--host=unix://${url.pathname}`] : []),
    ...["system", "dial-stdio"],
  ];
  const ssh = spawn("ssh", args, { env: { PATH: env.PATH, HOME: env.HOME, SSH_AUTH_SOCK: env.SSH_AUTH_SOCK } });
  const readable = ssh.stdout.pipe(new PassThrough(), { end: false });
  const writable = new PassThrough();
  writable.pipe(ssh.stdin).on("error", () => {});
  const stream = Duplex.from({ readable, writable }).on("close", () => ssh.kill());
  let complaint = "";
  ssh.stderr.on("data", (chunk) => {
    complaint = `${complaint}${chunk}`.slice(-300);
  });
  ssh.on("error", (error) => stream.destroy(error));
  ssh.on("close", (code) => (code ? stream.destroy(new Error(`ssh: ${complaint.trim()}`)) : readable.end()));
  return stream;
}

async function dialer(
  address: string,
  settings: EngineSettings,
  env: Environment,
  base: string,
): Promise<() => Duplex> {
  if (address.startsWith("unix://")) return () => connect(resolveUserPath(address.slice("unix://".length), base));
  const url = URL.parse(address);
  // The path reaches a shell on the other machine.
  if (url?.protocol === "ssh:" && /^[\w./-]*$/.test(url.pathname) && !url.password) return () => dialSsh(url, env);
  if (url?.protocol !== "tcp:" && url?.protocol !== "https:") {
    const remedy = `Write ${HOST_KEY} or DOCKER_HOST as unix:///path, tcp://host:2376 or ssh://user@host`;
    throw new ClawError("DOCKER_HOST_INVALID", "The Docker engine's address cannot be used", remedy);
  }
  const files = tlsFiles(settings, env);
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const port = Number(url.port || (files ? 2376 : 2375));
  if (files) {
    const tls = await import("node:tls");
    const read = (path?: string): Buffer | undefined => (path ? readFileSync(resolveUserPath(path, base)) : undefined);
    const keys = { ca: read(files.ca), cert: read(files.cert), key: read(files.key), rejectUnauthorized: true };
    return () =>
      tls
        .connect({ host, port, ...keys })
        .setNoDelay()
        .setKeepAlive(true, 15_000);
  }
  if (/^(localhost|127\.0\.0\.1|::1)$/.test(host)) return () => connect({ host, port, noDelay: true });
  const remedy = "Set ca, cert and key in agents.defaults.sandbox.docker.tls, or use ssh://user@host";
  throw new ClawError("DOCKER_UNENCRYPTED", `The Docker engine at ${address} would be reached without TLS`, remedy);
}

function remedyFor(address: string, error: unknown): string {
  if (address.startsWith("ssh:")) return "Connect once with ssh to record the host's key, and try `docker info` there";
  if (!address.startsWith("unix:")) return `Check ${HOST_KEY} and the TLS files`;
  if (describeError(error).includes("EACCES")) return "Join the group that owns that socket, and log in again";
  return `Install Docker and start it, or set ${HOST_KEY}`;
}

/** Resolves once the engine has answered. Relative paths in `settings` start at `base`. */
export async function connectEngine(settings: EngineSettings, env: Environment, base: string): Promise<Docker> {
  const address = engineAddress(settings, env);
  try {
    const agent = Object.assign(new Agent(), { createConnection: await dialer(address, settings, env, base) });
    const { default: Client } = await import("dockerode");
    // The agent alone decides where requests go: these override what the library reads from process.env.
    const fixed = { host: undefined, socketPath: "engine", protocol: "http", timeout: undefined, agent } as const;
    const docker = new Client(fixed);
    await (docker.ping as (options: object) => Promise<unknown>)({ abortSignal: AbortSignal.timeout(30_000) });
    return docker;
  } catch (error) {
    if (error instanceof ClawError) throw error;
    const message = `Cannot reach the Docker engine at ${address}: ${describeError(error)}`;
    throw new ClawError("DOCKER_UNREACHABLE", message, remedyFor(address, error));
  }
}
