// Each job has one alarm, so nothing here runs between them. Alarms and ends come at least once, and every step bears
// repeating: an attempt's key, `<job>:<slot>`, names its run and its delivery.
import { type Claw, describeError, errorCode, type RunState } from "claw/sdk";
import { alert, announce, postToWebhook } from "./delivery.ts";
import type { CronSettings, DeliveryStatus, Job, RunEntry } from "./job.ts";
import { needsAlert, nextAfter, type Outcome, outcomeOf } from "./outcome.ts";
import { runCommand, startEvent, startTurn } from "./perform.ts";
import { nextTime } from "./schedule.ts";
import { JobStore } from "./store.ts";

/** A command is no run, so an alarm of this name looks in on it, and finds one that a restart has ended. */
const WATCH = "watch:";
const WATCH_MS = 5000;
const LATER_MS = 60_000;
const KEPT_RUNS = 200;
const MAX_SUMMARY_CHARS = 1000;

const brief = (text: string): string | undefined => text.slice(0, MAX_SUMMARY_CHARS).toWellFormed() || undefined;

export class Scheduler {
  readonly store: JobStore;
  readonly settings: CronSettings;
  readonly #claw: Claw;
  readonly #busy = new Map<string, Promise<unknown>>();
  readonly #commands = new Set<string>();

  constructor(claw: Claw) {
    this.#claw = claw;
    this.store = new JobStore(claw.storage);
    this.settings = claw.settings as unknown as CronSettings;
  }

  get zone(): string {
    return this.settings.agents.defaults.userTimezone;
  }

