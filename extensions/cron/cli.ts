// `claw cron …`
import { type CliInput, type CliOutput, type Extension, parseDuration, pause } from "claw/sdk";
import type { Job } from "./job.ts";
import type { Jobs } from "./jobs.ts";
import { readSchedule, type Written } from "./read-job.ts";
import { checkedZone, invalid, nextTime, parseMoment } from "./schedule.ts";
import type { Scheduler } from "./scheduler.ts";
import { jobTable, localTime, runTable } from "./words.ts";

type Options = CliInput["options"];

const MAX_COUNT = 1000;
const WAIT_STEP_MS = 250;

const word = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
const number = (value: unknown): number | undefined => (value === undefined ? undefined : Number(value));

/** Leaves out what was not given, and is itself left out if that is all of it. */
function given(fields: Written): Written | undefined {
  const entries = Object.entries(fields).filter(([, value]) => value !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function atMostOne(options: Options, ...names: string[]): void {
  const flags = names
    .filter((name) => options[name] !== undefined)
    .map((name) => `--${name.replace(/[A-Z]/g, "-$&").toLowerCase()}`);
  if (flags.length > 1) throw invalid(`${flags.join(" and ")} do not go together`, "Choose one");
}

function duration(value: unknown, flag: string): number | undefined {
  const ms = value === undefined ? undefined : parseDuration(String(value), value === "0" ? "s" : undefined);
  if (value !== undefined && ms === undefined)
    throw invalid(`Cannot read ${flag} "${value}"`, "Write it like 30s, 10m or 1h30m");
  return ms;
}

function count(value: unknown, flag: string): number | undefined {
  if (value === undefined || (/^[1-9]\d*$/.test(String(value)) && Number(value) <= MAX_COUNT)) return number(value);
  throw invalid(`${flag} takes a whole number from 1 to ${MAX_COUNT}`);
}

function scheduleFrom(options: Options): Written | undefined {
  atMostOne(options, "at", "every", "cron");
  const { at, every, cron: expr, tz, exact, stagger } = options;
  return given({
    at,
    everyMs: duration(every, "--every"),
    expr,
    tz,
    staggerMs: exact ? 0 : duration(stagger, "--stagger"),
  });
}

function payloadFrom(options: Options): Written | undefined {
  atMostOne(options, "message", "systemEvent", "command");
  const {
    message,
    systemEvent: text,
    command,
    commandCwd: cwd,
    commandInput: input,
    model,
    thinking,
    lightContext,
  } = options;
  const variables = [options.commandEnv ?? []]
    .flat()
    .map((pair) => /^([^=]*)(?:=(.*))?$/s.exec(String(pair))?.slice(1) ?? []);
  const env = variables.length > 0 ? Object.fromEntries(variables) : undefined;
  const fallbacks = word(options.fallbacks)
    ?.split(/[,\s]+/)
    .filter(Boolean);
  return given({
    message,
    text,
    command,
    cwd,
    env,
    input,
    model,
    fallbacks,
    thinking,
    lightContext,
    timeoutSeconds: number(options.timeoutSeconds),
  });
}

function jobFrom(options: Options): Written {
  atMostOne(options, "announce", "webhook");
  atMostOne(options, "deleteAfterRun", "keepAfterRun");
  atMostOne(options, "enable", "disable");
  const {
    name,
    description,
    agent: agentId,
    session: sessionTarget,
    wake: wakeMode,
    webhook,
    channel,
    threadId,
  } = options;
  const mode = webhook ? "webhook" : options.deliver === false ? "none" : options.announce ? "announce" : undefined;
  const alertAfter = count(options.failureAlertAfter, "--failure-alert-after");
  const job = given({
    ...{
      name,
      description,
      agentId,
      sessionTarget,
      wakeMode,
      schedule: scheduleFrom(options),
      payload: payloadFrom(options),
    },
    enabled: options.disabled || options.disable ? false : options.enable,
    deleteAfterRun: options.keepAfterRun ? false : options.deleteAfterRun,
    delivery: given({
      mode,
      channel,
      to: webhook ?? options.to,
      accountId: options.account,
      threadId,
      bestEffort: options.bestEffortDeliver,
    }),
    failureAlert: options.failureAlert === false ? false : given({ after: alertAfter }),
  });
  return job ?? {};
}

export function cronVerbs(jobs: Jobs, { zone, settings }: Scheduler): Extension["cli"] {
  const idOf = ({ args, options }: CliInput): string | undefined => word(args[0]) ?? word(options.id);
  const warnings = settings.cron.enabled === false ? ["cron.enabled is false, so no job runs on its schedule"] : [];
  const shown = (job: Job): CliOutput => ({ json: job, text: jobTable([job], zone), warnings });

  return {
    async "cron add"({ args: [name], options }) {
      const job = jobFrom(options);
      if (!job.schedule) throw invalid("The job has no schedule", "Give --at, --every or --cron");
      if (!(options.message || options.systemEvent || options.command))
        throw invalid("The job has nothing to do", "Give --message, --system-event or --command");
      return shown(await jobs.add({ name, ...job }));
    },
    async "cron edit"(input) {
      const patch = jobFrom(input.options);
      if (Object.keys(patch).length === 0) throw invalid("Nothing to change was given", "See `claw cron edit --help`");
      return shown(await jobs.update(idOf(input), patch));
    },
    "cron enable": async (input) => shown(await jobs.update(idOf(input), { enabled: true })),
    "cron disable": async (input) => shown(await jobs.update(idOf(input), { enabled: false })),
    "cron rm": async (input) => ({ json: await jobs.remove(idOf(input)), text: "Removed." }),
    async "cron list"({ options }) {
      const page = await jobs.list({ includeDisabled: options.all === true });
      const none = options.all
        ? "There are no jobs. See `claw cron add --help`."
        : "No job is on. --all also lists those that are off.";
      return { json: page, text: page.total > 0 ? jobTable(page.jobs, zone) : none, warnings };
    },
    async "cron status"() {
      const status = await jobs.status();
      return {
        json: status,
        text: `Jobs: ${status.jobs}\nNext: ${localTime(status.nextWakeAtMs ?? undefined, zone)}`,
        warnings,
      };
    },
    async "cron run"(input, { signal }) {
      const { id } = await jobs.find(idOf(input));
      const started = await jobs.run(id, input.options.due ? "due" : "force");
      if (!started.runId) return { json: started, text: `It was not started: ${started.reason}.`, exitCode: 1 };
      if (!input.options.wait) return { json: started, text: `Started. \`claw cron runs ${id}\` shows how it went.` };
      for (;;) {
        const entry = (await jobs.runs({ id })).entries.find(({ runId }) => runId === started.runId);
        if (entry)
          return {
            json: { ...started, run: entry },
            text: entry.error ?? entry.summary,
            exitCode: entry.status === "ok" ? 0 : 1,
          };
        signal.throwIfAborted();
        await pause(WAIT_STEP_MS, signal);
      }
    },
    async "cron runs"(input) {
      const page = await jobs.runs({ id: idOf(input), limit: count(input.options.limit, "--limit") });
      return { json: page, text: page.total > 0 ? runTable(page.entries, zone) : "No runs yet." };
    },
    async "cron next"({ options }) {
      const written = scheduleFrom(options);
      if (!(options.cron || options.at || options.every) || !written)
        throw invalid("There is no schedule", "Give --cron, --at or --every");
      const jobZone = checkedZone(word(options.tz) ?? zone);
      const { now } = await jobs.circumstances();
      const from = options.from ? parseMoment(String(options.from), jobZone, now) : now;
      const schedule = readSchedule(written, { now: from, zone });
      const wanted = count(options.count, "--count") ?? 1;
      const times: number[] = [];
      for (let time = nextTime(schedule, from, zone); time !== undefined; time = nextTime(schedule, time, zone)) {
        if (times.push(time) >= wanted) break;
      }
      const text = times.map((time) => localTime(time, jobZone)).join("\n") || "Never.";
      return { json: { times: times.map((time) => new Date(time).toISOString()) }, text };
    },
  };
}
