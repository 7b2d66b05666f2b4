import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, renameSync } from "node:fs";
import { devNull } from "node:os";
import { basename, dirname, join } from "node:path";
import { nodeSnapshotPath } from "../core/host/container/node-snapshot.ts";

/** Makes a start-up snapshot for a Node that has none of its own, and gives its path. */
export function makeNodeSnapshot(flags: readonly string[] = []): string | undefined {
  if (Reflect.get(process.config.variables, "node_use_node_snapshot")) return undefined;
  const path = nodeSnapshotPath(flags);
  if (existsSync(path)) return path;
  mkdirSync(dirname(path), { recursive: true });
  const partial = `${basename(path)}.${process.pid}`;
  const args = [...flags, "--snapshot-blob", partial, "--build-snapshot", devNull];
  // It records its arguments, and containers can read it.
  execFileSync(process.execPath, args, { env: {}, cwd: dirname(path) });
  renameSync(join(dirname(path), partial), path);
  return path;
}
