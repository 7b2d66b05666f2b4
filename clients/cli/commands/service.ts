import { findRunningGateway } from "../../../core/state/home-lock.ts";
import { type HomePaths, homePaths } from "../../../core/state/paths.ts";
import { ClawError, describeError } from "../../../sdk/protocol/error.ts";
import { callGateway } from "../link.ts";
import { type JsonOption, print, printJson, printTable } from "../output.ts";
import type { Service, ServiceState } from "../service/definition.ts";
import {
  isInstalled,
  isOutdated,
  removeService,
  restartService,
  serviceOf,
  startService,
  stopGateway,
} from "../service/home-service.ts";
import { lastStartFailure } from "../service/start-failure.ts";
import { isLingering } from "../service/systemd.ts";

type StopOptions = JsonOption & { force?: boolean };

function report({ json }: JsonOption, result: string, text: string, more: object = {}): void {
  if (json) printJson({ ok: true, result, ...more });
  else print(text);
}

function requireService(paths: HomePaths): Service {
  const service = serviceOf(paths);
  if (isInstalled(service)) return service;
  const remedy = findRunningGateway(paths)
    ? "Its gateway was started by hand: run `claw gateway stop`, and start it again in the same way"
    : "Run `claw gateway install`, or `claw gateway run` for one in the foreground";
  throw new ClawError("SERVICE_NOT_INSTALLED", `No service is installed for ${paths.root}`, remedy);
}

export async function start(options: JsonOption): Promise<void> {
  const paths = homePaths(process.env);
  const running = findRunningGateway(paths);
  if (running) return report(options, "already-running", `The gateway is already running at ${running.url}`, running);
  const started = await startService(paths, requireService(paths));
  report(options, "started", `The gateway is running at ${started.url}`, started);
}

export async function stop(options: StopOptions): Promise<void> {
  const paths = homePaths(process.env);
  if (await stopGateway(paths, serviceOf(paths), options.force)) report(options, "stopped", "Stopped the gateway");
  else report(options, "not-running", "No gateway was running");
}

export async function restart(options: StopOptions): Promise<void> {
  const paths = homePaths(process.env);
  const started = await restartService(paths, requireService(paths), options.force);
  report(options, "restarted", `The gateway is running again at ${started.url}`, started);
}

export async function uninstall(options: JsonOption): Promise<void> {
  const paths = homePaths(process.env);
  const service = serviceOf(paths);
  if (await removeService(paths, service)) report(options, "uninstalled", `Removed ${service.file}`);
  else report(options, "not-installed", `No service is installed for ${paths.root}`);
}

interface ServiceReport extends Pick<Service, "manager" | "name" | "file">, Pick<ServiceState, "state" | "pid"> {
  outdated: boolean;
  lingers: boolean | undefined;
}

async function describeService(paths: HomePaths, service: Service): Promise<ServiceReport> {
  const { manager, name, file } = service;
  const { state, pid } = await service.state().catch((error) => ({ state: describeError(error), pid: undefined }));
  const lingers = manager === "systemd" ? await isLingering() : undefined;
  return { manager, name, file, state, pid, outdated: isOutdated(paths, service), lingers };
}

/** Fails unless a gateway answers. */
export async function status({ json }: JsonOption): Promise<void> {
  const paths = homePaths(process.env);
  const found = serviceOf(paths);
  const service = isInstalled(found) ? await describeService(paths, found) : undefined;
  const running = findRunningGateway(paths);
  const problem = running
    ? await callGateway({}, "health").then(() => undefined, describeError)
    : service && lastStartFailure(paths);
  const startedBy = running && (running.pid === service?.pid ? "service" : "hand");
  const tls = running?.url.startsWith("https:") ? await import("../tls.ts") : undefined;
  const tlsFingerprint = tls?.fingerprintOf(tls.servedCertificate(paths));
  if (!running || problem) process.exitCode = 1;
  if (json) {
    const gateway = { running: running !== undefined, ...running, startedBy, tlsFingerprint, problem };
    return printJson({ home: paths.root, gateway, service: { installed: service !== undefined, ...service } });
  }
  const how = startedBy === "hand" ? "started by hand" : "as a service";
  const stopped = `not running. Start it with \`claw gateway ${service ? "start" : "run"}\``;
  printTable([
    ["Home", paths.root],
    ["Gateway", running ? `running at ${running.url} (process ${running.pid}), ${how}` : stopped],
    ...(problem ? [["", `${running ? "It does not answer" : "Its last start failed"}: ${problem}`]] : []),
    ...(tlsFingerprint ? [["Fingerprint", tlsFingerprint]] : []),
    ["Service", service ? `${service.name}: ${service.state}` : "not installed. `claw gateway install` makes one"],
    ...(service?.outdated ? [["", "It starts another Node or claw than this one. Run `claw gateway install`"]] : []),
    ...(service?.lingers === false ? [["", "It stops when you log out. Run `claw doctor --fix`"]] : []),
    ...(service ? [["File", service.file]] : []),
    ["Log", service ? `claw logs, or ${found.logCommand}` : "claw logs"],
  ]);
}
