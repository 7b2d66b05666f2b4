// What an attempt's end means for its job. Nothing here does I/O.
import type { RunState } from "claw/sdk";
import type { CronSettings, Job, RunStatus } from "./job.ts";
import { nextTime } from "./schedule.ts";

export interface Outcome {
  status: RunStatus;
  /** The reply or the output, or else what went wrong. */
  text: string;
  /** Another try may well succeed. */
  mayPass?: boolean;
  isInterrupted?: boolean;
  run?: RunState;
}

const BACKOFF_MS = [30_000, 60_000, 300_000, 900_000, 3_600_000];
const MAX_RETRIES = 3;
const HOUR_MS = 3_600_000;
const PASSING = ["rateLimit", "unavailable", "network", "RUN_TIMEOUT", "EXTENSION_INTERRUPTED"];

export function outcomeOf(run: RunState): Outcome {
  // The owner has been told of a cap already, and a stop was theirs.
  const isSkipped = run.status === "aborted" || run.failure === "SPEND_CAP";
  const status = run.ok ? "ok" : isSkipped ? "skipped" : "error";
  return { status, text: run.text, mayPass: PASSING.includes(run.failure ?? ""), isInterrupted: run.starts > 1, run };
}

/** When the job runs next, given that its state already counts this outcome. */
export function nextAfter(
  job: Job,
  { status, mayPass }: Outcome,
  now: number,
  settings: CronSettings,
): number | undefined {
  const { nextRunAtMs, consecutiveErrors = 0 } = job.state;
  if (status !== "error" || !job.enabled) return nextRunAtMs;
  const { backoffMs, maxAttempts = MAX_RETRIES } = settings.cron.retry ?? {};
  const waits = backoffMs?.length ? backoffMs : BACKOFF_MS;
  const notBefore = now + (waits[Math.min(consecutiveErrors, waits.length) - 1] ?? 0);
  if (job.schedule.kind === "at")
    return nextRunAtMs ?? (mayPass && consecutiveErrors <= maxAttempts ? notBefore : undefined);
  return nextTime(job.schedule, notBefore - 1, settings.agents.defaults.userTimezone, job.id);
}

/** Once for failures in a row: at the first if no other try comes soon, and otherwise at the second. */
export function needsAlert({ failureAlert: own, state, schedule }: Job, now: number, { cron }: CronSettings): boolean {
  if (own === false || (!own && cron.failureAlert?.enabled === false)) return false;
  const { consecutiveErrors = 0, nextRunAtMs, isAlerted, lastFailureAlertAtMs } = state;
  const cooldownMs = own?.cooldownMs ?? cron.failureAlert?.cooldownMs ?? HOUR_MS;
  if (consecutiveErrors === 0 || isAlerted || now < (lastFailureAlertAtMs ?? 0) + cooldownMs) return false;
  if (nextRunAtMs === undefined) return true;
  const usual = schedule.kind === "at" ? Number.POSITIVE_INFINITY : nextRunAtMs - now > HOUR_MS ? 1 : 2;
  return consecutiveErrors >= (own?.after ?? cron.failureAlert?.after ?? usual);
}
