// When a schedule is due. Nothing here reads a clock.
import { ClawError, describeError, parseDuration } from "claw/sdk";
import { Cron } from "croner";

export type Schedule =
  | { kind: "at"; at: string }
  | { kind: "every"; everyMs: number; anchorMs: number }
  | { kind: "cron"; expr: string; tz?: string; staggerMs?: number };

const DAY_MS = 86_400_000;
const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d?):(\d\d)(?::(\d\d)(\.\d+)?)?)? ?(Z|[+-]\d\d(?::?\d\d)?)?$/i;
const TIME_OF_DAY = /^([01]?\d|2[0-3]):([0-5]\d)$/;

export const invalid = (message: string, remedy?: string): ClawError =>
  new ClawError("INVALID_REQUEST", message, remedy);

export function checkedZone(zone: string): string {
  try {
    new Intl.DateTimeFormat("en", { timeZone: zone }).format(0);
    return zone;
  } catch {
    throw invalid(`There is no time zone "${zone}"`, "Name one such as Europe/Lisbon or UTC");
  }
}

/** As Vixie cron does when the clocks change: a fixed time runs once, after the gap if it falls in one. */
function nextMatch(expr: string, timezone: string, after: number): number | undefined {
  try {
    // The library would take text with a colon for a date.
    if (expr.includes(":")) throw new Error("it holds a colon");
    const cron = new Cron(expr, { timezone, mode: "5-or-6-parts", sloppyRanges: true, fixedTimeRule: "no-wildcard" });
    return cron.nextRun(new Date(after))?.getTime();
  } catch (error) {
    const why = describeError(error).replace(/^.*CronPattern: |\.$/g, "");
    throw invalid(
      `Cannot read the cron expression "${expr}": ${why}`,
      'Write minute, hour, day, month and weekday, as in "0 8 * * 1-5"',
    );
  }
}

function offsetAt(instant: number, timeZone: string): number {
  const name = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" }).format(instant);
  const [, sign = "+", hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(name) ?? [];
  return Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

/** Of a time that comes twice, the first. One that the clocks skip moves on by as much as they did. */
function instantOf(wallClock: number, zone: string): number {
  const [earlier = 0, later = 0] = [-DAY_MS, DAY_MS].map((shift) => wallClock - offsetAt(wallClock + shift, zone));
  return [earlier, later].find((instant) => instant + offsetAt(instant, zone) === wallClock) ?? earlier;
}

/** Reads an ISO time, a time of day or a wait such as `20m`. Without an offset it is in `zone`. */
export function parseMoment(written: string, zone: string, now: number): number {
  const text = written.trim();
  const wait = parseDuration(text.replace(/^(\+|in )/i, ""));
  if (wait !== undefined && wait < 36_500 * DAY_MS) return now + wait;
  if (/^\d{13}$/.test(text)) return Number(text);
  const [, hourOfDay, minuteOfDay] = TIME_OF_DAY.exec(text) ?? [];
  const today = hourOfDay && nextMatch(`${minuteOfDay} ${hourOfDay} * * *`, zone, now);
  if (today) return today;

  const [, date, hour = "0", minute = "00", second = "00", fraction = "", offset] = MOMENT.exec(text) ?? [];
  const local = `${date}T${hour.padStart(2, "0")}:${minute}:${second}${fraction}`;
  const wallClock = Date.parse(`${local}Z`);
  const stated =
    offset && Date.parse(local + offset.toUpperCase().replace(/^(.\d\d):?(\d\d)?$/, (_, h, m = "00") => `${h}:${m}`));
  // Date.parse would take 30 February for 2 March.
  if (Number.isNaN(wallClock) || Number.isNaN(stated) || !new Date(wallClock).toISOString().startsWith(date ?? "")) {
    throw invalid(
      `Cannot read the time "${written}"`,
      "Write it like 2027-03-01T17:00, 2027-03-01T17:00Z, 17:00 or 20m",
    );
  }
  return typeof stated === "number" ? stated : instantOf(wallClock, zone);
}

/** The same for a job every time, and different between jobs. */
function staggerOf(seed: string, windowMs = 0): number {
  const hash = [...seed].reduce((sum, character) => (sum * 31 + character.charCodeAt(0)) % 2_147_483_647, 7);
  return windowMs > 0 ? hash % windowMs : 0;
}

/** The first time after `after`, if there is one. */
export function nextTime(schedule: Schedule, after: number, ownerZone: string, jobId = ""): number | undefined {
  if (schedule.kind === "at") return Date.parse(schedule.at) > after ? Date.parse(schedule.at) : undefined;
  if (schedule.kind === "every") {
    const { anchorMs, everyMs } = schedule;
    return after < anchorMs ? anchorMs : anchorMs + (Math.floor((after - anchorMs) / everyMs) + 1) * everyMs;
  }
  const stagger = staggerOf(jobId, schedule.staggerMs);
  const match = nextMatch(schedule.expr, schedule.tz ?? ownerZone, after - stagger);
  return match === undefined ? undefined : match + stagger;
}
