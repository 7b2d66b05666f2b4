import { closeSync, existsSync, fstatSync, openSync, readFileSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { LOG_ARCHIVES, type LogLine, logFileOf } from "../../../core/state/log.ts";
import { homePaths } from "../../../core/state/paths.ts";
import { formatTime, type JsonOption, print, printJson, say } from "../output.ts";
import { logSettingsOf } from "../service/start-failure.ts";

const POLL_MS = 200;

/** Reads a file's lines as they are written, also across its rotation. */
class Tail {
  readonly #file: string;
  readonly #decoder = new TextDecoder();
  #descriptor: number | undefined;
  #partial = "";

  constructor(file: string) {
    this.#file = file;
  }

  newLines(): string[] {
    if (this.#descriptor === undefined && !existsSync(this.#file)) return [];
    this.#descriptor ??= openSync(this.#file, "r");
    // Asked first: once the file has been replaced, what is read next is all that it will ever hold.
    const isReplaced = statSync(this.#file, { throwIfNoEntry: false })?.ino !== fstatSync(this.#descriptor).ino;
    const lines = (this.#partial + this.#decoder.decode(readFileSync(this.#descriptor), { stream: true })).split("\n");
    this.#partial = lines.pop() ?? "";
    if (isReplaced) {
      closeSync(this.#descriptor);
      this.#descriptor = undefined;
    }
    return lines;
  }
}

function show(text: string, json: boolean | undefined): void {
  try {
    const line: LogLine = JSON.parse(text);
    if (json) printJson(line, 0);
    else print(`${formatTime(line.time)} ${line.level.padEnd(5)} ${line.message.replaceAll("\n", "\n  ")}`);
  } catch {
    // A line that a crash or a full disk cut short.
    say(text);
  }
}

export async function logs({ follow, limit, json }: JsonOption & { follow?: boolean; limit: number }): Promise<void> {
  const paths = homePaths(process.env);
  const file = logFileOf(paths, logSettingsOf(paths));
  const tail = new Tail(file);
  let lines = tail.newLines();
  for (let age = 1; age <= LOG_ARCHIVES && lines.length < limit; age++)
    lines = [...new Tail(`${file}.${age}`).newLines(), ...lines];
  if (lines.length === 0) say(`Nothing has been logged to ${file} yet`);
  let hasReader = true;
  process.stdout.once("error", () => {
    hasReader = false;
  });
  for (const line of lines.slice(-limit)) show(line, json);
  while (follow && hasReader) {
    await sleep(POLL_MS);
    for (const line of tail.newLines()) show(line, json);
  }
}
