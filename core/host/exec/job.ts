import { randomBytes } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { ClawError } from "../../../sdk/protocol/error.ts";
import type { JobInfo, JobOutput } from "../../../sdk/protocol/exec.ts";
import type { ScrubStream } from "../../policy/secret-search.ts";
import type { OpenCall } from "../broker/call-handles.ts";
import type { CommandExit, RunningCommand } from "../container/command.ts";

export interface JobOrigin extends Omit<JobInfo, "id" | "startedAt" | "end"> {
  /** Where a skill came from. Empty for any other principal. */
  source: string;
  /** The extension that started it, which alone can reach it. */
  starter: string;
  call: OpenCall;
  timeoutSec: number;
  /** Whether it runs somewhere that the agent's other sessions may not. */
  isSessionBound: boolean;
  reportsEnd: boolean;
}

const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;
const KEPT_CHARS = 1_000_000;
const MAX_REFUSALS = 5;

const LIMIT_WORDS = {
  memory: "its sandbox ran out of memory",
  processes: "its sandbox reached the limit on processes",
  disk: "it reached the limit on disk space",
  cpu: "it reached the limit on CPU time",
};

function describeExit({ code, signal, limit, lost, strays }: CommandExit, stoppedFor: string | undefined): string {
  if (stoppedFor) return `Stopped: ${stoppedFor}`;
  const ending = code === null ? `Ended by ${signal ?? "a signal"}` : `Exit code ${code}`;
  if (limit) return code === null ? `Stopped: ${LIMIT_WORDS[limit]}` : `${ending}, after ${LIMIT_WORDS[limit]}`;
  if (lost) return `Stopped: ${lost}`;
  return strays ? `${ending}. What it left running was ended: run a server as a background command of its own` : ending;
}

/** One command from its start until its output is forgotten. It enforces the limits on time and output. */
export class Job extends EventEmitter<{ change: [] }> {
  readonly id = randomBytes(4).toString("hex");
  readonly origin: JobOrigin;
  /** The owner's answers about hosts and secrets. "Once" lasts for one command. */
  readonly hostAnswers = new Map<string, boolean>();
  isKept = false;
  /** Whether a reader has been told how it ended. */
  isEndKnown = false;
  readonly #startedAt = Date.now();
  readonly #decoder = new TextDecoder();
  readonly #filter: ScrubStream<string> | undefined;
  readonly #refusals = new Set<string>();
  #command: RunningCommand | undefined;
  #output = { text: "", dropped: 0, bytes: 0, readTo: 0 };
  #clock: { leftMs: number; since: number; timer?: NodeJS.Timeout };
  #holds = 0;
  #isOverdue = false;
  #stoppedFor: string | undefined;
  #end: JobInfo["end"];

  constructor(origin: JobOrigin, filter: ScrubStream<string> | undefined) {
    super();
    this.setMaxListeners(0);
    this.origin = origin;
    this.#filter = filter;
    this.#clock = { leftMs: origin.timeoutSec * 1000, since: 0 };
  }

  get info(): JobInfo {
    const { command, principal, skill, notes, place, node, yieldMs, hasTerminal } = this.origin;
    const state = { id: this.id, startedAt: this.#startedAt, end: this.#end };
    return { ...state, command, principal, skill, notes, place, node, yieldMs, hasTerminal };
  }

  get isRunning(): boolean {
    return this.#end === undefined;
  }

  /** Being stopped from outside is no failure, but running out of time is. */
  get hasFailed(): boolean {
    return this.#stoppedFor ? this.#isOverdue : this.#end?.code !== 0;
  }

  readonly takeOutput = (bytes: Uint8Array): void => {
    if (this.#output.bytes > MAX_OUTPUT_BYTES) return;
    this.#output.bytes += bytes.length;
    const text = this.#decoder.decode(bytes, { stream: true });
    this.#append(this.#filter?.push(text) ?? text);
    if (this.#output.bytes > MAX_OUTPUT_BYTES) this.stop("its output passed the limit of 16 MiB. Send it to a file");
  };

  /** Resolves once the command has ended. */
  async follow(command: RunningCommand): Promise<void> {
    this.#command = command;
    if (this.#stoppedFor) command.kill();
    this.#runClock();
    const exit = await command.exit;
    clearTimeout(this.#clock.timer);
    const rest = this.#decoder.decode();
    this.#append(this.#filter ? this.#filter.push(rest) + this.#filter.end() : rest);
    const code = this.#stoppedFor ? null : exit.code;
    this.#end = { code, signal: exit.signal, text: describeExit(exit, this.#stoppedFor), at: Date.now() };
    this.emit("change");
  }

  stop(reason: string): void {
    if (!this.isRunning) return;
    this.#stoppedFor ??= reason;
    this.#command?.kill();
  }

  async write(bytes: Uint8Array, end: boolean): Promise<void> {
    if (!this.isRunning) throw new ClawError("INPUT_CLOSED", `That command is over. ${this.#end?.text}`);
    await this.#command?.write(bytes, end);
  }

  noteRefusal(text: string): void {
    if (this.#refusals.size < MAX_REFUSALS) this.#refusals.add(text);
  }

  /** Stops its clock, and keeps readers waiting, until the owner has answered. */
  async hold<T>(waiting: Promise<T>): Promise<T> {
    if (this.#holds++ === 0 && this.#command) {
      clearTimeout(this.#clock.timer);
      this.#clock.leftMs -= performance.now() - this.#clock.since;
    }
    try {
      return await waiting;
    } finally {
      this.#holds--;
      this.#runClock();
      this.emit("change");
    }
  }

  async read(offset: number | undefined, waitMs: number, signal: AbortSignal): Promise<JobOutput> {
    let isDue = waitMs === 0;
    const timer = setTimeout(() => {
      isDue = true;
      this.emit("change");
    }, waitMs);
    try {
      while (this.isRunning && (!isDue || (this.#holds > 0 && !this.isKept))) await once(this, "change", { signal });
    } finally {
      clearTimeout(timer);
    }
    const { text, dropped, readTo } = this.#output;
    const from = offset ?? readTo;
    this.#output.readTo = dropped + text.length;
    this.isEndKnown ||= !this.isRunning;
    const unread = text.slice(Math.max(0, from - dropped)).toWellFormed();
    return { job: this.info, text: unread, dropped: Math.max(0, dropped - from), refusals: [...this.#refusals] };
  }

  /** All of its output that is kept, for a report. Reading it moves no reader's place. */
  get output(): string {
    return this.#output.text;
  }

  #append(text: string): void {
    const output = this.#output;
    output.text += text;
    // In large steps, so that the copying costs no more than the output does.
    if (output.text.length <= 1.5 * KEPT_CHARS) return;
    output.dropped += output.text.length - KEPT_CHARS;
    output.text = output.text.slice(-KEPT_CHARS);
  }

  #runClock(): void {
    if (this.#holds > 0 || !this.isRunning || !this.#command) return;
    const expire = (): void => {
      this.#isOverdue = true;
      this.stop(`it reached its time limit of ${this.origin.timeoutSec} s`);
    };
    this.#clock = { ...this.#clock, since: performance.now(), timer: setTimeout(expire, this.#clock.leftMs) };
  }
}
