// What an attempt's end means for its job. Nothing here does I/O.
import type { Label, RunState } from "claw/sdk";
import type { CronSettings, Job, JobState, RunEntry, RunStatus } from "./job.ts";
import { nextTime } from "./schedule.ts";

export interface Outcome {
  status: RunStatus;
  /** The reply or the output, or else what went wrong. */
  text: string;
  /** Another try may well succeed. */
  mayPass?: boolean;
  isInterrupted?: boolean;
  run?: RunState;
  /** Those of a command's output. */
  labels?: Label[] | undefined;
}

const BACKOFF_MS = [30_000, 60_000, 300_000, 900_000, 3_600_000];
const MAX_RETRIES = 3;
const PUT_OFF_MS = 5000;
const MAX_SUMMARY_CHARS = 1000;
const HOUR_MS = 3_600_000;
const PASSING = ["rateLimit", "unavailable", "network", "RUN_TIMEOUT", "EXTENSION_INTERRUPTED"];

export function outcomeOf(run: RunState): Outcome {
  // The owner has been told of a cap already, and a stop was theirs.
  const isSkipped = run.status === "aborted" || run.failure === "SPEND_CAP";
  const status = run.ok ? "ok" : isSkipped ? "skipped" : "error";
  return { status, text: run.text, mayPass: PASSING.includes(run.failure ?? ""), isInterrupted: run.starts > 1, run };
}

export const brief = (text: string): string | undefined => text.slice(0, MAX_SUMMARY_CHARS).toWellFormed() || undefined;

/** Its history's entry, before the delivery. */
export function entryFor({ id, name, state }: Job, key: string, outcome: Outcome, now: number): RunEntry {
  const { status, text, run, isInterrupted } = outcome;
  const runAtMs = state.runningAtMs ?? now;
  return {
    ts: now,
    jobId: id,
    jobName: name,
    action: "finished",
    runId: key,
    status,
    summary: status === "ok" ? brief(text) : undefined,
    interrupted: isInterrupted || undefined,
    deliveryStatus: "unknown",
    delivered: false,
    runAtMs,
    durationMs: now - runAtMs,
    sessionKey: run?.sessionKey,
    model: run?.model,
    usage: run?.usage,
  };
}

/** What changes once an attempt is over. */
export function stateAfter({ consecutiveErrors = 0 }: JobState, entry: RunEntry): JobState {
  const { status } = entry;
  return {
    runningAtMs: undefined,
    runningKey: undefined,
    postedKey: undefined,
    lastRunAtMs: entry.runAtMs,
    lastRunStatus: status,
    lastStatus: status,
    lastError: entry.error,
    lastDurationMs: entry.durationMs,
    lastDeliveryStatus: entry.deliveryStatus,
    ...(status === "ok" && { consecutiveErrors: 0, isAlerted: false }),
    ...(status === "error" && { consecutiveErrors: consecutiveErrors + 1 }),
  };
}

/** When the job runs next, given that its state already counts this outcome. */
export function nextAfter(
  job: Job,
  { status, mayPass, run }: Outcome,
  now: number,
  settings: CronSettings,
): number | undefined {
  const { nextRunAtMs, consecutiveErrors = 0 } = job.state;
  // /stop and /new clear a whole session, with a reminder that was still waiting its turn there.
  const isSweptAway = run?.status === "aborted" && run.startedAt === null;
  if (isSweptAway && job.enabled && job.schedule.kind === "at") return nextRunAtMs ?? now + PUT_OFF_MS;
  if (status !== "error" || !job.enabled) return nextRunAtMs;
  const { backoffMs, maxAttempts = MAX_RETRIES } = settings.cron.retry ?? {};
  const waits = backoffMs?.length ? backoffMs : BACKOFF_MS;
  const notBefore = now + (waits[Math.min(consecutiveErrors, waits.length) - 1] ?? 0);
  if (job.schedule.kind === "at")
    return nextRunAtMs ?? (mayPass && consecutiveErrors <= maxAttempts ? notBefore : undefined);
  return nextTime(job.schedule, notBefore - 1, settings.agents.defaults.userTimezone, job.id);
}

/** Once for failures in a row: at the first if no other try comes soon, and otherwise at the second. */
export function needsAlert(job: Job, { status, run }: Outcome, now: number, { cron }: CronSettings): boolean {
  const { failureAlert: own, state, schedule } = job;
  if (own === false || (!own && cron.failureAlert?.enabled === false)) return false;
  const { consecutiveErrors = 0, nextRunAtMs, isAlerted, lastFailureAlertAtMs } = state;
  // A cap leaves out one slot of a repeating job, but all of any other.
  if (status !== "error") return run?.failure === "SPEND_CAP" && nextRunAtMs === undefined;
  const cooldownMs = own?.cooldownMs ?? cron.failureAlert?.cooldownMs ?? HOUR_MS;
  if (isAlerted || now < (lastFailureAlertAtMs ?? 0) + cooldownMs) return false;
  if (nextRunAtMs === undefined) return true;
  const after = own?.after ?? cron.failureAlert?.after;
  if (after !== undefined) return consecutiveErrors >= after;
  return schedule.kind !== "at" && (consecutiveErrors >= 2 || nextRunAtMs - now > HOUR_MS);
}
