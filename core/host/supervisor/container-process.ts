// The Node process of a container extension, as the gateway sees it: one that may hang, swell, die or lie.
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { ClawError, describeError } from "../../../sdk/protocol/error.ts";
import { encodeFrame, type Frame } from "../../../sdk/protocol/framing.ts";
import { CHANNELS, INPUT_FD, OUTPUT_FD } from "../../../sdk/protocol/node-guest.ts";
import type { Packet } from "../../../sdk/protocol/packet.ts";
import { DIST } from "../../state/paths.ts";
import type { CommandExit, RunningCommand } from "../container/command.ts";
import type { Containers } from "../container/containers.ts";
import type { ContainerRequest } from "../container/request.ts";
import { readFrames } from "../isolate/read-frames.ts";
import type { Carrier, CarrierEvents, Limits } from "./runtime.ts";

export interface ProcessPlan {
  containers: Containers;
  /** The container that it should have now, under a `sessionKey` that is its alone. Throws once it may have none. */
  request(): ContainerRequest;
  /** Its folder. */
  cwd: string;
  /** A further folder for its PATH, after the container's own. */
  path?: string | undefined;
  /** Hears what the caller should know of its files. */
  note(text: string): void;
}

const GUEST = join(DIST, "node-guest");
/** Moves the protocol off the standard streams, so that whatever is printed goes to the log. */
const REDIRECT = `PATH="$PATH\${0:+:$0}"; exec "$@" ${INPUT_FD}<&0 ${OUTPUT_FD}>&1 </dev/null >&2`;
/** The ends of a container that are the owner's doing, in the words of `Containers`. */
const DELIBERATE = ["it was recreated", "the gateway stopped"];
const LIMIT_WORDS = { memory: "memory", processes: "processes", disk: "disk space", cpu: "CPU time" };

export class ContainerProcess implements Carrier {
  readonly pid = undefined;
  readonly confinement = "container";
  readonly gone: Promise<void>;
  /** Set when it is to take no further call. */
  isSpent = false;
  readonly #plan: ProcessPlan;
  readonly #request: ContainerRequest;
  readonly #limits: Limits;
  readonly #events: CarrierEvents;
  readonly #ending = Promise.withResolvers<void>();
  readonly #heartbeat: NodeJS.Timeout;
  readonly #queue: Buffer[] = [];
  #queuedBytes = 0;
  #command: RunningCommand | undefined;
  /** The network's set-up, as the process found it in its environment. */
  #setUp = "";
  #isWriting = false;
  #isEnded = false;
  /** Undefined until it has spoken, since starting has a deadline of its own. */
  #missed: number | undefined;
  #lastPrinted = "";

