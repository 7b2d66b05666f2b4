// Who beats, when, and whether there is anything to do. Nothing here does I/O.
import { parseDuration } from "claw/sdk";

export interface BeatSettings {
  every?: string;
  activeHours?: { start?: string; end?: string; timezone?: string };
  target?: string;
  to?: string;
  accountId?: string;
  model?: string;
  prompt?: string;
  session?: string;
  lightContext?: boolean;
  isolatedSession?: boolean;
  ackMaxChars?: number;
  timeoutSeconds?: number;
  directPolicy?: string;
}

export interface HeartbeatSettings {
  agents: {
    defaults: { heartbeat?: BeatSettings; userTimezone: string };
    list?: { id: string; heartbeat?: BeatSettings }[];
  };
}

export type Beat = BeatSettings & { everyMs: number };

const MIN_EVERY_MS = 1000;
/** Headings, which also serve as comments, rules, fences, ticked boxes, and list marks with nothing after them. */
const NO_TASK = /^(#+(\s.*)?|\/\/.*|[-*_=]{3,}|(```|~~~)\w*|([-*+]|\d+[.)])\s*(\[ ?\]|\[x\].*)?|)$/i;

/** By agent. If any agent has settings of its own, only such agents beat; otherwise the default one does. */
export function beatsOf(
  { agents: { defaults, list = [] } }: HeartbeatSettings,
  defaultAgentId: string,
): Map<string, Beat> {
  const own = list.filter(({ heartbeat }) => heartbeat);
  const beats = (own.length > 0 ? own : [{ id: defaultAgentId, heartbeat: {} }]).flatMap(
    ({ id, heartbeat }): [string, Beat][] => {
      const settings = { ...defaults.heartbeat, ...heartbeat };
      const everyMs = parseDuration(settings.every ?? "30m", "m");
      return everyMs ? [[id.toLowerCase(), { ...settings, everyMs: Math.max(everyMs, MIN_EVERY_MS) }]] : [];
    },
  );
  return new Map(beats);
}

export function hasTask(markdown: string): boolean {
  const lines = markdown.replace(/<!--[\s\S]*?(-->|$)/g, "").split(/\r\n?|\n/);
  return lines.some((line) => !NO_TASK.test(line.trim()));
}

function minutesOf(clockTime: string): number {
  const [hours = 0, minutes = 0] = clockTime.split(":").map(Number);
  return hours * 60 + minutes;
}

function clockIn(timeZone: string): Intl.DateTimeFormat {
  return new Intl.DateTimeFormat("en-GB", { timeZone, timeStyle: "short", hourCycle: "h23" });
}

/** Hours may run over midnight. `user`, `local` and an unknown zone all mean the owner's. */
export function isActive({ activeHours }: BeatSettings, now: number, ownerZone: string): boolean {
  if (!activeHours) return true;
  const { start = "00:00", end = "24:00", timezone = ownerZone } = activeHours;
  let clock: Intl.DateTimeFormat;
  try {
    clock = clockIn(timezone);
  } catch {
    clock = clockIn(ownerZone);
  }
  const [from, until, minute] = [minutesOf(start), minutesOf(end), minutesOf(clock.format(now))];
  return from <= until ? minute >= from && minute < until : minute >= from || minute < until;
}
