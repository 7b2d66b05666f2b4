// The commands that a gateway has started here. They outlive a cut link, for a while.
import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { CUT_GRACE_MS, READ_WAIT_MS, type StepResult } from "../../core/gateway/nodes/wire.ts";
import type { CommandExit, RunningCommand } from "../../core/host/container/command.ts";
import { ClawError } from "../../sdk/protocol/error.ts";
import type { Order, Shell } from "./shell.ts";

/** A command that nobody has asked about for this long is ended and forgotten. */
const LEASE_MS = CUT_GRACE_MS + 25_000;
const MAX_RUNNING = 64;
const MAX_UNREAD_BYTES = 17 * 1024 * 1024;
const CHUNK_BYTES = 512 * 1024;
/** Lets more output, or the end, travel with the first bytes. */
const GATHER_MS = 20;

export class NodeJob extends EventEmitter<{ change: [] }> {
  readonly command: Promise<RunningCommand>;
  exit: CommandExit | undefined;
  #unread: Buffer[] = [];
  /** The offsets between which `#unread` lies. */
  #from = 0;
  #to = 0;
  #stoppedFor: string | undefined;

  constructor(shell: Shell, order: Order) {
    super();
    this.command = shell.start(order, (bytes) => this.#take(bytes));
    const end = (exit: CommandExit): void => {
      this.exit = { ...exit, lost: this.#stoppedFor };
      this.emit("change");
    };
    this.command.then(({ exit }) => exit).then(end, () => end({ code: null, signal: null }));
  }

  async stop(reason?: string): Promise<void> {
    this.#stoppedFor ??= reason;
    const command = await this.command.catch(() => undefined);
    command?.kill();
    await command?.exit;
  }

  async read(offset: number): Promise<StepResult<"system.run.read">> {
    await this.command;
    if (offset === this.#to && !this.exit) {
      await once(this, "change", { signal: AbortSignal.timeout(READ_WAIT_MS) }).catch(() => {});
    }
    if (!this.exit && this.#to - offset < CHUNK_BYTES) await sleep(GATHER_MS);
    if (offset < this.#from || offset > this.#to) throw new ClawError("INVALID_REQUEST", "That output is not kept");
    const [first = Buffer.alloc(0), second] = this.#unread;
    const rest = (second ? Buffer.concat(this.#unread) : first).subarray(offset - this.#from);
    [this.#unread, this.#from] = [[rest], offset];
    const base64 = rest.subarray(0, CHUNK_BYTES).toString("base64");
    return { base64, exit: rest.length <= CHUNK_BYTES ? this.exit : undefined };
  }

  #take(bytes: Uint8Array): void {
    if (this.#to - this.#from > MAX_UNREAD_BYTES) return void this.stop("its output passed the limit of 16 MiB");
    this.#unread.push(Buffer.from(bytes));
    this.#to += bytes.length;
    this.emit("change");
  }
}

export class Jobs {
  readonly #shell: Shell;
  readonly #all = new Map<string, { job: NodeJob; lease: NodeJS.Timeout }>();

  constructor(shell: Shell) {
    this.#shell = shell;
  }

  /** It is known by its id before this first waits, so a read that follows at once finds it. */
  async start(id: string, order: Order): Promise<NodeJob> {
    if (!this.#all.has(id)) {
      const running = [...this.#all.values()].filter(({ job }) => !job.exit);
      if (running.length >= MAX_RUNNING)
        throw new ClawError("TOO_MANY_JOBS", `${MAX_RUNNING} commands are already running`);
      const job = new NodeJob(this.#shell, order);
      const expire = (): void => void (this.#all.delete(id) && job.stop());
      this.#all.set(id, { job, lease: setTimeout(expire, LEASE_MS).unref() });
    }
    const job = this.find(id);
    await job.command;
    return job;
  }

  find(id: string): NodeJob {
    const known = this.#all.get(id);
    if (!known) throw new ClawError("UNKNOWN_JOB", "It was restarted, or the command never reached it");
    known.lease.refresh();
    return known.job;
  }

  async stopAll(reason: string): Promise<void> {
    await Promise.all([...this.#all.values()].map(({ job }) => job.stop(reason)));
  }
}
