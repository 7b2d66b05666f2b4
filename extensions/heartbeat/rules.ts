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
const NO_TASK_BLOCKS = [
  /<!--[\s\S]*?(-->|$)/g,
  // A template's front matter, and a heading that is underlined.
  /^\s*---\n(?:title|summary):[\s\S]*?\n---/,
  /^.+\n={3,} *$/gm,
];
const NO_TASK_LINES = [
  // Headings, which also serve as comments, and other comments.
  /^(#+(\s.*)?|\/\/.*|\[(\/\/|comment)\]:.*)$/,
  // Blank lines, rules, fences and bare marks.
  /^([-*+_=>\s]*|(```|~~~) ?\w*)$/,
  // Items that are empty or ticked.
  /^([-*+]|\d+[.)])\s*(\[ ?\]|\[x\].*)?$/i,
];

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
  const text = NO_TASK_BLOCKS.reduce((rest, block) => rest.replace(block, ""), markdown.replace(/\r\n?/g, "\n"));
  return text.split("\n").some((line) => !NO_TASK_LINES.some((pattern) => pattern.test(line.trim())));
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
