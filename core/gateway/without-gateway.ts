import { join } from "node:path";
import { Home } from "../host/home.ts";
import { Supervisor } from "../host/supervisor.ts";
import { Scrubber } from "../policy/scrub.ts";
import { createLogger } from "../state/log.ts";
import { type Environment, homePaths } from "../state/paths.ts";
import { listenAddress } from "./listen-address.ts";
import { closeServices, createServices, type Services } from "./services.ts";

/** Lends a command line the sandboxes and the policy of a gateway while none runs. No run starts, and nothing is sent. */
export async function withoutGateway<T>(env: Environment, work: (services: Services) => Promise<T>): Promise<T> {
  const scrubber = new Scrubber();
  const file = join(homePaths(env).logs, "gateway.log");
  const log = createLogger({ file, level: () => "info", scrub: (text) => scrubber.text(text), quiet: true });
  const supervisor = new Supervisor({ log, env });
  supervisor.prewarm();
  let services: Services | undefined;
  try {
    const home = new Home(env, log);
    const port = (): number => listenAddress(home.config.current(), {}).port;
    services = createServices({ home, log, scrubber, supervisor, port, isOffline: true });
    return await work(services);
  } finally {
    if (services) await closeServices(services);
    await supervisor.close();
    services?.home.db.close();
  }
}
