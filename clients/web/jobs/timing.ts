// A schedule as the job form shows it, and back.
import type { Schedule } from "../../../extensions/cron/schedule.ts";

export type Repeat = "daily" | "weekdays" | "every" | "once" | "cron";

export interface Timing {
  repeat: Repeat;
  /** As its field holds it: a time of day, an interval, a date and time in the browser's zone, or an expression. */
  when: string;
}

const INTERVAL_UNITS = Object.entries({ d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 });

export function timingOf(schedule: Schedule): Timing {
  if (schedule.kind === "at") {
    const at = new Date(schedule.at);
    return { repeat: "once", when: new Date(+at - at.getTimezoneOffset() * 60_000).toISOString().slice(0, 16) };
  }
  if (schedule.kind === "every") {
    const [unit, size] = INTERVAL_UNITS.find(([, each]) => schedule.everyMs % each === 0) ?? ["ms", 1];
    return { repeat: "every", when: `${schedule.everyMs / size}${unit}` };
  }
  const [, minute = "", hour = "", days] = /^(\d\d?) (\d\d?) \* \* (\*|1-5)$/.exec(schedule.expr) ?? [];
  if (!days) return { repeat: "cron", when: schedule.expr };
  return { repeat: days === "*" ? "daily" : "weekdays", when: `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}` };
}

/** For `cron.add` and `cron.update`, which say what is wrong with it. */
export function writtenSchedule({ repeat, when }: Timing, tz: string | undefined): object {
  if (repeat === "once") return { kind: "at", at: new Date(when).toISOString() };
  if (repeat === "every") return { kind: "every", every: when };
  if (repeat === "cron") return { kind: "cron", expr: when, tz };
  const [hour, minute] = when.split(":").map(Number);
  return { kind: "cron", expr: `${minute} ${hour} * * ${repeat === "daily" ? "*" : "1-5"}`, tz };
}
