// The containers that commands run in: one for each principal and session, kept warm between commands.

import { existsSync } from "node:fs";
import { ClawError, describeError } from "../../../sdk/protocol/error.ts";
import { oneAtATimeByKey } from "../../../sdk/protocol/in-turn.ts";
import type { Program } from "../../policy/exec/host-programs.ts";
import type { SandboxSettings } from "../../state/config/sections/sandbox.ts";
import type { Logger } from "../../state/log.ts";
import { isInside } from "../../state/paths.ts";
import { realPathOf } from "../../state/real-path.ts";
import type { Home } from "../home.ts";
import type { Backend } from "./backends/backend.ts";
import { type BackendProbe, Backends } from "./backends/backends.ts";
import type { CommandSpec, OutputListener, RunningCommand } from "./command.ts";
import type { Container } from "./container.ts";
import { launchContainer, limitsOf, setUpHome } from "./launch.ts";
import { type Layout, planLayout } from "./mounts/layout.ts";
import { sweepStages } from "./mounts/stage.ts";
import type { ContainerRequest } from "./request.ts";

export interface ContainerInfo {
  name: string;
  backend: Backend["name"];
  principal: string;
  sessionKey: string;
  homeKey: string;
  startedAt: number;
  lastUsedAt: number;
  commands: number;
}

export interface SandboxExplanation {
  /** Undefined when none works. */
  backend: Backend["name"] | undefined;
  /** In the order of choice, up to the first that works, which says which limits are hard. */
  probes: BackendProbe[];
  limits: ReturnType<typeof limitsOf>;
}

interface Entry extends Omit<ContainerInfo, "name" | "commands"> {
  container: Container;
  settings: SandboxSettings;
  /** All that it was started from. Empty once it is to take no further command. */
  plan: string;
  /** Commands, and callers that are about to start one. */
  users: number;
}

/** Containers with no command that stay warm, and containers in all. */
export const MAX_IDLE = 8;
const MAX_CONTAINERS = 64;
const PRUNE_EVERY_MS = 60_000;
const HOUR_MS = 3_600_000;
/** Where a path proves nothing: these differ for each process, or a command can write there. */
const UNSTEADY = ["/tmp", "/var/tmp", "/dev", "/proc", "/run"];

const APART_FROM_JOBS =
  "settings or protected files changed, so commands now run in a new container. Restart background commands to share localhost and /tmp with them";

function planOf(
  { homeKey, links, settings: { backend, diskGrowth, docker } }: ContainerRequest,
  layout: Layout,
): string {
  return JSON.stringify([homeKey, links, backend, diskGrowth, { ...docker, env: 0 }, layout]);
}

/** Read from the system where it can be, since asking Intl first loads locale data that takes longer than a command. */
function hostTimeZone(): string {
  const linked = realPathOf("/etc/localtime").split("/zoneinfo/")[1];
  return process.env.TZ || linked || new Intl.DateTimeFormat().resolvedOptions().timeZone;
}

export class Containers {
  readonly #home: Home;
  readonly #log: Logger;
  readonly #backends: Backends;
  readonly #entries = new Set<Entry>();
  /** A line for each principal and session, and for each home that is being set up. */
  readonly #inTurn = oneAtATimeByKey();
  /** Containers on their way, which `close` must wait for, or they would outlive it. */
  readonly #coming = new Set<Promise<Entry>>();
  #swept: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #hostZone: string | undefined;
  /** Sessions start theirs side by side, so these count towards the limit too. */
  #launching = 0;
  #isClosed = false;

  constructor({ home, log }: { home: Home; log: Logger }) {
    this.#home = home;
    this.#log = log;
    this.#backends = new Backends(home, log);
  }

