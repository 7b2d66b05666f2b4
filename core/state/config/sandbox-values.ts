// What the `sandbox` keys hold that a schema cannot describe: sizes, folders, and keys that have no effect here.
import type { Report } from "./conform.ts";
import { type KeyPath, valueAt } from "./key-path.ts";

const MIB = 2 ** 20;
const LEAST_BYTES = { memory: 64 * MIB, diskGrowth: MIB };

/** Bytes, from a size as Docker writes it: its units are powers of 1024. NaN for anything else. */
export function parseSize(written: string | number): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?(?:([kmgt])i?)?b?$/.exec(`${written}`.trim().toLowerCase()) ?? [];
  return Math.floor(Number(amount) * 1024 ** (unit ? "kmgt".indexOf(unit) + 1 : 0));
}

export function parseBind(written: string): { source: string; target: string; writable: boolean } | undefined {
  const [, source, target, mode] = /^((?:~(?=[/:])|\/)[^:]*):(\/[^:]+)(?::(ro|rw))?$/i.exec(written.trim()) ?? [];
  return source && target ? { source, target, writable: mode?.toLowerCase() !== "ro" } : undefined;
}

/** For each key that could loosen a container: the value that does not, and what claw does instead. */
const FIXED: Record<string, [harmless: string, instead: string]> = {
  network: ["none", "A container reaches granted hosts through claw's proxy: claw grants add agent:<id> --net <host>"],
  readOnlyRoot: ["true", "The system is always read-only. npm, pip and uv install into the container's lasting home"],
  capDrop: ["all", "A container never has any capability"],
  seccompProfile: ["", "claw always applies a seccomp filter of its own choice"],
  apparmorProfile: ["", "The engine's default profile applies"],
};

function checkSandbox(config: unknown, path: KeyPath, fail: Report, warn: Report): void {
  const docker = [...path, "docker"];
  for (const [key, least] of Object.entries(LEAST_BYTES)) {
    const at = [...(key === "memory" ? docker : path), key];
    const value = valueAt(config, at);
    if ((typeof value !== "string" && typeof value !== "number") || parseSize(value) >= least) continue;
    fail(at, { message: `must be a size of ${least / MIB}m or more`, remedy: 'Write it as "512m" or "2g"' });
  }
  const binds = valueAt(config, [...docker, "binds"]);
  for (const [index, bind] of Array.isArray(binds) ? binds.entries() : []) {
    if (typeof bind !== "string" || parseBind(bind)) continue;
    const remedy = "Write it as /host/path:/path/inside, with :ro or :rw after it if you like";
    fail([...docker, "binds", index], { message: "is not a pair of absolute paths", remedy });
  }
  for (const [key, [harmless, remedy]] of Object.entries(FIXED)) {
    const value = valueAt(config, [...docker, key]);
    if (`${value ?? harmless}`.toLowerCase() !== harmless) warn([...docker, key], { message: "has no effect", remedy });
  }
}

/** Checks what a schema cannot say. Runs beside the schema's check, so any key may have any type. */
export function checkSandboxes(config: unknown, fail: Report, warn: Report): void {
  const agents = ["list", "entries"].flatMap((group) =>
    Object.keys(valueAt(config, ["agents", group]) ?? {}).map((key) => [group, group === "list" ? Number(key) : key]),
  );
  for (const agent of [["defaults"], ...agents]) checkSandbox(config, ["agents", ...agent, "sandbox"], fail, warn);
}
