// What the gateway's methods, the CLI and the tool can do with jobs. Results are in OpenClaw's shapes.
import type { Claw } from "claw/sdk";
import type { Written } from "./fields.ts";
import type { Job, JobSpec, RunEntry } from "./job.ts";
import { type Circumstances, checkFuture, patched, readJob } from "./read-job.ts";
import { invalid } from "./schedule.ts";
import type { Scheduler } from "./scheduler.ts";

export interface Paging {
  limit?: number | undefined;
  offset?: number | undefined;
  query?: string | undefined;
  sortDir?: "asc" | "desc" | undefined;
}

export interface Page {
  total: number;
  offset: number;
  limit: number;
  hasMore: boolean;
  nextOffset: number | null;
}

export interface JobFilter extends Paging {
  includeDisabled?: boolean | undefined;
  agentId?: string | undefined;
  enabled?: "all" | "enabled" | "disabled";
  sortBy?: keyof typeof ORDERS;
}

export interface RunFilter extends Paging {
  id?: string | undefined;
  statuses?: string[] | undefined;
}

/** Whoever is asking: which jobs they may know of, and what becomes of one that they write. */
export interface Asker {
  knows(job: Job): boolean;
  settle(spec: JobSpec, earlier?: Job): Promise<JobSpec & Pick<Job, "caps" | "toolLimits" | "labels" | "sharedWith">>;
}

export const OWNER: Asker = { knows: () => true, settle: async (spec) => spec };

const nextRunOf = ({ state }: Job): number => state.nextRunAtMs ?? Number.MAX_SAFE_INTEGER;
const ORDERS = {
  name: (a: Job, b: Job): number => a.name.localeCompare(b.name),
  updatedAtMs: (a: Job, b: Job): number => a.updatedAtMs - b.updatedAtMs,
  nextRunAtMs: (a: Job, b: Job): number => nextRunOf(a) - nextRunOf(b),
};

/** That of a job which names none. */
export const defaultAgentId = (claw: Claw): Promise<string> =>
  claw.inBackground(async ({ context }) => context.agentId);

function pageOf<T>(all: T[], { limit = Math.max(all.length, 1), offset = 0 }: Paging): [T[], Page] {
  const hasMore = offset + limit < all.length;
  return [
    all.slice(offset, offset + limit),
    { total: all.length, offset, limit, hasMore, nextOffset: hasMore ? offset + limit : null },
  ];
}

const mentions = (query = "", ...texts: (string | undefined)[]): boolean =>
  texts.join(" ").toLowerCase().includes(query.trim().toLowerCase());

export class Jobs {
  readonly #claw: Claw;
  readonly #scheduler: Scheduler;
  readonly #asker: Asker;

  constructor(claw: Claw, scheduler: Scheduler, asker: Asker) {
    this.#claw = claw;
    this.#scheduler = scheduler;
    this.#asker = asker;
  }

