import { closeServices, createServices, type Services } from "../../core/gateway/services.ts";
import { Home } from "../../core/host/home.ts";
import { Supervisor } from "../../core/host/supervisor/supervisor.ts";
import { Scrubber } from "../../core/policy/scrub.ts";
import { createLogger, type LogSettings } from "../../core/state/log.ts";
import type { Environment } from "../../core/state/paths.ts";
import { gatewayPortOf } from "../../registry/install/standalone-gate.ts";

/** Lends a command line the sandboxes and the policy of a gateway while none runs. No run starts, and nothing is sent. */
export async function withoutGateway<T>(env: Environment, work: (services: Services) => Promise<T>): Promise<T> {
  const scrubber = new Scrubber();
  let settings: LogSettings | undefined;
  const log = createLogger({ env, settings: () => settings, scrub: (text) => scrubber.text(text), quiet: true });
  const supervisor = new Supervisor({ log, env });
  supervisor.prewarm();
  let services: Services | undefined;
  try {
    const home = new Home(env, log);
    settings = home.config.current().config.logging;
    const port = (): number => gatewayPortOf(home);
    services = createServices({ home, log, scrubber, supervisor, port, isOffline: true });
    return await work(services);
  } finally {
    if (services) await closeServices(services);
    await supervisor.close();
    services?.home.db.close();
  }
}
