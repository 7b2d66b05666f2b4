// V8 optimises a function at about its 400th call. A turn calls hundreds of functions a few times each, and in a burst
// of turns, compiling them takes a fifth of the CPU time and wins little of it back. Busy loops are still optimised soon.
const CALLS = { usual: 400, late: 8000 };

// Only when needed, since a short command has no time to load it.
const v8 = (): typeof import("node:v8") => process.getBuiltinModule("node:v8");
const optimiseAfter = (calls: number): void => v8().setFlagsFromString(`--invocation-count-for-maglev=${calls}`);

/** From now on V8 turns down bytecode that was saved with its usual flags, Node's own included. So load that first. */
export function optimiseLate(): void {
  optimiseAfter(CALLS.late);
}

/** For saving bytecode that a new process is to load. */
export function withUsualFlags<T>(work: () => T): T {
  const before = v8().cachedDataVersionTag();
  optimiseAfter(CALLS.usual);
  const wasLate = v8().cachedDataVersionTag() !== before;
  try {
    return work();
  } finally {
    if (wasLate) optimiseLate();
  }
}
