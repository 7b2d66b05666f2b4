import { describe, expect, test } from "vitest";
import { needsAlert, nextAfter } from "../../../extensions/cron/outcome.ts";
import { checkFuture, patched, readJob } from "../../../extensions/cron/read-job.ts";

const now = Date.parse("2027-01-05T20:00Z");
const here = { now, zone: "UTC" };
const hourly = { schedule: { everyMs: 3_600_000 }, payload: { message: "Look" } };
const read = (job) => readJob({ ...hourly, ...job }, here);

test("kinds, a name, a session and a delivery are worked out", () => {
  expect(read({})).toMatchObject({
    name: "Look",
    enabled: true,
    schedule: { kind: "every", anchorMs: now },
    sessionTarget: "isolated",
    delivery: { mode: "announce" },
  });
  expect(read({ schedule: { at: "20m" }, payload: { text: "Oven" } })).toMatchObject({
    sessionTarget: "main",
    deleteAfterRun: true,
  });
});

test("an older client's delivery in the payload counts", () => {
  expect(read({ payload: { message: "Look", channel: "slack", to: "C1" } }).delivery).toMatchObject({
    channel: "slack",
    to: "C1",
  });
  expect(read({ payload: { message: "Look", deliver: false } }).delivery.mode).toBe("none");
});

test("a command's arguments stay text", () => {
  expect(read({ payload: { argv: ["echo", "it's $(id)"] } }).payload.command).toBe(`'echo' 'it'\\''s $(id)'`);
});

test.each([
  [{ schedule: {} }, "needs a schedule"],
  [{ schedule: { everyMs: 5 } }, "from 1000"],
  [{ schedule: { everyMs: "soon" } }, "whole number"],
  [{ schedule: { expr: "0 8 * * *", tz: "Mars/Olympus" } }, "no time zone"],
  [{ payload: { kind: "script" } }, "Choose from"],
  [{ payload: { message: "x".repeat(100_001) } }, "at most 100000"],
  [{ payload: { message: "Look", toolsAllow: ["read"] } }, "toolsAllow"],
  [{ trigger: { script: "false" } }, "trigger"],
  [{ sessionTarget: "main" }, "systemEvent"],
  [{ payload: { text: "Oven" }, delivery: { to: "a-group" } }, "only the owner"],
  [{ delivery: { mode: "webhook", to: "file:///etc/passwd" } }, "http or https"],
])("a job with %j is refused", (job, words) => {
  expect(() => read(job)).toThrow(expect.toSatisfy(({ message, remedy }) => `${message} ${remedy}`.includes(words)));
});

test("a schedule that would never run is refused", () => {
  expect(() => checkFuture({ kind: "at", at: "2027-01-05T19:00:00Z" }, here)).toThrow("in the past");
  expect(() => checkFuture({ kind: "cron", expr: "0 0 30 2 *" }, here)).toThrow("never comes");
});

test("a patch keeps what it does not name, and a part of another kind replaces the old one", () => {
  const job = read({ schedule: { expr: "0 8 * * *", tz: "Asia/Tokyo" }, payload: { message: "Look", model: "a/b" } });
  const after = (patch) => readJob(patched(job, patch), here);
  expect(after({ name: "New" })).toEqual({ ...job, name: "New" });
  expect(after({ schedule: { expr: "0 9 * * *" } }).schedule).toMatchObject({ expr: "0 9 * * *", tz: "Asia/Tokyo" });
  expect(after({ schedule: { cron: "0 9 * * *" } }).schedule.expr).toBe("0 9 * * *");
  const once = patched(read({ schedule: { at: "1h" } }), { schedule: { atMs: now + 1000 } });
  expect(readJob(once, here).schedule.at).toBe("2027-01-05T20:00:01.000Z");
  expect(after({ payload: { model: null } }).payload).toEqual({ kind: "agentTurn", message: "Look" });
  expect(after({ payload: { text: "Oven" } })).toMatchObject({
    sessionTarget: "main",
    payload: { kind: "systemEvent" },
  });
});

describe("after a failure", () => {
  const settings = { agents: { defaults: { userTimezone: "UTC" } }, cron: {} };
  const failed = (job, state) => ({ ...read(job), id: "a", state });
  const next = (job, mayPass = true) => nextAfter(job, { status: "error", text: "", mayPass }, now, settings);

  test("a frequent job backs off, and keeps to its rhythm", () => {
    const waits = [1, 2, 3, 4, 5, 9].map(
      (consecutiveErrors) => next(failed({ schedule: { everyMs: 20_000 } }, { consecutiveErrors })) - now,
    );
    expect(waits).toEqual([40_000, 60_000, 300_000, 900_000, 3_600_000, 3_600_000]);
  });

  test("a one-time job is tried three more times, and only if that may help", () => {
    const once = (consecutiveErrors) => failed({ schedule: { at: "1s" } }, { consecutiveErrors });
    expect([1, 3, 4].map((errors) => next(once(errors)))).toEqual([now + 30_000, now + 300_000, undefined]);
    expect(next(once(1), false)).toBeUndefined();
  });

  test.each([
    [{ consecutiveErrors: 1, nextRunAtMs: now + 60_000 }, false],
    [{ consecutiveErrors: 2, nextRunAtMs: now + 60_000 }, true],
    [{ consecutiveErrors: 1, nextRunAtMs: now + 86_400_000 }, true],
    [{ consecutiveErrors: 3, nextRunAtMs: now + 60_000, isAlerted: true }, false],
    [{ consecutiveErrors: 2, nextRunAtMs: now + 60_000, lastFailureAlertAtMs: now - 1000 }, false],
  ])("with %j an alert is due: %s", (state, wanted) => {
    expect(needsAlert(failed({}, state), { status: "error" }, now, settings)).toBe(wanted);
    expect(needsAlert(failed({ failureAlert: false }, state), { status: "error" }, now, settings)).toBe(false);
  });

  test("a cap on spending calls for an alert only if the job will not run again", () => {
    const capped = { status: "skipped", run: { failure: "SPEND_CAP" } };
    const alerts = [{}, { nextRunAtMs: now + 1 }].map((state) => needsAlert(failed({}, state), capped, now, settings));
    expect(alerts).toEqual([true, false]);
  });
});
