/** OpenClaw's other names for a value, and what each means here. */
export const ALIASES: ReadonlyMap<string, string> = new Map([
  ["trace", "debug"],
  ["fatal", "error"],
  ["silent", "error"],
  ["max", "xhigh"],
  ["ultra", "xhigh"],
  ["batched", "first"],
  ["allowall", "open"],
  ["steer+backlog", "steer-backlog"],
]);
