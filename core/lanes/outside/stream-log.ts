// What an outside agent did, as JSON lines in one file for each session.
import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { appendToLog } from "../../state/log.ts";
import type { HomePaths } from "../../state/paths.ts";

const KEPT_FILES = 200;
const BATCH_MS = 100;

export const logPathOf = ({ logs }: HomePaths, key: string): string =>
  join(logs, "acp", `${key.split(":").at(-1)}.acp-stream.jsonl`);

export function pruneLogs(paths: HomePaths): void {
  const folder = dirname(logPathOf(paths, ""));
  const files = (existsSync(folder) ? readdirSync(folder) : [])
    .map((name) => ({ path: join(folder, name), at: statSync(join(folder, name)).mtimeMs }))
    .sort((a, b) => b.at - a.at);
  for (const { path } of files.slice(KEPT_FILES)) rmSync(path, { force: true });
}

export class StreamLog {
  readonly #path: string;
  readonly #runId: string;
  #lines: string[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(path: string, runId: string) {
    this.#path = path;
    this.#runId = runId;
  }

  /** The caller has taken the secrets out. */
  add(event: object): void {
    this.#lines.push(JSON.stringify({ time: new Date().toISOString(), runId: this.#runId, ...event }));
    this.#timer ??= setTimeout(() => this.flush(), BATCH_MS);
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    try {
      mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
      if (this.#lines.length > 0) appendToLog(this.#path, this.#lines.join("\n"));
    } catch {
      // A full disk costs the log, and not the turn.
    }
    this.#lines = [];
  }
}
