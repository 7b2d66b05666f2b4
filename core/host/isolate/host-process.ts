// One isolate host, as the gateway sees it: a process that may hang, swell, die or lie.
import type { ChildProcess } from "node:child_process";
import { readFileSync } from "node:fs";
import { constants } from "node:os";
import type { Duplex, Readable } from "node:stream";
import { describeError } from "../../../sdk/protocol/error.ts";
import { encodeFrame, type Frame } from "../../../sdk/protocol/framing.ts";
import { gatherWrites } from "../../../sdk/protocol/gather-writes.ts";
import { CONTROL_CHANNEL, type Code, type HostCommand, PIPE_FD } from "../../../sdk/protocol/isolate-host.ts";
import type { Logger } from "../../state/log.ts";
import type { Carrier, CarrierEvents, Confinement, Death, Limits } from "../supervisor/runtime.ts";
import { INFO_FD, killTree, type Launcher } from "./launch.ts";
import { readFrames } from "./read-frames.ts";

const MAX_REPORT_LENGTH = 16_384;
const OUTSIDE_SIGNALS = ["SIGKILL", "SIGTERM", "SIGINT", "SIGHUP"];
const MB = 1024 * 1024;
/** A ping wakes two processes that may be idle. A talkative host gets one too, to look at its resting isolates. */
const BEATS_PER_PING = 4;

/** What the kernel says, which a host cannot bend. Zero where there is no /proc. */
function residentBytes(pid: number | undefined): number {
  try {
    return Number(/^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "latin1"))?.[1] ?? 0) * 1024;
  } catch {
    return 0;
  }
}

export class HostProcess {
  /** Resolves when the process is gone. */
  readonly exited: Promise<void>;
  ended = false;
  readonly #launcher: Launcher;
  readonly #limits: Limits;
  readonly #log: Logger;
  readonly #exit = Promise.withResolvers<void>();
  /** A host is heard only on the channels in here, so it can speak for no extension that it was not given. */
  readonly #isolates = new Map<number, CarrierEvents>();
  readonly #heartbeat: NodeJS.Timeout;
  #child: ChildProcess | undefined;
  #pid: number | undefined;
  #confinement: Confinement = "node-permissions";
  /** Set once the host has spoken. Until then frames are held, in case it has to be launched another way. */
  #pipe: Duplex | undefined;
  #held: Buffer[] = [];
  #heldBytes = 0;
  #lastChannel = CONTROL_CHANNEL;
  #mostIsolates = 1;
  #beats = 0;
  #missed = 0;

  constructor(launcher: Launcher, limits: Limits, log: Logger) {
    this.#launcher = launcher;
    this.#limits = limits;
    this.#log = log;
    this.exited = this.#exit.promise;
    this.#launch();
    this.#heartbeat = setInterval(() => this.#beat(), limits.heartbeatMs).unref();
  }

  get isEmpty(): boolean {
    return this.#isolates.size === 0;
  }

