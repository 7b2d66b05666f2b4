import { printable } from "../../core/state/log.ts";

export interface JsonOption {
  json?: boolean;
}

/** What a command is for goes to standard output. */
export function print(text = ""): void {
  process.stdout.write(`${printable(text)}\n`);
}

/** Anything else goes to standard error. */
export function say(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function warn(text: string): void {
  say(`warning: ${text}`);
}

/** What `printable` would drop is escaped instead, so that a program still reads the exact text. */
export function jsonText(value: unknown, indent: number): string {
  const escaped = (character: string): string =>
    printable(character) || `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value ?? null, null, indent).replace(/[\u007f-\u009f\p{Cf}]/gu, escaped);
}

export function printJson(value: unknown, indent = 2): void {
  process.stdout.write(`${jsonText(value, indent)}\n`);
}

/** Keeps a stranger's text from starting a line of its own, which could pass for one of ours. */
export function oneLine(text: string, maxLength = Number.POSITIVE_INFINITY): string {
  const line = printable(text).replace(/\s+/g, " ").trim();
  return line.length > maxLength ? `${line.slice(0, maxLength - 1).toWellFormed()}…` : line;
}

export function printTable(rows: string[][]): void {
  const cells = rows.map((row) => row.map((cell) => oneLine(cell)));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, { length }] of row.entries())
      widths[column] = Math.min(48, Math.max(widths[column] ?? 0, length));
  }
  const line = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
  print(cells.map((row) => line(row).trimEnd()).join("\n"));
}

/** Local time, to the second. */
export function formatTime(time: number | string): string {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}

/** A reader that has gone, as `head` does, must not stop an install halfway or take the gateway down. */
export function surviveClosedPipes(): void {
  process.stderr.on("error", () => {});
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code === "EPIPE" || process.exitCode) return;
    say(`claw: Cannot write the output: ${error.message}`);
    process.exitCode = 1;
  });
}
