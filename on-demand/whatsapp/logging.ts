// What the libraries may write to claw's log: their words, and never the objects beside them, which hold keys and messages.
import type { SocketConfig } from "baileys";

const ignore = (): void => {};

/** libsignal prints whole sessions, private keys included, each time that one is opened or closed. */
export function keepKeysOutOfLog(): void {
  console.info = ignore;
  const { warn } = console;
  console.warn = (...parts: unknown[]): void => warn(...parts.filter((part) => typeof part === "string"));
}

function note(first: unknown, words?: string): void {
  console.debug(`Baileys: ${typeof first === "string" ? first : words}`);
}

export const logger: SocketConfig["logger"] = {
  level: "warn",
  child: () => logger,
  trace: ignore,
  debug: ignore,
  info: ignore,
  warn: note,
  error: note,
};
