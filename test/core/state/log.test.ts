import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { createLogger } from "../../../core/state/log.ts";
import { tempFolder } from "../../support/temp.ts";

function logger(settings, { env = {}, files = {}, quiet = false } = {}) {
  const root = tempFolder(files);
  const shown = [];
  const write = vi.spyOn(process.stderr, "write").mockImplementation((text) => shown.push(text) > 0);
  onTestFinished(() => write.mockRestore());
  const scrub = (text) => text.replaceAll("hunter2", "***");
  const log = createLogger({ env: { CLAW_HOME: root, ...env }, settings: () => settings, scrub, quiet });
  const kept = (name = "logs/gateway.log") =>
    readFileSync(join(root, name), "utf8")
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line).message);
  return { log, root, shown, kept };
}

test("rotation keeps the newest lines whole and in order, in at most six files within the limit", () => {
  const texts = fc.array(fc.string({ unit: "grapheme", maxLength: 60 }), { minLength: 1, maxLength: 60, size: "max" });
  const keepsThem = fc.property(texts, fc.integer({ min: 1, max: 600 }), (messages, maxFileBytes) => {
    const { log, root, kept } = logger({ file: "mine/claw.log", maxFileBytes }, { quiet: true });
    for (const message of messages) log.info(message);
    const names = readdirSync(join(root, "mine")).map((name) => `mine/${name}`);
    const all = names.toSorted().reverse().flatMap(kept);
    expect(all).toEqual(names.length < 6 ? messages : messages.slice(-all.length));
    expect(names.length).toBeLessThanOrEqual(6);
    for (const name of names) {
      const { size, mode } = statSync(join(root, name));
      expect([size <= maxFileBytes || kept(name).length === 1, mode & 0o777]).toEqual([true, 0o600]);
    }
  });
  fc.assert(keepsThem, { seed: 12, numRuns: 25 });
});

test.each([
  [{ level: "warn" }, {}, ["warn"], ["warn"]],
  [{ level: "warn", consoleLevel: "debug" }, {}, ["warn"], ["debug", "info", "warn"]],
  [{ level: "debug", consoleLevel: "error" }, {}, ["debug", "info", "warn"], []],
  [{ level: "error", consoleLevel: "error" }, { OPENCLAW_LOG_LEVEL: "INFO" }, ["info", "warn"], ["info", "warn"]],
])("with %o and %o, the file has %o and the console %o", (settings, env, inFile, onConsole) => {
  const { log, shown, kept } = logger({ ...settings, consoleStyle: "json" }, { env });
  for (const level of ["debug", "info", "warn"]) log[level](level);
  expect([kept(), shown.map((line) => JSON.parse(line).message)]).toEqual([inFile, onConsole]);
});

test.each([
  ["compact", /^warn: \*\*\*\[2J\n {2}error: forged\n$/],
  ["pretty", /^\d\d:\d\d:\d\d \S*warn\S*: \*\*\*\[2J\n {2}error: forged\n$/],
  ["json", /^\{"time":"\S+Z","level":"warn","message":"\*\*\*\[2J\\nerror: forged"\}\n$/],
])("the style %s shows no secret, no control character and no forged line", (consoleStyle, form) => {
  const { log, shown } = logger({ consoleStyle });
  log.warn("hunter2\u009b\u001b[2J\nerror: forged");
  expect(shown.join("")).toMatch(form);
});

test("a file that cannot be written is reported once, and a folder in its place is never moved", () => {
  const settings = { file: "workspace", maxFileBytes: 1 };
  const { log, shown, root, kept } = logger(settings, { files: { "workspace/a.md": "" }, quiet: true });
  for (const text of ["one", "two"]) log.info(text);
  expect([shown, readdirSync(root)]).toEqual([[expect.stringContaining("Cannot write the log to")], ["workspace"]]);
  settings.file = "claw.log";
  log.info("three");
  expect(kept("claw.log")).toEqual(["three"]);
});
