// The seam between the supervisor and a way of running code: something that carries packets and can die.
import type { ClawError } from "../../../sdk/protocol/error.ts";
import type { Packet } from "../../../sdk/protocol/packet.ts";

export type Confinement = "bubblewrap" | "node-permissions" | "container";

export interface Limits {
  /** The heap and buffers of one isolate. */
  isolateMemoryMb: number;
  /** Resident memory of a host with one isolate. Each further one adds half of `isolateMemoryMb`. */
  hostMemoryMb: number;
  /** CPU time that an extension may use without once waiting for something. */
  stallMs: number;
  heartbeatMs: number;
  /** Heartbeats in a row that a host may leave unanswered. */
  missedHeartbeats: number;
  /** What is read from one host. A faster one is made to wait. */
  messagesPerSecond: number;
  bytesPerSecond: number;
  /** Bytes that may wait for a host to read them. */
  queuedBytes: number;
  activationMs: number;
  idleMs: number;
  /** The wait before the first restart, which doubles with each further crash. */
  backoffMs: number;
  /** This many crashes within the window quarantine an extension. */
  quarantineCrashes: number;
  crashWindowMs: number;
}

export const DEFAULT_LIMITS: Readonly<Limits> = {
  isolateMemoryMb: 256,
  hostMemoryMb: 768,
  stallMs: 10_000,
  heartbeatMs: 1000,
  missedHeartbeats: 20,
  messagesPerSecond: 20_000,
  bytesPerSecond: 256 * 1024 * 1024,
  queuedBytes: 192 * 1024 * 1024,
  activationMs: 30_000,
  idleMs: 15 * 60_000,
  backoffMs: 250,
  quarantineCrashes: 3,
  crashWindowMs: 10 * 60_000,
};

export interface Death {
  /**
   * `self`: this extension did it. `neighbour`: another in the same process did. `shared`: one of several in the
   * process may have. `outside`: something else ended a process that it had to itself.
   */
  blame: "self" | "neighbour" | "shared" | "outside";
  /** A clause such as "it ran out of memory". */
  cause: string;
}

export interface CarrierEvents {
  packet(packet: Packet): void;
  /** Something went wrong that the extension survived. */
  problem(text: string): void;
  /** What its process wrote to standard output or error. */
  printed(text: string): void;
  /** One of these two, at most once, and never after `end`. */
  died(death: Death): void;
  /** It cannot run, or run on, through no fault of its own. */
  withdrawn(error: ClawError): void;
}

export interface Carrier {
  readonly pid: number | undefined;
  readonly confinement: Confinement;
  send(packet: Packet): void;
  end(): void;
  /** Before and after each use: brings its files up to date. False when a new one should take its place. */
  refresh?(): Promise<boolean>;
  /** Resolves, after its end, once its files are in place. */
  readonly gone?: Promise<void>;
}

export interface Runtime {
  /** Returns at once, and keeps what is sent until the code can take it. No event fires before it has returned. */
  start(code: { script: Promise<string>; shared: boolean }, events: CarrierEvents): Carrier;
  prewarm(): void;
  /** Resolves when none of its processes is left. */
  close(): Promise<void>;
}
