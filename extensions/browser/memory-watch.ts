// A page that eats memory would take the whole container, and every other tab, with it. So it is ended first.
import { readdirSync, readFileSync } from "node:fs";

const MAX_PAGE_KIB = 1024 * 1024;
const EVERY_MS = 200;

function endIfSwollen(pid: string): void {
  try {
    const status = readFileSync(`/proc/${pid}/status`, "utf8");
    if (Number(/^RssAnon:\s*(\d+)/m.exec(status)?.[1] ?? 0) < MAX_PAGE_KIB) return;
    if (readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("--type=renderer")) process.kill(Number(pid), "SIGKILL");
  } catch {
    // It has ended meanwhile.
  }
}

/** The container has a process table of its own, so all in it are this extension's. */
export function endSwollenPages(isWanted: () => boolean): void {
  setInterval(() => {
    if (isWanted()) for (const name of readdirSync("/proc")) if (/^\d+$/.test(name)) endIfSwollen(name);
  }, EVERY_MS).unref();
}
