import type { Home } from "../host/home.ts";
import { Supervisor } from "../host/supervisor/supervisor.ts";
import { Scrubber } from "../policy/scrub.ts";
import type { Audit } from "../policy/verdict.ts";
import { lockHome } from "../state/home-lock.ts";
import { createLogger, type Logger, type LogLine } from "../state/log.ts";
import { type Environment, homePaths } from "../state/paths.ts";
import type { AdminCredential } from "./auth/credential.ts";
import type { ListenOverrides } from "./http/listen-address.ts";
import type { Foundation, Services } from "./services.ts";

export interface GatewayOptions extends ListenOverrides, Pick<Foundation, "methods" | "routes"> {
  env: Environment;
  /** Logs to the file alone. */
  quiet?: boolean;
  onLog?(line: LogLine): void;
  /** Hears each decision once it is recorded, not yet scrubbed. */
  onDecision?: Audit;
}

export interface Gateway {
  url: string;
  credential: AdminCredential;
  /** `provider/model`, if one is set up. */
  model: string | undefined;
  log: Logger;
  services: Services;
  /** Unfinished runs stay on disk, and go on at the next start. */
  close(): Promise<void>;
}

export type Cleanup = () => unknown;

async function open(options: GatewayOptions, cleanups: Cleanup[]): Promise<Omit<Gateway, "close">> {
  const { env, quiet, onLog } = options;
  const lock = lockHome(homePaths(env));
  cleanups.push(lock.release);

  const scrubber = new Scrubber();
  let home: Home | undefined;
  const log = createLogger({
    env,
    settings: () => home?.config.current().config.logging,
    scrub: (text) => scrubber.text(text),
    quiet,
    onLine: onLog,
  });
  const supervisor = new Supervisor({ log, env });
  // First, so that the isolate host boots on another core while the rest loads and starts here.
  supervisor.prewarm();
  cleanups.push(
    () => home?.db.close(),
    () => home?.skills.saveCache(),
    () => supervisor.close(),
  );
  home = new (await import("../host/home.ts")).Home(env, log);
  return (await import("./serve.ts")).serve({ home, log, scrubber, supervisor }, lock, options, cleanups);
}

/** Resolves once a turn can run. */
export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const cleanups: Cleanup[] = [];
  const close = async (): Promise<void> => {
    for (let cleanup = cleanups.pop(); cleanup; cleanup = cleanups.pop()) await cleanup();
  };
  try {
    return { ...(await open(options, cleanups)), close };
  } catch (error) {
    await close();
    throw error;
  }
}
