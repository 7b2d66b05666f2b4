// Node's own builds start from a snapshot of their booted state. conda-forge's have none, which doubles the time that
// a container's agent takes to start. So the build makes one, of an empty script.
import { hash } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import { INSTALL_ROOT } from "../../state/paths.ts";

/** Where the running Node's snapshot is, if it was made. It fits no other Node, and no other V8 flags. */
export function nodeSnapshotPath(flags: readonly string[] = []): string {
  const { size, mtimeMs } = statSync(process.execPath);
  const identity = [process.execPath, process.version, size, mtimeMs, ...flags].join();
  return join(INSTALL_ROOT, ".setup", "node-snapshots", hash("sha256", identity).slice(0, 16));
}
