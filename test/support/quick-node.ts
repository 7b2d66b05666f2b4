// Node's own builds start from a snapshot of its booted state. conda-forge's have none, and spend a third of a short
// command on booting. The tests start claw many hundred times, so they make the missing snapshot, of an empty script.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { COMPILE_CACHE, SETUP } from "../../bin/places.js";

/** V8 starts with a small heap, and collects again and again while it grows, and when idle. Tests can spare the memory. */
export const ROOMY_HEAP = ["--min-semi-space-size=16", "--initial-old-space-size=256", "--no-memory-reducer"];

function prepare() {
  if (process.config.variables.node_use_node_snapshot) return { args: ROOMY_HEAP, env: {} };
  const identity = [process.execPath, process.version, statSync(process.execPath).mtimeMs, ...ROOMY_HEAP].join();
  const name = createHash("sha256").update(identity).digest("hex").slice(0, 16);
  const folder = join(SETUP, "quick-node", name);
  const blob = join(folder, "snapshot");
  if (!existsSync(blob)) {
    mkdirSync(folder, { recursive: true });
    const partial = `${blob}.${process.pid}`;
    execFileSync(process.execPath, [...ROOMY_HEAP, "--snapshot-blob", partial, "--build-snapshot", "/dev/null"], {
      env: {},
    });
    renameSync(partial, blob);
  }
  // V8 refuses code that was cached under another snapshot, so the two would keep overwriting each other's.
  return { args: [...ROOMY_HEAP, "--snapshot-blob", blob], env: { NODE_COMPILE_CACHE: join(COMPILE_CACHE, name) } };
}

let prepared: ReturnType<typeof prepare> | undefined;

/** What to add to the arguments and environment of `process.execPath`. */
export const quickNode = () => (prepared ??= prepare());
