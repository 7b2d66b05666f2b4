// What a scrape reports, all of it read from what the gateway keeps anyway. No label names a session, sender or address.
import { statSync } from "node:fs";
import type { Services } from "../../core/gateway/services.ts";
import type { Database } from "../../core/state/database.ts";
import metadata from "../../package.json" with { type: "json" };
import { Histogram, Metric } from "./series.ts";

const DAY_MS = 86_400_000;
const RUN_SECONDS = [0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600];
const TOKEN_KINDS = ["input", "output", "cache_read", "cache_write"] as const;

const gauge = (name: string, help: string): Metric => new Metric(name, "gauge", help);
const counter = (name: string, help: string): Metric => new Metric(name, "counter", help);

/** Those that ended before the first scrape are read from the database, and later ones as they end. */
function followRuns({ db, runner }: Services, since: number): Metric[] {
  const ended = counter("claw_runs_total", "Runs that have ended.").expect("outcome", [
    "ok",
    "error",
    "aborted",
    "timeout",
  ]);
  const durations = new Histogram(
    "claw_run_duration_seconds",
    "From a message's arrival to its run's end.",
    RUN_SECONDS,
  );
  const count = (where: string, parameter: string | number): void => {
    const sql = `SELECT status, ended_at - accepted_at AS ms FROM runs WHERE merged_into IS NULL AND ${where}`;
    for (const { status, ms } of db.iterate<{ status: string; ms: number }>(sql, parameter)) {
      ended.add(1, { outcome: status });
      durations.observe(Math.max(ms, 0) / 1000);
    }
  };
  count("ended_at >= ?", since);
  runner.on("delivery", ({ runId }) => count("id = ?", runId));
  return [ended, durations];
}

/** The audit log only grows, so each scrape reads what is new. */
function followDecisions(db: Database, since: number): () => Metric {
  const decisions = counter("claw_decisions_total", "Entries of the audit log.");
  let seen = db.get<{ seq: number }>("SELECT seq FROM audit WHERE at < ? ORDER BY seq DESC LIMIT 1", since)?.seq ?? 0;
  return () => {
    const sql = "SELECT action, decision, count(*) AS n, max(seq) AS last FROM audit WHERE seq > ? GROUP BY 1, 2";
    for (const { n, last, ...labels } of db.all<{ action: string; decision: string; n: number; last: number }>(
      sql,
      seen,
    )) {
      decisions.add(n, labels);
      seen = Math.max(seen, last);
    }
    return decisions;
  };
}

type Spent = Record<(typeof TOKEN_KINDS)[number] | "calls" | "usd", number> & { model: string };

function spentOn(db: Database, side: "<" | ">=", day: string): Spent[] {
  const sums = ["calls", ...TOKEN_KINDS].map((column) => `total(${column}) AS ${column}`);
  const usd = TOKEN_KINDS.map((kind) => `${kind}_usd`).join(" + ");
  return db.all(`SELECT model, ${sums}, total(${usd}) AS usd FROM usage WHERE day ${side} ? GROUP BY model`, day);
}

/** Since the home began. The days that are over in every time zone are summed only once. */
function followSpending(db: Database): () => Metric[] {
  const openFrom = new Date(Date.now() - 2 * DAY_MS).toISOString().slice(0, 10);
  const settled = spentOn(db, "<", openFrom);
  // Each model keeps its place from scrape to scrape, so that none moves into `other`. Those in use come first.
  const order = new Set<string>();
  return () => {
    const byModel = Map.groupBy([...spentOn(db, ">=", openFrom), ...settled], ({ model }) => model);
    for (const model of byModel.keys()) order.add(model);
    const calls = counter("claw_model_calls_total", "Calls to models.");
    const tokens = counter("claw_model_tokens_total", "Tokens sent and received.");
    const cost = counter("claw_model_cost_usd_total", "Estimated cost in US dollars.");
    for (const row of [...order].flatMap((model) => byModel.get(model) ?? [])) {
      const { model } = row;
      calls.add(row.calls, { model });
      for (const kind of TOKEN_KINDS) tokens.add(row[kind], { model, kind });
      cost.add(row.usd, { model });
    }
    return [calls, tokens, cost];
  };
}

function present(services: Services): Metric[] {
  const { runner, supervisor, approvals, clients, db, home, paths } = services;
  const runs = gauge("claw_runs_unfinished", "Runs that have not ended.").expect("state", [
    "queued",
    "running",
    "parked",
  ]);
  for (const { status } of runner.unfinished()) runs.add(1, { state: status });
  const extensions = gauge("claw_extensions", "Extensions that have been started, by their state now.");
  extensions.expect("state", ["running", "idle", "restarting", "quarantined"]);
  for (const { state } of supervisor.status()) extensions.add(1, { state });
  const accounts = gauge("claw_channel_accounts", "Accounts on chat services.");
  for (const { account, state } of services.linksNow()) {
    accounts.add(+(state === "connected"), { channel: account.channel, state: "connected" });
    accounts.add(+(state !== "connected"), { channel: account.channel, state: "down" });
  }
  const outbox = gauge("claw_outbox_messages", "Messages to chats that wait, or were given up.").expect("state", [
    "waiting",
    "dead",
  ]);
  const sql = "SELECT iif(dead_at IS NULL, 'waiting', 'dead') AS state, count(*) AS n FROM outbox GROUP BY 1";
  for (const { state, n } of db.all<{ state: string; n: number }>(sql)) outbox.add(n, { state });
  const admitted = [...clients].filter(({ admission }) => admission).length;
  const bytes = ["", "-wal"].map((end) => statSync(paths.database + end, { throwIfNoEntry: false })?.size ?? 0);
  return [
    ...[runs, extensions, accounts, outbox],
    gauge("claw_approvals_pending", "Questions that wait for the owner.").add(approvals.pending().length),
    gauge("claw_clients", "Clients and nodes that are connected.").add(admitted),
    gauge("claw_config_valid", "0 while the last good config is used in place of the file.").add(
      +!home.config.problems.length,
    ),
    gauge("claw_database_bytes", "The size of the database, with its journal.").add(bytes.reduce((a, b) => a + b)),
  ];
}

function ofProcess(): Metric[] {
  const { user, system } = process.cpuUsage();
  return [
    gauge("claw_build_info", "The version of claw.").add(1, { version: metadata.version }),
    gauge("process_start_time_seconds", "When the gateway started.").add(performance.timeOrigin / 1000),
    gauge("process_resident_memory_bytes", "The gateway's memory, without its sandboxes.").add(
      process.memoryUsage.rss(),
    ),
    counter("process_cpu_seconds_total", "The gateway's CPU time, without its sandboxes.").add((user + system) / 1e6),
  ];
}

/** Gives the function that writes each scrape's text. */
export function startScraping(services: Services): () => string {
  const since = Math.floor(performance.timeOrigin);
  const runs = followRuns(services, since);
  const decisions = followDecisions(services.db, since);
  const spending = followSpending(services.db);
  return () => [...ofProcess(), ...runs, ...present(services), decisions(), ...spending()].join("");
}