  add(runtime: Code, script: Promise<Code>, events: CarrierEvents): Carrier {
    const channel = ++this.#lastChannel;
    this.#isolates.set(channel, events);
    this.#mostIsolates = Math.max(this.#mostIsolates, this.#isolates.size);
    const sendCode = (op: "create" | "load", { bytes, sourceLength }: Code): void =>
      this.#command({ op, isolate: channel, sourceLength }, bytes);
    sendCode("create", runtime);
    // Whoever loads the script reports a failure to.
    script.then((code) => sendCode("load", code)).catch(() => {});
    const host = this;
    return {
      get pid() {
        return host.#pid;
      },
      get confinement() {
        return host.#confinement;
      },
      send: (packet) => this.#write({ ...packet, channel }),
      end: () => {
        if (!this.#isolates.delete(channel)) return;
        if (this.isEmpty) this.kill("it was stopped");
        else this.#command({ op: "dispose", isolate: channel });
      },
    };
  }

  /** Without a culprit, an isolate is blamed only if it never had company. */
  kill(cause: string, culprit?: number | "outside"): void {
    if (this.ended) return;
    this.ended = true;
    clearInterval(this.#heartbeat);
    this.#held = [];
    if (this.#child) killTree(this.#child);
    const isolates = [...this.#isolates];
    this.#isolates.clear();
    for (const [channel, events] of isolates) {
      let blame: Death["blame"] = culprit === "outside" ? "outside" : "self";
      if (typeof culprit === "number") blame = culprit === channel ? "self" : "neighbour";
      else if (this.#mostIsolates > 1) blame = "shared";
      events.died({ blame, cause });
    }
  }

  #launch(): void {
    const { child, wrapper } = this.#launcher.launch();
    this.#child = child;
    this.#pid = child.pid;
    this.#confinement = wrapper ? "bubblewrap" : "node-permissions";
    let stderr = "";
    child.on("error", (error) => {
      stderr = error.message;
    });
    child.once("close", (code, signal) => this.#closed(wrapper, code, signal, stderr.trim()));
    if (child.pid === undefined) return;
    child.stderr?.on("data", (chunk: Buffer) => {
      if (stderr.length < 2000) stderr += chunk.toString("utf8", 0, 2000);
    });
    (child.stdio[INFO_FD] as Readable | undefined)?.once("data", (info: Buffer) => {
      this.#pid = Number(/"child-pid": *(\d+)/.exec(info.toString())?.[1] ?? child.pid);
    });
    const pipe = child.stdio[PIPE_FD] as Duplex;
    // A broken pipe means that the process has ended, which "close" reports with more to say.
    pipe.on("error", () => {});
    pipe.once("data", () => {
      this.#launcher.worked(wrapper);
      this.#pipe = pipe;
      if (!this.ended) pipe.write(Buffer.concat(this.#held.splice(0)));
    });
    const refuse = (error: unknown): void => this.kill(`its process broke the protocol (${describeError(error)})`);
    readFrames(pipe, this.#limits, (frame) => this.#receive(frame), refuse);
  }

  #closed(wrapper: string | undefined, code: number | null, signal: string | null, stderr: string): void {
    if (stderr) this.#log.debug(`An isolate host wrote: ${stderr}`);
    // bubblewrap passes on a signal as a shell does.
    const name = signal ?? Object.entries(constants.signals).find(([, number]) => number + 128 === code)?.[0];
    const how = name ?? `exit code ${code}`;
    if (name && OUTSIDE_SIGNALS.includes(name)) this.kill(`its process was ended from outside (${name})`, "outside");
    else if (this.#pipe) {
      const isMemory = /out of memory|invalid (size|array length)|is_heap_oom/i.test(stderr);
      this.kill(isMemory ? "it ran out of memory and took its process down" : `its process crashed (${how})`);
    } else if (!this.ended) {
      const why = /^.*(?:Error|bwrap).*$/m.exec(stderr)?.[0] ?? (stderr || how);
      try {
        if (this.#launcher.failed(wrapper, why)) {
          this.#launch();
          return;
        }
      } catch (error) {
        this.#log.error(describeError(error));
      }
      this.kill(`its process could not start (${why})`);
    }
    this.#exit.resolve();
  }

  #command(command: HostCommand, bytes?: Uint8Array): void {
    this.#write({ channel: CONTROL_CHANNEL, json: JSON.stringify(command), bytes });
  }

  #write(frame: Frame): void {
    if (this.ended) return;
    const pipe = this.#pipe;
    const encoded = encodeFrame(frame);
    if ((pipe?.writableLength ?? this.#heldBytes) + encoded.length > this.#limits.queuedBytes) {
      pipe?.destroy();
      // Later, so that no sender is told of a death in the middle of sending.
      queueMicrotask(() => this.kill("it stopped reading what was sent to it"));
    } else if (pipe) {
      gatherWrites(pipe);
      pipe.write(encoded);
    } else {
      this.#held.push(encoded);
      this.#heldBytes += encoded.length;
    }
  }

  #receive(frame: Frame): void {
    this.#missed = 0;
    if (frame.channel !== CONTROL_CHANNEL) {
      if (frame.channel > this.#lastChannel) throw new Error("it spoke for an isolate that it does not hold");
      this.#isolates.get(frame.channel)?.packet(frame);
      return;
    }
    if (frame.json.length > MAX_REPORT_LENGTH) throw new Error("a report is too long");
    const { op, isolate, text, rss } = JSON.parse(frame.json);
    if (op === "pulse") {
      this.#checkMemory(Number(rss));
      return;
    }
    if (typeof text !== "string" || typeof isolate !== "number") throw new Error("a report is malformed");
    const events = this.#isolates.get(isolate);
    if (op === "problem") events?.problem(text);
    // An isolate that never had company is the culprit, whichever one the host names.
    else if (op === "wedged") this.kill(text.slice(0, 300), this.#mostIsolates > 1 ? isolate : undefined);
    else if (op === "ended") events?.died({ blame: "self", cause: text.slice(0, 300) });
    else throw new Error("a report is of no known kind");
  }

  /** Counts beats, not time: when the gateway stalls or the machine sleeps, that is one beat however long it took. */
  #beat(): void {
    // Starting has a deadline of its own.
    if (!this.#pipe) return;
    this.#checkMemory(residentBytes(this.#pid));
    if (++this.#beats % BEATS_PER_PING !== 0) return;
    if (this.#missed >= this.#limits.missedHeartbeats) this.kill("its process stopped answering");
    else {
      this.#missed += BEATS_PER_PING;
      this.#command({ op: "ping" });
    }
  }

  #checkMemory(bytes: number): void {
    const limit = this.#limits.hostMemoryMb + ((this.#mostIsolates - 1) * this.#limits.isolateMemoryMb) / 2;
    if (bytes > limit * MB) this.kill(`its process used over ${limit} MB of memory`);
  }
}
