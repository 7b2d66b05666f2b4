import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { nextTime, parseMoment } from "../../../extensions/cron/schedule.ts";

const at = Date.parse;
const iso = (time) => time && new Date(time).toISOString().replace(":00.000Z", "Z");
const cron = (expr, tz = undefined) => ({ kind: "cron", expr, tz });
const HOUR = 3_600_000;

test("a daily job in Kuala Lumpur, looked at in the afternoon, runs the next morning", () => {
  const next = nextTime(cron("0 6 * * *", "Asia/Kuala_Lumpur"), at("2027-02-10T17:20+08:00"), "UTC");
  expect(next).toBe(at("2027-02-11T06:00+08:00"));
});

test("an interval keeps its rhythm across a restart", () => {
  const schedule = { kind: "every", everyMs: 3.5 * HOUR, anchorMs: at("2027-02-10T04:42Z") };
  expect(iso(nextTime(schedule, at("2027-02-10T06:08Z"), "UTC"))).toBe("2027-02-10T08:12Z");
});

test("a job with no zone goes by the owner's", () => {
  expect(iso(nextTime(cron("0 17 * * *"), at("2027-01-05T00:00Z"), "America/Los_Angeles"))).toBe("2027-01-05T01:00Z");
});

test("a stagger is the same for a job each time, and within its window", () => {
  const schedule = { ...cron("0 * * * *"), staggerMs: 300_000 };
  const first = nextTime(schedule, at("2027-01-05T00:30Z"), "UTC", "a job");
  expect(first - at("2027-01-05T01:00Z")).toSatisfy((late) => late > 0 && late < 300_000);
  expect(nextTime(schedule, first, "UTC", "a job")).toBe(first + HOUR);
  expect(nextTime(schedule, first - 1, "UTC", "a job")).toBe(first);
});

test.each(["", "* * * *", "61 * * * *", "0 8 * * funday", "2027-01-01T00:00:00", "* * * * * * * *"])(
  "the expression %j is refused with an example",
  (expr) =>
    expect(() => nextTime(cron(expr), 0, "UTC")).toThrow(
      expect.objectContaining({ remedy: expect.stringContaining("0 8") }),
    ),
);

describe("a written time", () => {
  const now = at("2027-01-05T20:00Z");
  test.each([
    ["2027-01-06T17:00", "2027-01-07T01:00Z"],
    ["2027-07-06 17:00:00", "2027-07-07T00:00Z"],
    [" 2027-01-06t17:00z ", "2027-01-06T17:00Z"],
    ["2027-01-06T17:00+0530", "2027-01-06T11:30Z"],
    ["2027-01-06T17:00:00.000-03", "2027-01-06T20:00Z"],
    ["2027-01-06", "2027-01-06T08:00Z"],
    ["17:00", "2027-01-06T01:00Z"],
    ["9:00", "2027-01-06T17:00Z"],
    ["1h30m", "2027-01-05T21:30Z"],
    ["+20m", "2027-01-05T20:20Z"],
    ["2027-03-14T02:30", "2027-03-14T10:30Z"],
    ["2027-11-07T01:30", "2027-11-07T08:30Z"],
  ])("%j in Los Angeles is %s", (written, wanted) => {
    expect(iso(parseMoment(written, "America/Los_Angeles", now))).toBe(wanted);
  });

  test.each([
    "",
    "tomorrow",
    "2027-02-30T10:00",
    "2027-01-06T25:00",
    "2027-01-06T10:00+99",
    "06/01/2027",
    "20",
    "99999999999d",
  ])("%j is refused", (written) => expect(() => parseMoment(written, "UTC", now)).toThrow("Cannot read the time"));
});

describe.each([
  ["America/New_York", "2027-03-14", "2027-11-07"],
  ["Europe/Lisbon", "2027-03-28", "2027-10-31"],
  ["Australia/Lord_Howe", "2027-04-04", "2027-10-03"],
  ["America/Santiago", "2027-04-04", "2027-09-05"],
  ["Pacific/Chatham", "2027-04-04", "2027-09-26"],
])("around both changes of the clocks in %s", (timeZone, ...days) => {
  const clock = new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "short" });
  const day = fc.constantFrom(...days.map(at));
  const timesFrom = (schedule, from, count) => {
    let time = from;
    return Array.from({ length: count }, () => (time = nextTime(schedule, time, "UTC")));
  };
  const check = (property) => fc.assert(property, { seed: 9, numRuns: 12 });

  test("a daily job runs once on each day, at its time or just after a gap", () => {
    const hours = fc.constantFrom(0, 1, 2, 3, 23);
    check(
      fc.property(day, hours, fc.nat(59), (change, hour, minute) => {
        const local = timesFrom(cron(`${minute} ${hour} * * *`, timeZone), change - 60 * HOUR, 5).map((time) =>
          clock.format(time),
        );
        const dates = local.map((text) => at(text.slice(0, 10)));
        expect(dates.slice(1).map((date, index) => date - dates[index])).toEqual(Array(4).fill(24 * HOUR));
        const lateness = local.map((text) => text.slice(11, 13) * 60 + Number(text.slice(14)) - hour * 60 - minute);
        expect(lateness.filter((minutes) => minutes !== 0).length).toBeLessThan(2);
        expect(lateness.every((minutes) => minutes >= 0 && minutes <= 60)).toBe(true);
      }),
    );
  });

  test("the next time does not depend on when a restart asks for it", () => {
    check(
      fc.property(
        day,
        fc.constantFrom("30 1 * * *", "30 2 * * *", "15 1,2 * * *", "*/15 * * * *"),
        fc.nat(36 * 60),
        fc.nat(999),
        (change, expr, minutes, share) => {
          const from = change + (minutes - 18 * 60) * 60_000;
          const next = nextTime(cron(expr, timeZone), from, "UTC");
          expect(next).toBeGreaterThan(from);
          expect(nextTime(cron(expr, timeZone), from + Math.floor(((next - from) * share) / 1000), "UTC")).toBe(next);
        },
      ),
    );
  });

  test("a job of every quarter of an hour neither pauses nor doubles", () => {
    for (const change of days.map(at)) {
      const offsets = Array.from({ length: 60 }, (_, hour) => change + (hour - 24) * HOUR);
      const shift = offsets.find((time) => at(`${clock.format(time + HOUR)}Z`) - at(`${clock.format(time)}Z`) !== HOUR);
      const times = timesFrom(cron("*/15 * * * *", timeZone), shift - HOUR, 14);
      expect(times).toEqual(times.map((_, index) => shift - HOUR + (index + 1) * 900_000));
    }
  });

  test("a local time reads back as itself", () => {
    check(
      fc.property(day, fc.nat(48 * 60), (change, minutes) => {
        const written = clock.format(change + (minutes - 24 * 60) * 60_000);
        expect(clock.format(parseMoment(written, timeZone, 0))).toBe(written);
      }),
    );
  });
});
