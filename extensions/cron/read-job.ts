// Turns what a client or a model wrote into a job, or says what is wrong with it.

import { parseDuration, THINKING_LEVELS } from "claw/sdk";
import { field, flag, isRecord, MAX_MS, needed, oneOf, record, text, texts, type Written, whole } from "./fields.ts";
import type { Delivery, FailureAlert, JobSpec, Payload } from "./job.ts";
import { checkedZone, invalid, nextTime, parseMoment, type Schedule } from "./schedule.ts";

export interface Circumstances {
  now: number;
  zone: string;
}

const MIN_EVERY_MS = 1000;
const MAX_TEXT_CHARS = 100_000;
/** That of a system event. */
const MAX_EVENT_CHARS = 4000;
/** A time this recent is taken for "now", as the model or the network may have been slow. */
const LATE_MS = 60_000;

function scheduleKindOf(from: Written): Schedule["kind"] | undefined {
  const named = oneOf(from, "kind", ["at", "every", "cron"]);
  if (named) return named;
  if (from.at ?? from.atMs) return "at";
  if (from.everyMs ?? from.every) return "every";
  return (from.expr ?? from.cron) ? "cron" : undefined;
}

export function readSchedule(from: Written, { now, zone }: Circumstances): Schedule {
  const kind = needed(
    scheduleKindOf(from),
    'a schedule: {"kind": "at", "at"}, {"kind": "every", "everyMs"} or {"kind": "cron", "expr"}',
  );
  const named = text(from, "tz");
  const tz = named && checkedZone(named);
  if (kind === "at") {
    const at = parseMoment(needed(text(from, "at") ?? text(from, "atMs"), 'a time in "at"'), tz ?? zone, now);
    return { kind, at: new Date(at).toISOString() };
  }
  if (kind === "every") {
    const every = text(from, "every");
    const span = every ? { everyMs: needed(parseDuration(every), "an interval such as 10m, 1h30m or 1d") } : from;
    const everyMs = needed(whole(span, "everyMs", MIN_EVERY_MS), 'an interval in "everyMs"');
    return { kind, everyMs, anchorMs: whole(from, "anchorMs", 0, now + MAX_MS) ?? now };
  }
  const expr = needed(text(from, "expr") ?? text(from, "cron"), 'a cron expression in "expr"');
  return { kind, expr, tz, staggerMs: whole(from, "staggerMs", 0, 86_400_000) };
}

/** For a schedule that is new, so that a job which would never run is refused. */
export function checkFuture(schedule: Schedule, { now, zone }: Circumstances): void {
  if (nextTime(schedule, now - LATE_MS, zone) !== undefined) return;
  if (schedule.kind !== "at") throw invalid("That schedule never comes", "Check its day and month");
  throw invalid(
    `${schedule.at} is in the past`,
    `It is now ${new Date(now).toISOString()}, and a time with no offset is in ${zone}`,
  );
}

const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

function payloadKindOf(from: Written): Payload["kind"] | undefined {
  const named = oneOf(from, "kind", ["systemEvent", "agentTurn", "command"]);
  if (named) return named;
  if (from.message) return "agentTurn";
  if (from.text) return "systemEvent";
  return (from.command ?? from.argv) ? "command" : undefined;
}

/** These narrow a job, so one that went on without them would do more than it was meant to. */
function refuseLimits(job: Written, payload: Written): void {
  const tools = texts(payload, "toolsAllow");
  if (tools && !tools.includes("*"))
    throw invalid('A job cannot have its own "toolsAllow"', "Give it to an agent that has only those tools");
  if (job.trigger) throw invalid('A job cannot have a "trigger"', "Put the condition in its message or command");
}

function readPayload(from: Written): Payload {
  const kind = needed(
    payloadKindOf(from),
    'a payload: {"kind": "agentTurn", "message"} or {"kind": "systemEvent", "text"}',
  );
  const words = (max: number, ...keys: string[]): string | undefined =>
    keys.map((key) => text(from, key, max)).find(Boolean);
  if (kind === "systemEvent") return { kind, text: needed(words(MAX_EVENT_CHARS, "text", "message"), 'a "text"') };
  const timeoutSeconds = whole(from, "timeoutSeconds", 0, 2_000_000) || undefined;
  if (kind === "command") {
    const command = needed(
      texts(from, "argv")?.map(quoted).join(" ") || words(MAX_TEXT_CHARS, "command"),
      'a "command"',
    );
    const isVariable = ([name, value]: [string, unknown]): boolean =>
      /^[A-Z_]\w*$/i.test(name) && typeof value === "string";
    const env = field<Record<string, string>>(
      from,
      "env",
      "variables with text",
      (value) => isRecord(value) && Object.entries(value).every(isVariable),
    );
    const input = field<string>(
      from,
      "input",
      "text",
      (value) => typeof value === "string" && value.length <= MAX_TEXT_CHARS,
    );
    return { kind, command, cwd: text(from, "cwd", 4096), env, input, timeoutSeconds };
  }
  return {
    kind,
    message: needed(words(MAX_TEXT_CHARS, "message", "text"), 'a "message"'),
    model: text(from, "model"),
    fallbacks: texts(from, "fallbacks"),
    thinking: oneOf(from, "thinking", THINKING_LEVELS),
    lightContext: flag(from, "lightContext"),
    timeoutSeconds,
  };
}

