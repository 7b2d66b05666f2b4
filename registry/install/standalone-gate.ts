// What a command line needs to give a container the network while no gateway serves it.

import { listenAddress, portOf } from "../../core/gateway/http/listen-address.ts";
import { learnSecrets } from "../../core/host/catalogue/known-secrets.ts";
import { EgressGate } from "../../core/host/egress/gate.ts";
import type { Home } from "../../core/host/home.ts";
import { AuditLog } from "../../core/policy/audit-log.ts";
import { Scrubber } from "../../core/policy/scrub.ts";
import { findRunningGateway } from "../../core/state/home-lock.ts";

/** The gate that the gateway has, for a container that a command line starts by itself. */
export function openGate(home: Home): EgressGate {
  const scrubber = new Scrubber();
  learnSecrets(home, home.catalogue(), (value) => scrubber.add(value));

  const audit = new AuditLog(home.db, (text) => scrubber.text(text)).record;
  return new EgressGate({
    env: () => home.config.current().env,
    gatewayPort: () => gatewayPortOf(home),
    scrubber,
    audit,
  });
}

/** The port that this home's gateway has or would have, which no sandbox may reach. */
export function gatewayPortOf({ paths, config }: Pick<Home, "paths" | "config">): number {
  const running = findRunningGateway(paths);
  return running ? portOf(running.url) : listenAddress(config.current(), {}).port;
}