  /** Starts the container if there is no warm one that fits. With no backend it throws, and never uses the host. */
  async start(request: ContainerRequest, command: CommandSpec, onOutput: OutputListener): Promise<RunningCommand> {
    const entry = await this.#acquire(request);
    const env = { ...this.#environment(request), ...command.env };
    const running = entry.container.run({ ...command, env }, onOutput);
    return { ...running, exit: running.exit.finally(() => this.#release(entry)) };
  }

  /** Each name's absolute path on the container's PATH, and whether that file is on the read-only system. */
  async resolve(request: ContainerRequest, names: string[], cwd: string): Promise<(Program | undefined)[]> {
    const entry = await this.#acquire(request);
    const { home, mounts } = entry.container.parts.spec;
    const unsteady = [...UNSTEADY, home.target, ...mounts.map(({ target }) => target)];
    const isSystem = (path: string): boolean =>
      !path.split("/").includes("..") && !unsteady.some((place) => isInside(place, path));
    const asking = entry.container.ask("program.find", { names, cwd, env: this.#environment(request) });
    const found = await asking.finally(() => this.#release(entry));
    return names.map((_, index) => {
      const program = found[index];
      if (!program) return undefined;
      const { path, realPath, stamp } = program;
      return isSystem(path) && isSystem(realPath) ? { path, isSystem: true } : { path, isSystem: false, stamp };
    });
  }

  /**
   * For a command that outlives many requests. Settles its container, and says whether that still shows all that a new
   * one would, with no new folder waiting for its end.
   */
  async checkUp(request: ContainerRequest): Promise<{ fits: boolean; notices: string[] }> {
    const [entry] = this.#matching(request);
    if (!entry) return { fits: false, notices: [] };
    const { stage } = entry.container.parts;
    const hasFolders = await stage.settle();
    const plan = planOf(request, await planLayout(request, this.#home));
    return { fits: !hasFolders && entry.plan === plan && stage.isCurrent(), notices: stage.takeNotices() };
  }

  async explain(settings: SandboxSettings): Promise<SandboxExplanation> {
    const probes = await this.#backends.probe(settings);
    return { backend: probes.find(({ works }) => works)?.name, probes, limits: limitsOf(settings) };
  }

  list(): ContainerInfo[] {
    return this.#matching({}).map(({ container, settings: _, plan: __, users: ___, ...info }) => ({
      name: container.parts.spec.name,
      ...info,
      commands: container.commands,
    }));
  }

  /** Ends the containers that match, with their commands, and says how many. Their homes stay. */
  async recreate(filter: { principal?: string; sessionKey?: string } = {}): Promise<number> {
    const ended = await Promise.all(this.#matching(filter).map(({ container }) => container.end("it was recreated")));
    return ended.length;
  }

  /** Removes the folders and placeholders that a killed gateway left. The first container does this by itself. */
  sweep(): Promise<void> {
    this.#swept ??= sweepStages(this.#home.paths).catch((error) =>
      this.#log.warn(`Could not clear away old containers: ${describeError(error)}`),
    );
    return this.#swept;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearInterval(this.#timer);
    const endAll = (): Promise<unknown> =>
      Promise.all([...this.#entries].map(({ container }) => container.end("the gateway stopped")));
    await Promise.all([endAll(), Promise.allSettled(this.#coming)]);
    await endAll();
  }

  #matching({ principal, sessionKey }: { principal?: string; sessionKey?: string }): Entry[] {
    return [...this.#entries]
      .filter((entry) => entry.container.cause === undefined && entry.principal === (principal ?? entry.principal))
      .filter((entry) => entry.sessionKey === (sessionKey ?? entry.sessionKey));
  }

  #environment({ settings, env }: ContainerRequest): Record<string, string> {
    const { userTimezone } = this.#home.config.current().config.agents.defaults;
    if (!userTimezone) this.#hostZone ??= hostTimeZone();
    return { TZ: userTimezone ?? this.#hostZone ?? "UTC", ...settings.docker.env, ...env };
  }

  /** A container that is ready for a command. Follow with `#release`. */
  async #acquire(request: ContainerRequest): Promise<Entry> {
    const coming = this.#inTurn(JSON.stringify([request.principal, request.sessionKey]), () => this.#find(request));
    this.#coming.add(coming);
    const entry = await coming.finally(() => this.#coming.delete(coming));
    try {
      await entry.container.useNetwork(request.network);
      const { setupCommand } = request.settings.docker;
      if (setupCommand) {
        await this.#inTurn(request.homeKey, () => setUpHome(entry.container, setupCommand, this.#environment(request)));
      }
      return entry;
    } catch (error) {
      this.#release(entry);
      throw error;
    }
  }

  async #find(request: ContainerRequest): Promise<Entry> {
    const { principal, sessionKey, homeKey, settings } = request;
    await this.sweep();
    // What running commands have made in any session must be known as theirs before the workspace is judged.
    const busy = this.#matching({ principal }).filter((entry) => entry.users > 0 || entry.sessionKey === sessionKey);
    await Promise.all(busy.map(({ container }) => container.parts.stage.settle()));
    const ending = [...this.#entries].filter((entry) => entry.principal === principal && entry.container.cause);
    await Promise.all(ending.map(({ container }) => container.ended));
    const layout = await planLayout(request, this.#home);
    const plan = planOf(request, layout);
    for (const entry of this.#matching({ principal, sessionKey })) {
      const { stage, spec } = entry.container.parts;
      if (entry.plan === plan && stage.isCurrent() && existsSync(spec.home.folder)) {
        return Object.assign(entry, { settings, users: entry.users + 1 });
      }
      entry.plan = "";
    }
    await this.#prune();
    if (this.#isClosed) throw new ClawError("CONTAINER_ENDED", "No container can be started: the gateway is stopping");
    if (this.#entries.size + this.#launching >= MAX_CONTAINERS) {
      throw new ClawError(
        "TOO_MANY_CONTAINERS",
        `${MAX_CONTAINERS} containers are running`,
        "End some background jobs",
      );
    }
    const context = { paths: this.#home.paths, log: this.#log };
    this.#launching++;
    let started: Pick<Entry, "container" | "backend">;
    try {
      started = await this.#backends.use(settings, async (backend) => ({
        container: await launchContainer(backend, request, layout, context),
        backend: backend.name,
      }));
    } finally {
      this.#launching--;
    }
    const times = { startedAt: Date.now(), lastUsedAt: Date.now() };
    const entry: Entry = { ...started, ...times, principal, sessionKey, homeKey, settings, plan, users: 1 };
    if (this.#matching({ principal, sessionKey }).length > 0) entry.container.parts.stage.notify(APART_FROM_JOBS);
    this.#entries.add(entry);
    void entry.container.ended.then((why) => {
      this.#entries.delete(entry);
      this.#log.debug(`The container of ${principal} in ${sessionKey} ended: ${why}`);
    });
    if (!this.#isClosed) this.#timer ??= setInterval(() => this.#prune(), PRUNE_EVERY_MS).unref();
    return entry;
  }

  #release(entry: Entry): void {
    entry.users--;
    entry.lastUsedAt = Date.now();
    void this.#prune();
  }

  async #prune(): Promise<void> {
    const idle = this.#matching({}).filter(({ users }) => users === 0);
    const isPast = (since: number, hours: number): boolean => hours > 0 && Date.now() - since > hours * HOUR_MS;
    const isOld = ({ settings: { prune }, lastUsedAt, startedAt }: Entry): boolean =>
      isPast(lastUsedAt, prune.idleHours) || isPast(startedAt, 24 * prune.maxAgeDays);
    const spent = idle
      .sort((a, b) => b.lastUsedAt - a.lastUsedAt)
      .filter((entry, rank) => !entry.plan || rank >= MAX_IDLE || isOld(entry));
    await Promise.all(spent.map(({ container }) => container.end("it was no longer needed")));
  }
}