const readChat = (from: Written): Omit<Delivery, "mode"> => ({
  channel: text(from, "channel"),
  to: text(from, "to", 2000),
  accountId: text(from, "accountId"),
  threadId: text(from, "threadId"),
});

function readDelivery(job: Written, written: Written, { kind }: Payload): Delivery | undefined {
  // Older clients put it in the payload.
  const { deliver, channel, to } = written;
  const from = record(job, "delivery") ?? { mode: deliver === false ? "none" : undefined, channel, to };
  const mode = oneOf(from, "mode", ["none", "announce", "webhook"]) ?? "announce";
  const delivery = { mode, ...readChat(from), bestEffort: flag(from, "bestEffort") };
  if (mode === "webhook" && !/^https?:$/.test(URL.parse(delivery.to ?? "")?.protocol ?? ""))
    throw invalid('A delivery by webhook needs an http or https address in "to"');
  // What the main session says is private, so it goes to the owner or nowhere.
  if (kind === "systemEvent" && mode === "announce") {
    if (delivery.to)
      throw invalid(
        "A job in the main session answers only the owner",
        'To deliver elsewhere, use a payload of the kind "agentTurn"',
      );
    if (!delivery.channel) return undefined;
  }
  return delivery;
}

function readFailureAlert(job: Written): FailureAlert | false | undefined {
  const from = job.failureAlert !== false && record(job, "failureAlert");
  return from && { ...readChat(from), after: whole(from, "after", 1), cooldownMs: whole(from, "cooldownMs", 0) };
}

function readTarget(job: Written, { kind }: Payload): string {
  const given = text(job, "sessionTarget", 520) ?? (kind === "systemEvent" ? "main" : "isolated");
  const target = given.toLowerCase().replace(/^current$/, "isolated");
  if (!/^(main|isolated|session:\P{Cc}+)$/u.test(target))
    throw invalid(`The job's "sessionTarget" cannot be "${given}"`, "Choose main, isolated, current or session:<name>");
  if ((target === "main") !== (kind === "systemEvent"))
    throw invalid(
      'A "systemEvent" goes to the session "main", and nothing else does',
      "Leave the session out, or change the payload",
    );
  return target;
}

function gistOf(payload: Payload): string {
  if (payload.kind === "command") return payload.command;
  return payload.kind === "agentTurn" ? payload.message : payload.text;
}

export function readJob(job: Written, circumstances: Circumstances): JobSpec {
  const written = record(job, "payload") ?? { ...job, kind: undefined };
  refuseLimits(job, written);
  const payload = readPayload(written);
  const schedule = readSchedule(record(job, "schedule") ?? {}, circumstances);
  return {
    name: text(job, "name") ?? gistOf(payload).replace(/\s+/g, " ").slice(0, 40).toWellFormed(),
    description: text(job, "description", 2000),
    agentId: text(job, "agentId")?.toLowerCase(),
    enabled: flag(job, "enabled") ?? true,
    deleteAfterRun: schedule.kind === "at" ? (flag(job, "deleteAfterRun") ?? true) : undefined,
    schedule,
    sessionTarget: readTarget(job, payload),
    wakeMode: oneOf(job, "wakeMode", ["now", "next-heartbeat"]) ?? "now",
    payload,
    delivery: readDelivery(job, written, payload),
    failureAlert: readFailureAlert(job),
  };
}

/** A job with a patch laid over it, for `readJob`. A part of another kind replaces the old one whole. */
export function patched(job: JobSpec, patch: Written): Written {
  const [schedule = {}, payload = {}, delivery] = ["schedule", "payload", "delivery"].map((key) => record(patch, key));
  const isSameSchedule = (scheduleKindOf(schedule) ?? job.schedule.kind) === job.schedule.kind;
  const isSamePayload = (payloadKindOf(payload) ?? job.payload.kind) === job.payload.kind;
  const isNewTime = ["at", "atMs", "everyMs", "every"].some((key) => schedule[key] !== undefined);
  const isSameMode = (delivery?.mode === "webhook") === (job.delivery?.mode === "webhook") || !delivery?.mode;
  return {
    ...job,
    ...(!isSamePayload && { sessionTarget: undefined }),
    ...patch,
    schedule:
      isSameSchedule && !isNewTime
        ? { ...job.schedule, ...(schedule.cron ? { expr: null } : {}), ...schedule }
        : schedule,
    payload: isSamePayload ? { ...job.payload, ...payload } : payload,
    delivery: isSameMode ? { ...job.delivery, ...delivery } : delivery,
    ...(isRecord(patch.failureAlert) && { failureAlert: { ...(job.failureAlert || {}), ...patch.failureAlert } }),
  };
}
