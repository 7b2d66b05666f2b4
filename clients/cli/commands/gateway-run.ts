import { setTimeout as sleep } from "node:timers/promises";
import { type Gateway, startGateway } from "../../../core/gateway/gateway.ts";
import { shareMoments } from "../../../core/state/moment.ts";
import { homePaths } from "../../../core/state/paths.ts";
import metadata from "../../../package.json" with { type: "json" };
import { watchRevocations } from "../../../registry/install/revocation-timer.ts";
import { optimiseLate } from "../../../sdk/protocol/optimiser.ts";
import { ADMIN_METHODS } from "../../admin/index.ts";
import { API_ROUTES } from "../../api/index.ts";
import { METRICS_ROUTES } from "../../metrics/index.ts";

/** npm passes on a Ctrl-C that the terminal has already delivered. A repeat this soon is that echo. */
const ECHO_MS = 500;
const DELIVERY_MS = 3000;
const POLL_MS = 50;

function banner({ url, credential, model }: Gateway, isService: boolean): string {
  if (isService) return `claw is running at ${url}/\n`;
  // A token that the owner set may be in use elsewhere, and standard output often ends up in a service's log.
  const showsToken = credential.mode === "token" && (credential.isGenerated || process.stdout.isTTY);
  const address = showsToken ? `${url}/#token=${encodeURIComponent(credential.secret)}` : `${url}/`;
  const next = model
    ? `Model: ${model}`
    : "No model is set up yet: that page asks for a key or a local server's address, and so does `claw onboard`.";
  return `claw is running. Chat at:\n\n  ${address}\n\n${next}\nPress Ctrl-C to stop.\n`;
}

/** `stopping` resolves at the first signal, and `hurried` is aborted at the second. */
function listenForStop(): { stopping: Promise<void>; hurried: AbortSignal } {
  const { promise: stopping, resolve } = Promise.withResolvers<void>();
  const hurry = new AbortController();
  let first: { name: string; at: number } | undefined;
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(name, () => {
      first ??= { name, at: performance.now() };
      if (name !== first.name || performance.now() - first.at > ECHO_MS) hurry.abort();
      resolve();
    });
  }
  return { stopping, hurried: hurry.signal };
}

/** Lets the running turns end and their answers leave, within the owner's limit. */
async function drain({ services, log }: Gateway, hurried: AbortSignal): Promise<void> {
  const { runner, outbox, home } = services;
  const { drainSeconds } = home.config.current().config.gateway;
  const { length } = runner.working();
  if (length === 0 || hurried.aborted) return;
  const hint = process.stderr.isTTY ? ". Press Ctrl-C again to stop now" : "";
  log.info(`Stopping once the running turns (${length}) have ended, or in ${drainSeconds} s${hint}`);
  const limit = AbortSignal.any([hurried, AbortSignal.timeout(drainSeconds * 1000)]);
  await runner.drain(limit);
  if (limit.aborted) return log.info("The turns that have not ended go on at the next start");
  const deadline = performance.now() + DELIVERY_MS;
  const isSending = (): boolean => outbox.waiting().some(({ attempts }) => attempts === 0);
  while (isSending() && !hurried.aborted && performance.now() < deadline) await sleep(POLL_MS);
}

/** Runs the gateway in the foreground until it is told to stop. */
export async function runGateway({ port, bind }: { port?: number; bind?: string }): Promise<void> {
  const { stopping, hurried } = listenForStop();
  const manager = process.env.CLAW_SERVICE;
  // launchd would keep a second copy of the log, and never rotate it.
  const quiet = manager === "launchd";
  const gateway = await startGateway({
    env: process.env,
    port,
    bind,
    quiet,
    methods: ADMIN_METHODS,
    routes: async (app, services) => {
      for (const addRoutes of [API_ROUTES, METRICS_ROUTES]) await addRoutes(app, services);
    },
  }).catch(async (error) => {
    if (manager) (await import("../service/start-failure.ts")).logStartFailure(homePaths(process.env), error);
    throw error;
  });
  shareMoments();
  optimiseLate();
  if (manager) gateway.log.info(`Started claw ${metadata.version} at ${gateway.url}`);
  // One request's fault must not end every other conversation.
  process.on("unhandledRejection", (reason) => {
    gateway.log.error(`Unhandled rejection: ${reason instanceof Error ? reason.stack : reason}`);
  });
  process.stdout.write(banner(gateway, manager !== undefined));
  const stopWatching = watchRevocations(homePaths(process.env), gateway.log);
  await stopping;
  stopWatching();
  await drain(gateway, hurried).finally(gateway.close);
  if (manager) gateway.log.info("Stopped");
}