  constructor(plan: ProcessPlan, program: Promise<string>, limits: Limits, events: CarrierEvents) {
    this.#plan = plan;
    this.#request = this.#wanted();
    this.#limits = limits;
    this.#events = events;
    this.#heartbeat = setInterval(() => this.#beat(), limits.heartbeatMs).unref();
    // Whoever loads the program reports a failure to.
    program.then((json) => this.#write({ channel: CHANNELS.program, json })).catch(() => {});
    this.gone = this.#live();
  }

  send(packet: Packet): void {
    this.#write({ ...packet, channel: CHANNELS.packets });
  }

  end(): void {
    this.#isEnded = true;
    this.#queue.length = 0;
    clearInterval(this.#heartbeat);
    this.#ending.resolve();
  }

  async refresh(): Promise<boolean> {
    if (this.#isEnded || !this.#command) return true;
    try {
      const request = this.#wanted();
      const { fits, notices } = await this.#plan.containers.checkUp(request);
      for (const notice of notices) this.#plan.note(notice);
      return fits && !this.isSpent && JSON.stringify(await request.network.setUp()) === this.#setUp;
    } catch {
      // The next start says why.
      return false;
    }
  }

  #wanted(): ContainerRequest {
    const request = this.#plan.request();
    return { ...request, readOnly: [...(request.readOnly ?? []), GUEST] };
  }

  async #live(): Promise<void> {
    const { containers, cwd, path = "" } = this.#plan;
    const frames = new PassThrough();
    const refuse = (error: unknown): void => this.#die(`its process broke the protocol (${describeError(error)})`);
    readFrames(frames, this.#limits, (frame) => this.#receive(frame), refuse);
    const decoder = new TextDecoder();
    const onOutput = (bytes: Uint8Array, isError?: boolean): unknown => {
      if (this.#isEnded) return undefined;
      if (!isError) return new Promise((taken) => frames.write(bytes, taken));
      const text = decoder.decode(bytes, { stream: true });
      this.#lastPrinted = (this.#lastPrinted + text).slice(-8000);
      return this.#events.printed(text);
    };
    try {
      const node = ["node", `--max-old-space-size=${this.#limits.hostMemoryMb}`, join(GUEST, "main.mjs")];
      const argv = ["/bin/sh", "-c", REDIRECT, path, ...node];
      this.#setUp = JSON.stringify(await this.#request.network.setUp());
      const spec = { argv, cwd, env: {}, keepsInput: true, keepsErrorsApart: true };
      this.#command = await containers.start(this.#request, spec, onOutput);
      void this.#flush();
      void this.#command.exit.then((exit) => this.#exited(exit));
      await this.#ending.promise;
    } catch (error) {
      this.#withdraw(error);
    }
    frames.destroy();
    // The whole container, since only the kernel can say that nothing is left in it.
    await containers.recreate(this.#request);
    await this.#command?.exit;
  }

  #exited({ code, signal, limit, lost }: CommandExit): void {
    if (lost && DELIBERATE.includes(lost)) {
      this.#withdraw(new ClawError("EXTENSION_INTERRUPTED", `its container ended, as ${lost}`, "Try again"));
    } else if (limit) this.#die(`it ran out of ${LIMIT_WORDS[limit]}`);
    else if (/heap out of memory/.test(this.#lastPrinted)) this.#die("it ran out of memory");
    else this.#die(lost ? `its container ended: ${lost}` : `its process ended (${signal ?? `exit code ${code}`})`);
  }

  #receive(frame: Frame): void {
    if (this.#isEnded) return;
    this.#missed = 0;
    if (frame.channel === CHANNELS.packets) this.#events.packet(frame);
    else if (frame.channel !== CHANNELS.pulse) throw new Error("a frame is of no known kind");
  }

  #write(frame: Frame): void {
    if (this.#isEnded) return;
    const encoded = encodeFrame(frame);
    this.#queuedBytes += encoded.length;
    // Later, so that no sender is told of a death in the middle of sending.
    if (this.#queuedBytes > this.#limits.queuedBytes) {
      queueMicrotask(() => this.#die("it stopped reading what was sent to it"));
    } else {
      this.#queue.push(encoded);
      void this.#flush();
    }
  }

  /** Each write is a round trip, so all that gathers during one goes with the next. */
  async #flush(): Promise<void> {
    if (this.#isWriting || !this.#command) return;
    this.#isWriting = true;
    while (this.#queue.length > 0) {
      const bytes = Buffer.concat(this.#queue.splice(0));
      // A closed pipe shows as an exit or a missing pulse, with more to say.
      await this.#command.write(bytes).catch(() => {});
      this.#queuedBytes -= bytes.length;
    }
    this.#isWriting = false;
  }

  /** Counts beats, not time: when the gateway stalls or the machine sleeps, that is one beat however long it took. */
  #beat(): void {
    try {
      // A mount cannot be taken back, so a process that has lost the right to one must go, even between calls.
      this.#plan.request();
    } catch (error) {
      this.#withdraw(error);
    }
    if (this.#missed === undefined) return;
    if (++this.#missed > this.#limits.missedHeartbeats) this.#die("its process stopped answering");
    else this.#write({ channel: CHANNELS.pulse, json: "" });
  }

  #die(cause: string): void {
    if (this.#isEnded) return;
    this.end();
    this.#events.died({ blame: "self", cause });
  }

  #withdraw(error: unknown): void {
    if (this.#isEnded) return;
    this.end();
    this.#events.withdrawn(
      error instanceof ClawError ? error : new ClawError("CONTAINER_FAILED", describeError(error)),
    );
  }
}
