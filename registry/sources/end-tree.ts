import { type ChildProcess, spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

/** Each process's id and its parent's. A slim Linux has no `ps`. */
function parentage(): number[][] {
  if (process.platform !== "linux") {
    const lines = String(spawnSync("ps", ["-A", "-o", "pid=,ppid="]).stdout).split("\n");
    return lines.map((line) => line.trim().split(/\s+/).map(Number));
  }
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => {
      try {
        return [Number(pid), Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "latin1"))?.[1])];
      } catch {
        return [];
      }
    });
}

/** Ends a child and all below it. A process group would be simpler, but would cost it the terminal and Ctrl-C. */
export function endTree({ pid: root, exitCode, signalCode, stdout, stderr }: ChildProcess): void {
  // A process that has left the tree may hold these open, and the child counts as running until they close.
  for (const output of [stdout, stderr]) output?.destroy();
  // The id of one that has ended may be another's by now.
  if (root === undefined || exitCode !== null || signalCode !== null) return;
  const [all, tree] = [parentage(), new Set([root])];
  for (const above of tree) for (const [pid, parent] of all) if (pid && parent === above) tree.add(pid);
  for (const pid of tree) {
    try {
      process.kill(pid, "SIGTERM");
    } catch {
      // It has ended by itself.
    }
  }
}
