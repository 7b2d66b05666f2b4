// `claw cron …`
import { type CliInput, type CliOutput, type Extension, parseDuration, pause } from "claw/sdk";
import type { Written } from "./fields.ts";
import type { Job } from "./job.ts";
import type { Jobs } from "./jobs.ts";
import { readSchedule } from "./read-job.ts";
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

function argvFrom(written: unknown): unknown {
  try {
    return written && JSON.parse(String(written));
  } catch {
    throw invalid("--command-argv is not JSON", `Write it like '["df", "-h"]'`);
  }
}

/** Null clears a field. */
const orCleared = (value: unknown, isCleared: unknown): unknown => (isCleared ? null : value);

function payloadFrom(options: Options): Written | undefined {
  atMostOne(options, "message", "systemEvent", "command", "commandArgv");
  const variables = [options.commandEnv ?? []]
    .flat()
    .map((pair) => /^([^=]*)(?:=(.*))?$/s.exec(String(pair))?.slice(1) ?? []);
  return given({
    message: options.message,
    text: options.systemEvent,
    command: options.command,
    argv: argvFrom(options.commandArgv),
    cwd: options.commandCwd,
    env: variables.length > 0 ? Object.fromEntries(variables) : undefined,
    input: options.commandInput,
    model: orCleared(options.model, options.clearModel),
    fallbacks: orCleared(word(options.fallbacks)?.match(/[^,\s]+/g), options.clearFallbacks),
    thinking: orCleared(options.thinking, options.clearThinking),
    lightContext: options.lightContext,
    timeoutSeconds: number(options.timeoutSeconds),
  });
}

function deliveryModeFrom({ webhook, deliver, announce }: Options): string | undefined {
  if (deliver === false && (announce || webhook))
    throw invalid("--no-deliver does not go with a delivery", "Choose one");
  if (webhook) return "webhook";
  if (deliver === false) return "none";
  return announce || deliver ? "announce" : undefined;
}

function deliveryFrom(options: Options): Written | undefined {
  atMostOne(options, "announce", "webhook");
  return given({
    mode: deliveryModeFrom(options),
    channel: orCleared(options.channel, options.clearChannel),
    to: orCleared(options.webhook ?? options.to, options.clearTo),
    accountId: orCleared(options.account, options.clearAccount),
    threadId: orCleared(options.threadId, options.clearThreadId),
    bestEffort: options.bestEffortDeliver,
  });
}

function alertFrom(options: Options): Written | false | undefined {
  if (options.failureAlert === false) return false;
  const alert = given({
    after: count(options.failureAlertAfter, "--failure-alert-after"),
    cooldownMs: duration(options.failureAlertCooldown, "--failure-alert-cooldown"),
    channel: options.failureAlertChannel,
    to: options.failureAlertTo,
    accountId: options.failureAlertAccountId,
  });
  return options.failureAlert ? { ...alert } : alert;
}

function jobFrom(options: Options): Written {
  atMostOne(options, "deleteAfterRun", "keepAfterRun");
  atMostOne(options, "enable", "disable");
  const { session, sessionKey } = options;
  const job = given({
    name: options.name,
    description: options.description,
    agentId: orCleared(options.agent, options.clearAgent),
    sessionTarget: session === "current" && sessionKey ? `session:${sessionKey}` : session,
    wakeMode: options.wake,
    schedule: scheduleFrom(options),
    payload: payloadFrom(options),
    enabled: options.disabled || options.disable ? false : options.enable,
    deleteAfterRun: options.keepAfterRun ? false : options.deleteAfterRun,
    delivery: deliveryFrom(options),
    failureAlert: alertFrom(options),
  });
  return job ?? {};
}

/** The first word of `cron add` is the job's name, or its schedule if no option gives that. */
function withWords({ args: [first, message], options }: CliInput): Options {
  const words = word(first)?.trim() ?? "";
  const rest = { ...options, message: options.message ?? word(message) };
  if (options.at || options.every || options.cron || !words) return { name: words, ...rest };
  if (/^every /i.test(words)) return { ...rest, every: words.slice("every ".length) };
  return /^@|^(\S+\s+){4}/.test(words) ? { ...rest, cron: words } : { ...rest, at: words };
}

export function cronVerbs(jobs: Jobs, { zone, settings }: Scheduler): Extension["cli"] {
  const idOf = ({ args, options }: CliInput): string | undefined => word(args[0]) ?? word(options.id);
  const warnings = settings.cron.enabled === false ? ["cron.enabled is false, so no job runs on its schedule"] : [];
  function shown(job: Job, { sessionKey, session }: Options = {}): CliOutput {
    const unused = sessionKey && session !== "current" ? ["--session-key counts only with --session current"] : [];
    return { json: job, text: jobTable([job], zone), warnings: [...warnings, ...unused] };
  }

  return {
    async "cron add"(input) {
      const options = withWords(input);
      const job = jobFrom(options);
      if (!job.schedule) throw invalid("The job has no schedule", "Give --at, --every or --cron");
      if (!(options.message || options.systemEvent || options.command || options.commandArgv))
        throw invalid("The job has nothing to do", "Give --message, --system-event or --command");
      return shown(await jobs.add(job), options);
    },
    async "cron edit"(input) {
      const patch = jobFrom(input.options);
      if (Object.keys(patch).length === 0) throw invalid("Nothing to change was given", "See `claw cron edit --help`");
      return shown(await jobs.update(idOf(input), patch), input.options);
    },
    async "cron show"(input) {
      const job = await jobs.find(idOf(input));
      return { json: job, text: `${jobTable([job], zone)}\n\n${JSON.stringify(job, null, 2)}`, warnings };
    },
    "cron enable": async (input) => shown(await jobs.update(idOf(input), { enabled: true })),
    "cron disable": async (input) => shown(await jobs.update(idOf(input), { enabled: false })),
    "cron rm": async (input) => ({ json: await jobs.remove(idOf(input)), text: "Removed." }),
    async "cron list"({ options }) {
      const page = await jobs.list({ includeDisabled: options.all === true, agentId: word(options.agent) });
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
