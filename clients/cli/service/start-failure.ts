// Nobody watches a service's standard error, so why it could not start goes into the log, and is read back from there.
import { readFileSync } from "node:fs";
import { readConfigInUse } from "../../../core/state/config/last-good.ts";
import { createLogger, type LogSettings, logFileOf } from "../../../core/state/log.ts";
import type { HomePaths } from "../../../core/state/paths.ts";
import { describeError } from "../../../sdk/protocol/error.ts";

const PREFIX = "Cannot start: ";

/** A config that cannot be used is a reason to read the log, so then the defaults apply. */
export function logSettingsOf(paths: HomePaths): LogSettings {
  const { errors, loaded } = readConfigInUse(paths, process.env, process.cwd()).reading;
  return errors.length === 0 ? loaded.config.logging : {};
}

export function logStartFailure(paths: HomePaths, error: unknown): void {
  const log = createLogger({ env: process.env, settings: () => logSettingsOf(paths), scrub: String, quiet: true });
  log.error(PREFIX + describeError(error));
}

/** Undefined unless it is the log's last line, and no older than `since`. */
export function lastStartFailure(paths: HomePaths, since = 0): string | undefined {
  const file = logFileOf(paths, logSettingsOf(paths));
  try {
    const lines = readFileSync(file, "utf8").trimEnd();
    const { time, message } = JSON.parse(lines.slice(lines.lastIndexOf("\n") + 1));
    return message.startsWith(PREFIX) && Date.parse(time) >= since ? message.slice(PREFIX.length) : undefined;
  } catch {
    return undefined;
  }
}
