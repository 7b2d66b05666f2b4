// Loaded into a gateway, so that a test sets its date. TEST_CALENDAR names a file that holds how far that is ahead of the
// real one. SIGUSR2 reads it again, and has the alarms look at the time.
import { readFileSync } from "node:fs";

const { setTimeout: set, clearTimeout: clear } = globalThis;
const { now } = Date;
const readOffset = () => Number(readFileSync(process.env.TEST_CALENDAR, "utf8"));
const sleepers = new Map();
let offsetMs = readOffset();

Date.now = () => now() + offsetMs;
globalThis.setTimeout = (callback, ms, ...rest) => {
  if (!/^wake\d*$/.test(callback.name)) return set(callback, ms, ...rest);
  const timer = set(() => sleepers.delete(timer) && callback(), ms);
  sleepers.set(timer, callback);
  return timer;
};
globalThis.clearTimeout = (timer) => {
  sleepers.delete(timer);
  clear(timer);
};

process.on("SIGUSR2", () => {
  offsetMs = readOffset();
  for (const [timer, callback] of [...sleepers]) {
    clearTimeout(timer);
    callback();
  }
});
