// conda-forge's Node has no start-up snapshot, and spends a third of a short command on booting. The tests start it
// many hundred times, so they give it one.
import { basename, join } from "node:path";
import { COMPILE_CACHE } from "../../bin/places.js";
import { makeNodeSnapshot } from "../../scripts/node-snapshot.ts";

/** V8 starts with a small heap, and collects again and again while it grows, and when idle. Tests can spare the memory. */
export const ROOMY_HEAP = ["--min-semi-space-size=16", "--initial-old-space-size=256", "--no-memory-reducer"];
/** In a short life, most of what V8's best compilers make is never run enough to pay for the making. */
const LATE_OPTIMISING = ["--invocation-count-for-turbofan=50000", "--wasm-tiering-budget=500000000"];
export const V8_FLAGS = [...ROOMY_HEAP, ...LATE_OPTIMISING];

function prepare() {
  const [plain, tuned] = [makeNodeSnapshot(), makeNodeSnapshot(V8_FLAGS)];
  if (!plain) return { args: V8_FLAGS, env: {}, options: "" };
  return {
    args: [...V8_FLAGS, "--snapshot-blob", tuned],
    // V8 refuses code that was cached under another snapshot, so the two would keep overwriting each other's.
    env: { NODE_COMPILE_CACHE: join(COMPILE_CACHE, basename(plain)) },
    options: `--snapshot-blob=${JSON.stringify(plain)}`,
  };
}

let prepared: ReturnType<typeof prepare> | undefined;

/**
 * What to add to the arguments and environment of `process.execPath`. `options` is for `NODE_OPTIONS`, where another
 * program starts it.
 */
export const quickNode = () => (prepared ??= prepare());

/**
 * Makes this Node quick for a program and its children. For claw's own, as not all libraries bear it: under a snapshot,
 * an `import` of node:console has no `Console`.
 */
export function quickEnv(env = {}) {
  const { env: added, options } = quickNode();
  return { ...added, ...env, NODE_OPTIONS: `${env.NODE_OPTIONS ?? ""} ${options}` };
}
