import { expect, test } from "vitest";
import { beatsOf, hasTask, isActive } from "../../extensions/heartbeat/rules.ts";
import { chatChoiceOf, parseDuration, withoutAck } from "../../sdk/index.ts";

test.each([
  ["", false],
  ["\uFEFF# Heartbeat\r\n\r\n<!-- one\r\ntwo -->\r\n- [ ]\r\n-\r\n---\r\n", false],
  ["```markdown\n# Keep this empty\n```\n- [X] Done already\n// later", false],
  [
    '---\r\ntitle: "A template"\r\nread_when:\r\n  - Starting\r\n---\r\nTasks\r\n=====\r\n* * *\r\n[//]: # (none)',
    false,
  ],
  ["---\nMail: look at it\n---", true],
  ["<!-- never closed\n- a task", false],
  ["\uFEFF- [ ] Check the inbox\r\n", true],
  ["<!-- a --> Water the plants", true],
  ["#inbox needs a look", true],
])("%j holds a task: %s", (text, wanted) => expect(hasTask(text)).toBe(wanted));

test.each([
  [{ start: "08:00", end: "22:00" }, "12:59", false],
  [{ start: "8:00", end: "22:00" }, "13:00", true],
  [{ start: "22:00", end: "06:00" }, "05:00", true],
  [{ start: "22:00", end: "06:00" }, "11:00", false],
  [{ start: "08:00", end: "24:00", timezone: "UTC" }, "23:59", true],
  [{ start: "08:00", end: "09:00", timezone: "user" }, "13:30", true],
  [{ start: "08:00", end: "08:00" }, "13:00", false],
])("for an owner in New York, %j holds at %s UTC: %s", (activeHours, time, wanted) => {
  expect(isActive({ activeHours }, Date.parse(`2027-01-05T${time}Z`), "America/New_York")).toBe(wanted);
});

test("the default agent beats each half hour, unless some agents have settings of their own", () => {
  const every = (heartbeat, list = []) =>
    [...beatsOf({ agents: { defaults: { heartbeat }, list } }, "main")].map(([id, beat]) => [id, beat.everyMs]);
  expect(every(undefined)).toEqual([["main", 1_800_000]]);
  expect(every({ every: "0m" })).toEqual([]);
  expect(every({ every: "5" }, [{ id: "main" }, { id: "Ops", heartbeat: {} }])).toEqual([["ops", 300_000]]);
});

test.each([
  ["HEARTBEAT_OK", ""],
  ["**HEARTBEAT_OK** All is well.", ""],
  ["Nothing new. HEARTBEAT_OK.\n", ""],
  [`HEARTBEAT_OK ${"a".repeat(301)}`, "a".repeat(301)],
  ["The word HEARTBEAT_OK means all is well", "The word HEARTBEAT_OK means all is well"],
])("of the reply %j, %j is sent", (reply, wanted) => expect(withoutAck(reply)).toBe(wanted));

test("durations and chats are read as people write them", () => {
  const written = ["90s", "1H 30m", "500ms", "1.5d", "", "5", "5 minutes", "-1h"];
  expect(written.map((text) => parseDuration(text))).toEqual([
    90_000,
    5_400_000,
    500,
    129_600_000,
    ...Array(4).fill(undefined),
  ]);
  expect(chatChoiceOf({ channel: "last" })).toBe("owner");
  expect(chatChoiceOf({ channel: "telegram", to: "-100:topic:7" })).toEqual({
    channel: "telegram",
    target: "-100",
    threadId: "7",
  });
});