  /** One piece of work on a job at a time. */
  withJob<T>(id: string, work: (job: Job | undefined, now: number) => Promise<T>): Promise<T> {
    const start = async (): Promise<T> => work(await this.store.find(id), await this.#claw.alarms.now());
    const done = (this.#busy.get(id) ?? Promise.resolve()).then(start);
    const settled: Promise<unknown> = done
      .catch(() => {})
      .then(() => this.#busy.get(id) === settled && this.#busy.delete(id));
    this.#busy.set(id, settled);
    return done;
  }

  /** Saves a job whose schedule is new or newly on. The alarm goes first, as one without its job does no harm. */
  async plan(job: Job, now: number): Promise<void> {
    const { schedule, enabled, id } = job;
    const next = schedule.kind === "at" ? Date.parse(schedule.at) : nextTime(schedule, now, this.zone, id);
    job.state.nextRunAtMs = enabled ? next : undefined;
    await this.#arm(job);
    await this.store.save(job);
  }

  async remove({ id, state }: Job): Promise<void> {
    await this.store.remove(id);
    await this.#claw.alarms.cancel(id);
    if (state.runningKey) await this.#claw.runs.stop(this.#runIdOf(state.runningKey)).catch(() => {});
  }

  /** Moves the jobs that go by the owner's zone, if that has changed. */
  async followZone(): Promise<void> {
    if ((await this.#claw.storage.get("zone")) === this.zone) return;
    for (const { id, schedule } of await this.store.all()) {
      if (schedule.kind !== "cron" || schedule.tz) continue;
      await this.withJob(id, async (job, now) => job && (job.state.nextRunAtMs ?? 0) > now && this.plan(job, now));
    }
    await this.#claw.storage.set("zone", this.zone);
  }

  ring(name: string): Promise<void> {
    const id = name.replace(WATCH, "");
    return this.withJob(id, async (job, now) => {
      if (!job) return;
      if (name !== id) return this.#lookIn(job, now);
      const slot = job.state.nextRunAtMs;
      if (slot === undefined || slot > now) return this.#arm(job);
      if (this.settings.cron.enabled === false) return this.#claw.alarms.set(id, now + LATER_MS);
      // From now and not from the slot, which makes many missed slots one run.
      job.state.nextRunAtMs = nextTime(job.schedule, now, this.zone, id);
      const isMissed = this.settings.cron.skipMissedJobs && job.schedule.kind !== "at" && now - slot > 2 * LATER_MS;
      if (job.state.runningKey && job.schedule.kind === "at") return this.#claw.alarms.set(id, now + WATCH_MS);
      if (job.state.runningKey || isMissed) await this.store.save(job);
      else if (!(await this.begin(job, `${id}:${slot}`, now))) return this.#claw.alarms.set(id, now + WATCH_MS);
      await this.#arm(job);
    });
  }

  /** Starts an attempt and saves the job. False if too many runs wait already, and then nothing has changed. */
  async begin(job: Job, key: string, now: number): Promise<boolean> {
    const { payload, id } = job;
    Object.assign(job.state, { runningAtMs: now, runningKey: key });
    if (payload.kind === "command") {
      await this.#claw.alarms.set(WATCH + id, now + WATCH_MS);
      await this.store.save(job);
      this.#commands.add(key);
      void runCommand(this.#claw, job, payload)
        .then((outcome) => this.#ended(key, outcome))
        .finally(() => this.#commands.delete(key));
      return true;
    }
    let runId: string | undefined;
    try {
      const starting =
        payload.kind === "agentTurn"
          ? startTurn(this.#claw, job, payload, key)
          : startEvent(this.#claw, job, payload.text, key);
      runId = await starting;
    } catch (error) {
      if (errorCode(error) === "GATEWAY_NOT_RUNNING") throw error;
      if (errorCode(error) === "QUEUE_FULL") return false;
      await this.#finish(job, key, { status: "error", text: describeError(error) }, now);
      return true;
    }
    const run = runId && (await this.#claw.runs.find(runId));
    // After a crash, its end may have been told before the job knew of its start.
    if (run && run.endedAt === null) await this.store.save(job);
    else await this.#finish(job, key, run ? outcomeOf(run) : { status: "ok", text: "" }, now);
    return true;
  }

  onRunEnd(run: RunState, key: string): Promise<void> {
    return this.#ended(key, outcomeOf(run));
  }

  #runIdOf(key: string): string {
    return `plugin:${this.#claw.id}:${key}`;
  }

  #arm({ id, state: { nextRunAtMs } }: Job): Promise<void> {
    return nextRunAtMs === undefined ? this.#claw.alarms.cancel(id) : this.#claw.alarms.set(id, nextRunAtMs);
  }

  #ended(key: string, outcome: Outcome): Promise<void> {
    return this.withJob(key.split(":")[0] ?? "", async (job, now) => {
      if (job?.state.runningKey === key) await this.#finish(job, key, outcome, now);
    });
  }

  async #lookIn(job: Job, now: number): Promise<void> {
    const key = job.state.runningKey;
    if (!key || (await this.#claw.runs.find(this.#runIdOf(key)))) return;
    if (this.#commands.has(key)) return this.#claw.alarms.set(WATCH + job.id, now + WATCH_MS);
    const text = "It was interrupted by a restart. What it had done is not known, so it was not run again";
    await this.#finish(job, key, { status: "error", text, isInterrupted: true }, now);
  }

  /** A failed delivery fails the attempt, unless the job says otherwise. */
  async #deliver(job: Job, key: string, outcome: Outcome, entry: RunEntry): Promise<[Outcome, DeliveryStatus]> {
    const { delivery, state } = job;
    try {
      if (delivery?.mode !== "webhook") return [outcome, await announce(this.#claw, job, outcome, key)];
      if (outcome.status !== "ok" || !outcome.text) return [outcome, "not-delivered"];
      // A webhook knows no key, so one that may have been posted is not posted again.
      if (state.postedKey === key) return [outcome, "unknown"];
      await this.store.save({ ...job, state: { ...state, postedKey: key } });
      await postToWebhook(this.#claw, delivery.to ?? "", {
        ...entry,
        summary: outcome.text,
        deliveryStatus: "delivered",
        delivered: true,
      });
      return [outcome, "delivered"];
    } catch (error) {
      const text = `Its result was not delivered. ${describeError(error)}`;
      return [delivery?.bestEffort ? outcome : { ...outcome, status: "error", text, mayPass: false }, "not-delivered"];
    }
  }

  async #finish(job: Job, key: string, attempt: Outcome, now: number): Promise<void> {
    const { state, id, schedule } = job;
    const { run, isInterrupted } = attempt;
    const runAtMs = state.runningAtMs ?? now;
    const entry: RunEntry = {
      ...{ ts: now, jobId: id, jobName: job.name, action: "finished", runId: key, status: attempt.status },
      ...{ runAtMs, durationMs: now - runAtMs, interrupted: isInterrupted || undefined },
      ...{
        sessionKey: run?.sessionKey,
        model: run?.model,
        usage: run?.usage,
        deliveryStatus: "unknown",
        delivered: false,
      },
      summary: attempt.status === "ok" ? brief(attempt.text) : undefined,
    };
    const [outcome, deliveryStatus] = await this.#deliver(job, key, attempt, entry);
    const { status } = outcome;
    const error = status === "ok" ? undefined : brief(outcome.text);
    Object.assign(state, { runningAtMs: undefined, runningKey: undefined, postedKey: undefined, lastRunAtMs: runAtMs });
    Object.assign(state, { lastRunStatus: status, lastStatus: status, lastError: error });
    Object.assign(state, { lastDurationMs: entry.durationMs, lastDeliveryStatus: deliveryStatus });
    if (status === "ok") Object.assign(state, { consecutiveErrors: 0, isAlerted: undefined });
    if (status === "error") state.consecutiveErrors = (state.consecutiveErrors ?? 0) + 1;

    const planned = state.nextRunAtMs;
    state.nextRunAtMs = nextAfter(job, outcome, now, this.settings);
    if (status === "error" && needsAlert(job, now, this.settings)) {
      await alert(this.#claw, job, key, this.settings).catch((failure) => console.warn(describeError(failure)));
      Object.assign(state, { isAlerted: true, lastFailureAlertAtMs: now });
    }
    if (state.nextRunAtMs !== planned) await this.#arm(job);
    const isOver = schedule.kind === "at" && job.enabled && state.nextRunAtMs === undefined;
    if (isOver) job.enabled = false;
    Object.assign(entry, {
      status,
      error,
      deliveryStatus,
      delivered: deliveryStatus === "delivered",
      nextRunAtMs: state.nextRunAtMs,
    });
    const keep = this.settings.cron.runLog?.keepLines ?? KEPT_RUNS;
    await this.store.record(job, entry, { keep, isLast: isOver && status === "ok" && job.deleteAfterRun === true });
  }
}