  async circumstances(): Promise<Circumstances> {
    return { now: await this.#claw.alarms.now(), zone: this.#scheduler.zone };
  }

  async status(): Promise<{ enabled: boolean; jobs: number; nextWakeAtMs: number | null; timeZone: string }> {
    const { jobs } = await this.list({ includeDisabled: true });
    const enabled = this.#scheduler.settings.cron.enabled !== false;
    const nextWakeAtMs = (enabled && jobs[0]?.state.nextRunAtMs) || null;
    return { enabled, jobs: jobs.length, nextWakeAtMs, timeZone: this.#scheduler.zone };
  }

  async list(filter: JobFilter): Promise<{ jobs: Job[] } & Page> {
    const { includeDisabled, query, sortBy = "nextRunAtMs", sortDir } = filter;
    const { enabled = includeDisabled ? "all" : "enabled" } = filter;
    const wanted = filter.agentId?.toLowerCase();
    const usual = wanted && (await defaultAgentId(this.#claw));
    const order = (a: Job, b: Job): number => (sortDir === "desc" ? ORDERS[sortBy](b, a) : ORDERS[sortBy](a, b));
    const all = (await this.#scheduler.store.all())
      .filter((job) => this.#asker.knows(job) && (enabled === "all" || job.enabled === (enabled === "enabled")))
      .filter(({ agentId = usual }) => !wanted || agentId === wanted)
      .filter(({ id, name, description, agentId }) => mentions(query, id, name, description, agentId))
      .sort(order);
    const [jobs, page] = pageOf(all, filter);
    return { jobs, ...page };
  }

  /** By its id, or else by a name or the start of an id that only one job has. */
  async find(wanted: string | undefined): Promise<Job> {
    if (!wanted?.trim() || wanted.length > 200) throw invalid("Give the job's id");
    const exact = await this.#scheduler.store.find(wanted);
    if (exact && this.#asker.knows(exact)) return exact;
    const word = wanted.trim().toLowerCase();
    const { jobs } = await this.list({ includeDisabled: true });
    const [job, other] = jobs.filter(
      ({ id, name }) => name.toLowerCase() === word || (word.length >= 4 && id.startsWith(word)),
    );
    if (job && other) throw invalid(`More than one job is called "${wanted}"`, `Give an id, such as ${job.id}`);
    if (!job) throw invalid(`There is no job "${wanted}"`, "List them to see their ids");
    return job;
  }

  async add(written: Written): Promise<Job> {
    const circumstances = await this.circumstances();
    const spec = readJob(written, circumstances);
    checkFuture(spec.schedule, circumstances);
    const { now } = circumstances;
    const job = {
      id: crypto.randomUUID(),
      ...(await this.#settle(spec)),
      createdAtMs: now,
      updatedAtMs: now,
      state: {},
    };
    await this.#scheduler.withJob(job.id, () => this.#scheduler.plan(job, now));
    await this.#scheduler.tell("added", job);
    return job;
  }

  async update(wanted: string | undefined, patch: Written): Promise<Job> {
    const earlier = await this.find(wanted);
    const circumstances = await this.circumstances();
    const spec = readJob(patched(earlier, patch), circumstances);
    const isReplanned =
      spec.enabled !== earlier.enabled || JSON.stringify(spec.schedule) !== JSON.stringify(earlier.schedule);
    if (isReplanned && spec.enabled) checkFuture(spec.schedule, circumstances);
    // Before the job is held, as the owner may have to be asked.
    const settled = await this.#settle(spec, earlier);
    return this.#scheduler.withJob(earlier.id, async (current, now) => {
      if (current?.updatedAtMs !== earlier.updatedAtMs)
        throw invalid("The job has just been changed or removed", "Look at it again");
      const job = { ...current, ...settled, updatedAtMs: Math.max(now, current.updatedAtMs + 1) };
      if (isReplanned) Object.assign(job.state, { consecutiveErrors: 0, isAlerted: undefined });
      await (isReplanned ? this.#scheduler.plan(job, now) : this.#scheduler.store.save(job, { isEdit: true }));
      await this.#scheduler.tell("updated", job);
      return job;
    });
  }

  async remove(wanted: string | undefined): Promise<{ ok: true; removed: boolean }> {
    return this.#scheduler.withJob((await this.find(wanted)).id, async (job) => {
      if (job) await this.#scheduler.remove(job);
      return { ok: true, removed: job !== undefined };
    });
  }

  /** Runs it now, apart from its schedule. With `due`, only if its time has come. */
  async run(
    wanted: string | undefined,
    mode = "force",
  ): Promise<{ ok: true; runId?: string; reason?: string; enqueued?: true; ran?: false }> {
    return this.#scheduler.withJob((await this.find(wanted)).id, async (job, now) => {
      // Fails while no gateway runs, in which a command would end with this process.
      await this.#claw.runs.find("none");
      if (job) await this.#scheduler.lookIn(job, now);
      if (!job || job.state.runningKey) return { ok: true, ran: false, reason: "already-running" };
      const slot = job.state.nextRunAtMs ?? Number.POSITIVE_INFINITY;
      // Its alarm is about to start it.
      if (mode === "due")
        return slot > now
          ? { ok: true, ran: false, reason: "not-due" }
          : { ok: true, enqueued: true, runId: `${job.id}:${slot}` };
      const runId = `${job.id}:by-hand-${now}`;
      return (await this.#scheduler.begin(job, runId, now))
        ? { ok: true, enqueued: true, runId }
        : { ok: true, ran: false, reason: "busy" };
    });
  }

  /** Newest first. The owner may also ask for those of a job that is gone. */
  async runs(filter: RunFilter): Promise<{ entries: RunEntry[] } & Page> {
    const { id, statuses, query, sortDir } = filter;
    const { store } = this.#scheduler;
    const direct = this.#asker === OWNER ? await store.runs(id) : [];
    const isDirect = direct.length > 0 || (this.#asker === OWNER && id === undefined);
    const all = (isDirect ? direct : await store.runs((await this.find(id)).id))
      .filter(
        ({ status, summary, error, jobName }) =>
          (statuses?.includes(status) ?? true) && mentions(query, summary, error, jobName),
      )
      .sort((a, b) => (a.ts - b.ts) * (sortDir === "asc" ? 1 : -1));
    const [entries, page] = pageOf(all, { ...filter, limit: filter.limit ?? 50 });
    return { entries, ...page };
  }

  async #settle(spec: JobSpec, earlier?: Job): ReturnType<Asker["settle"]> {
    const settled = await this.#asker.settle(spec, earlier);
    const listed = this.#scheduler.settings.agents.list?.map(({ id }) => id.toLowerCase());
    const known = listed?.length ? listed : ["main"];
    if (!settled.agentId || known.includes(settled.agentId)) return settled;
    throw invalid(`There is no agent "${settled.agentId}"`, `Choose from: ${known.join(", ")}`);
  }
}
