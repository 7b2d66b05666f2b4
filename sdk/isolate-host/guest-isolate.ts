// One isolate, as its host sees it. Guest code runs on other threads, so this one stays free to watch it.
import type ivm from "isolated-vm";
import type { FlatPackets } from "../protocol/bridge.ts";
import type { Code, HostSettings } from "../protocol/isolate-host.ts";
import { MAX_TIMER_MS } from "../protocol/limits.ts";
import type { Packet } from "../protocol/packet.ts";
import { callNative } from "./natives.ts";

export interface IsolateHost {
  ivm: typeof ivm;
  settings: HostSettings;
  /** Resolves when the gateway has room for more. */
  room(): Promise<void> | undefined;
  /** Starts calling `charge`. */
  watch(): void;
}

export interface IsolateEvents {
  packet(packet: Packet): void;
  report(op: "problem" | "ended" | "wedged", text: string): void;
  /** None of its code is running any more. */
  gone(): void;
}

/** CPU time that a disposed isolate may go on using before the process is given up. */
const STOP_GRACE_MS = 1500;
const MAX_PROBLEMS_PER_TURN = 5;

function describe(error: unknown): string {
  if (error instanceof Error) return String(error.stack ?? error.message).slice(0, 2000);
  return typeof error === "object" ? "an object that is not an Error" : String(error).slice(0, 2000);
}

export class GuestIsolate {
  /** Whether guest code may be on a thread right now. */
  running = false;
  readonly #host: IsolateHost;
  readonly #events: IsolateEvents;
  readonly #isolate: ivm.Isolate;
  readonly #context: ivm.Context;
  readonly #turn: ivm.Reference;
  readonly #madeAt = performance.now();
  #inbox: FlatPackets = [];
  #script: Code | undefined;
  #timer: NodeJS.Timeout | undefined;
  #wanted = false;
  #pumping = false;
  #stalledMs = 0;
  #problems = 0;
  #cpuAtRest = 0n;
  #endedBy: string | undefined;

  constructor(host: IsolateHost, runtime: Code, events: IsolateEvents) {
    this.#host = host;
    this.#events = events;
    const { Isolate, Callback } = host.ivm;
    this.#isolate = new Isolate({
      memoryLimit: host.settings.isolateMemoryMb,
      onCatastrophicError: () => events.report("wedged", this.#endedBy ?? this.#outOfMemory()),
      onUnhandledRejection: (error) => {
        if (++this.#problems <= MAX_PROBLEMS_PER_TURN)
          events.report("problem", `Unhandled rejection: ${describe(error)}`);
      },
    });
    this.#context = this.#isolate.createContextSync();
    this.#isolate
      .compileScriptSync(...this.#unpack(runtime, "claw-runtime.js"))
      .runSync(this.#context, { release: true });
    // A Callback arrives as a plain function. No object of isolated-vm's may enter: any one would give away the process.
    const bridge = [new Callback(callNative), new Callback(() => this.#requestTurn())];
    this.#turn = this.#context.evalClosureSync("return __clawStart($0, $1)", bridge, { result: { reference: true } });
  }

  load(script: Code): void {
    this.#script = script;
    this.#requestTurn();
  }

  deliver({ json, bytes }: Packet): void {
    if (this.#endedBy) return;
    this.#inbox.push(json, bytes);
    this.#requestTurn();
  }

  /** Counts CPU time against the current turn. */
  charge(ms: number): void {
    if (!this.running) return;
    this.#stalledMs += ms;
    const { stallMs } = this.#host.settings;
    if (this.#endedBy) {
      if (this.#stalledMs > STOP_GRACE_MS) this.#events.report("wedged", this.#endedBy);
    } else if (this.#stalledMs > stallMs) {
      this.#fail(`it computed for over ${stallMs / 1000} s without a pause`);
    }
  }

  /** V8 can run guest code outside any turn, as it does for a finalizer. A turn queued behind it gets it watched. */
  checkRest(): void {
    if (this.#pumping || this.#endedBy) return;
    if (this.#isolate.isDisposed || this.#isolate.cpuTime - this.#cpuAtRest > 100_000_000n) this.#requestTurn();
  }

  dispose(cause = "it could not be stopped"): void {
    if (this.#endedBy) return;
    this.#endedBy = cause;
    this.#stalledMs = 0;
    this.#inbox = [];
    clearTimeout(this.#timer);
    if (!this.#isolate.isDisposed) this.#isolate.dispose();
    if (!this.#pumping) this.#events.gone();
  }

  #fail(cause: string): void {
    if (this.#endedBy) return;
    this.#events.report("ended", cause);
    this.dispose(cause);
  }

  #unpack({ bytes, sourceLength }: Code, filename: string): [string, ivm.ScriptInfo] {
    const source = new TextDecoder().decode(bytes.subarray(0, sourceLength));
    if (bytes.length === sourceLength) return [source, { filename }];
    const cachedData = new this.#host.ivm.ExternalCopy(bytes.slice(sourceLength).buffer, { transferOut: true });
    return [source, { filename, cachedData }];
  }

  #outOfMemory(): string {
    return `it ran out of memory (the limit is ${this.#host.settings.isolateMemoryMb} MB)`;
  }

  #requestTurn(): void {
    this.#wanted = true;
    if (!this.#pumping && !this.#endedBy) void this.#pump();
  }

  async #pump(): Promise<void> {
    this.#pumping = true;
    try {
      while (this.#wanted && !this.#endedBy) {
        // Even with room this yields once, so the frames of one read share a turn.
        await this.#host.room();
        await this.#takeTurn();
      }
      this.#cpuAtRest = this.#isolate.cpuTime;
    } catch (error) {
      this.#fail(this.#isolate.isDisposed ? this.#outOfMemory() : `it failed with ${describe(error).split("\n")[0]}`);
    }
    this.#pumping = this.running = false;
    if (this.#endedBy) this.#events.gone();
  }

  async #takeTurn(): Promise<void> {
    this.#wanted = false;
    this.#stalledMs = this.#problems = 0;
    this.running = true;
    this.#host.watch();
    clearTimeout(this.#timer);
    const code = this.#script;
    this.#script = undefined;
    const script = code && (await this.#isolate.compileScript(...this.#unpack(code, "extension.js")));
    const arrived = this.#inbox;
    this.#inbox = [];
    // Queued together, these run back to back on the isolate's thread, each followed by its microtasks.
    const [, , outcome] = await Promise.all([
      script?.run(this.#context, { release: true }),
      this.#turn.apply(undefined, [arrived, [performance.now() - this.#madeAt, Date.now()]], {
        arguments: { copy: true },
      }),
      this.#turn.apply(undefined, [], { result: { copy: true } }),
    ]);
    this.running = false;
    if (this.#endedBy) return;
    const [delay, packets] = outcome as [number, unknown[]];
    for (let index = 0; index < packets.length; index += 2) {
      const [json, bytes] = [packets[index], packets[index + 1]];
      if (typeof json !== "string" || !(bytes === undefined || bytes instanceof Uint8Array)) {
        throw new TypeError("A message is neither text nor bytes");
      }
      this.#events.packet({ json, bytes });
    }
    if (delay === 0) this.#wanted = true;
    else if (delay > 0) this.#timer = setTimeout(() => this.#requestTurn(), Math.min(delay, MAX_TIMER_MS));
  }
}
