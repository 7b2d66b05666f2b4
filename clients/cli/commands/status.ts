import { describeCap } from "../../../core/lanes/spending/report.ts";
import { findRunningGateway } from "../../../core/state/home-lock.ts";
import { homePaths } from "../../../core/state/paths.ts";
import metadata from "../../../package.json" with { type: "json" };
import { describeError } from "../../../sdk/protocol/error.ts";
import { type AddressOptions, callGateway, connect } from "../link.ts";
import { type JsonOption, print, printJson, printTable } from "../output.ts";
import type { Overview, Status } from "../overview.ts";
import { printPlugins } from "../plugin-summary.ts";

type Report = Status & Overview & { problem?: string };

/** With what the gateway said, if it answered. */
async function fromFiles(said?: Status): Promise<Report> {
  const home = new (await import("../../../core/host/home.ts")).Home(process.env);
  const { overviewOf, statusFromFiles } = await import("../overview.ts");
  const status = said ?? statusFromFiles(home);
  return { ...status, ...overviewOf(home, status.sandboxes) };
}

async function fromOwnGateway(options: AddressOptions): Promise<Report> {
  const gateway = await connect(options);
  const [status, overview] = await Promise.all([
    gateway.request<Status>("status"),
    // One that has not been restarted since an update may lack it.
    gateway.request<Overview>("status.overview").catch(() => undefined),
  ]).finally(() => gateway.close());
  return overview ? { ...status, ...overview } : fromFiles(status);
}

async function gather(options: AddressOptions, isRunning: boolean): Promise<Report> {
  if (!isRunning) return fromFiles();
  if (options.url)
    return {
      ...(await callGateway<Status>(options, "status")),
      plugins: [],
      troubles: [],
      revoked: [],
      reachedCaps: [],
    };
  return fromOwnGateway(options).catch(async (error) => {
    process.exitCode = 1;
    return { ...(await fromFiles()), problem: describeError(error) };
  });
}

function formatDuration(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return `${Math.floor(ms / 1000)} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export async function status(options: AddressOptions & JsonOption): Promise<void> {
  // This home's files say nothing of another gateway.
  const home = options.url ? undefined : homePaths(process.env);
  const found = home ? findRunningGateway(home) : { url: options.url, pid: undefined };
  const report = await gather(options, found !== undefined);
  const { model, modelProblem, sessions, configProblems, sandboxes, runs, uptimeMs, problem } = report;
  const { plugins, troubles, revoked, reachedCaps } = report;
  if (options.json) {
    const gateway = { running: found !== undefined, ...found, uptimeMs, problem };
    const about = { version: metadata.version, home: home?.root, gateway, model, modelProblem };
    return printJson({
      ...about,
      sessions: { count: sessions.count },
      runs,
      configProblems,
      plugins,
      sandboxes,
      troubles,
      revoked,
      reachedCaps,
    });
  }

  const state = problem ? `not answering: ${problem}` : `up ${formatDuration(uptimeMs ?? 0)}`;
  const where = `running at ${found?.url}${found?.pid ? ` (process ${found.pid})` : ""}, ${state}`;
  printTable([
    ["claw", `${metadata.version}${home ? ` in ${home.root}` : ""}`],
    [
      "Gateway",
      found ? where : "not running. Start it with `claw gateway run`, or its service with `claw gateway start`",
    ],
    ["Model", model ?? modelProblem ?? ""],
    ["Sessions", String(sessions.count)],
    ...(runs ? [["Runs", `${runs.running} running, ${runs.queued} queued, ${runs.parked} waiting for you`]] : []),
    ...reachedCaps.map((cap) => ["Spending", describeCap(cap)]),
    ["Config", configProblems.length > 0 ? "has errors, so the last good one is in use" : "valid"],
    ...configProblems.map((each) => ["", each]),
    ...troubles.map(({ message, remedy }) => ["Trouble", `${message}. ${remedy}`]),
    ...revoked.map(({ kind, id, reason }) => [
      "Revoked",
      `the ${kind} ${id} is off: ${reason}. Run \`claw ${kind}s update ${id}\``,
    ]),
    ...sandboxes
      .filter(({ crashes, state }) => crashes > 0 && (!home || state !== "quarantined"))
      .map(({ id, state, crashes, reason }) => ["Crashes", `${id} (${state}): ${crashes}, last because ${reason}`]),
  ]);
  if (plugins.length === 0) return;
  print();
  printPlugins(plugins);
}
