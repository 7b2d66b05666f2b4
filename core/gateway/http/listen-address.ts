import { networkInterfaces } from "node:os";
import { ClawError } from "../../../sdk/protocol/error.ts";
import type { LoadedConfig } from "../../state/config/load.ts";

export interface ListenOverrides {
  port?: number | undefined;
  bind?: string | undefined;
}

export function portOf(address: string | URL): number {
  const { port, protocol } = new URL(address);
  return Number(port || (protocol === "https:" ? 443 : 80));
}

/** Tailscale hands out addresses in 100.64.0.0/10. */
function tailnetAddress(): string | undefined {
  const addresses = Object.values(networkInterfaces()).flatMap((list) => list ?? []);
  return addresses.find(({ address }) => /^100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7])\./.test(address))?.address;
}

export function listenAddress(
  { config, env }: LoadedConfig,
  overrides: ListenOverrides,
): { host: string; port: number } {
  const { gateway } = config;
  const refuse = (message: string, remedy: string): ClawError => new ClawError("INVALID_CONFIG", message, remedy);
  const port = overrides.port ?? Number(env.OPENCLAW_GATEWAY_PORT?.trim() || gateway.port);
  if (!Number.isInteger(port) || port < 0 || port > 65_535) {
    throw refuse("The port must be a whole number up to 65535", "Check --port and OPENCLAW_GATEWAY_PORT");
  }
  const bind = overrides.bind ?? gateway.bind;
  if (bind === "loopback" || bind === "auto") return { host: "127.0.0.1", port };
  if (bind === "lan") return { host: "0.0.0.0", port };
  const host = bind === "tailnet" ? tailnetAddress() : bind === "custom" ? gateway.customBindHost : undefined;
  if (host) return { host, port };
  throw refuse(
    `There is no address for the bind mode "${bind}"`,
    "Use loopback, lan, tailnet (with Tailscale up) or custom (with gateway.customBindHost)",
  );
}
