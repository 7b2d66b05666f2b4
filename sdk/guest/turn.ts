// The guest's event loop: packets in, due timers, packets out. `Turn` in the protocol says how the host drives it.
import type { FlatPackets, Instant, Turn } from "../protocol/bridge.ts";
import type { Packet } from "../protocol/packet.ts";
import { compact } from "./native.ts";

interface Timer {
  at: number;
  repeatMs: number | undefined;
  run(): void;
}

/** Past this, what is left waits for the next turn, and so for the gateway to have read this one's. */
const TURN_BYTES = 4 * 1024 * 1024;

/** No turn may compute for longer, so a greater difference means that the date was set. */
const LONGEST_TURN_MS = 10_000;

const timers = new Map<number, Timer>();
const outbox: FlatPackets = [];
let due: number[] = [];
let lastTimer = 0;
let inTurn = false;
let wakeHost = (): void => {};

let turnBegan: Instant = [0, Date.now()];

/** The host's monotonic clock. An isolate has only the date, which serves within a turn. */
export function steadyNow(): number {
  const [steady, date] = turnBegan;
  return steady + Math.min(Math.max(Date.now() - date, 0), LONGEST_TURN_MS);
}

function needTurn(): void {
  if (inTurn) return;
  inTurn = true;
  wakeHost();
}

export function send({ json, bytes }: Packet): void {
  outbox.push(json, bytes && compact(bytes));
  needTurn();
}

export function addTimer(run: () => void, delay: unknown, repeats: boolean): number {
  const ms = Math.max(Number(delay) || 0, repeats ? 1 : 0);
  timers.set(++lastTimer, { at: steadyNow() + ms, repeatMs: repeats ? ms : undefined, run });
  needTurn();
  return lastTimer;
}

export function clearTimer(id: unknown): void {
  timers.delete(Number(id));
}

/** Runs a callback whose failure has no caller to go to. */
export function runGuarded(callback: () => void): void {
  try {
    callback();
  } catch (error) {
    console.error("Uncaught", error);
  }
}

/** One a turn, so that the microtasks of each timer run before the next. */
function runDueTimer(): void {
  const now = steadyNow();
  if (due.length === 0 && timers.size > 0) {
    const ready = [...timers].filter(([, { at }]) => at <= now);
    due = ready.sort(([a, first], [b, second]) => second.at - first.at || b - a).map(([id]) => id);
  }
  for (let id = due.pop(); id !== undefined; id = due.pop()) {
    const timer = timers.get(id);
    if (!timer) continue;
    if (timer.repeatMs === undefined) timers.delete(id);
    else timer.at = now + timer.repeatMs;
    runGuarded(timer.run);
    return;
  }
}

function nextDelay(): number {
  if (outbox.length > 0 || due.length > 0) return 0;
  let next = Infinity;
  for (const { at } of timers.values()) next = Math.min(next, at);
  return next === Infinity ? -1 : Math.max(0, Math.ceil(next - steadyNow()));
}

function takeOutgoing(): FlatPackets {
  let count = 0;
  for (let size = 0; count < outbox.length && size < TURN_BYTES; count += 2) {
    size += (outbox[count]?.length ?? 0) + (outbox[count + 1]?.length ?? 0);
  }
  return outbox.splice(0, count);
}

export function createTurn(receive: (packet: Packet) => void, wake: () => void): Turn {
  wakeHost = wake;
  return (arrived, at = turnBegan) => {
    turnBegan = at;
    inTurn = arrived !== undefined;
    if (!arrived) {
      const packets = takeOutgoing();
      return [nextDelay(), packets];
    }
    runDueTimer();
    for (let index = 0; index < arrived.length; index += 2) {
      receive({ json: arrived[index] as string, bytes: arrived[index + 1] as Uint8Array | undefined });
    }
    return undefined;
  };
}
