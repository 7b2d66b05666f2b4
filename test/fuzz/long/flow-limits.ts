// How much the flow policy follows of what is written while a conversation holds untrusted text.
import { join } from "node:path";
import { expect, test } from "vitest";
import { CallFlow } from "../../../core/host/flow/call.ts";
import { labelChanged } from "../../../core/host/flow/changes.ts";
import { labelFile, readLines, sampleOf } from "../../../core/host/flow/files.ts";
import { Home } from "../../../core/host/home.ts";
import { bounded } from "../../../core/policy/flow/labels.ts";
import { onEnd } from "../../support/lifetime.ts";
import { tempFolder } from "../../support/temp.ts";
import { times } from "../inputs.ts";

const line = (number) => `The quick brown fox jumps over lazy dog ${number}\n`;

function steered(files = {}) {
  const { db } = new Home({ CLAW_HOME: tempFolder() });
  onEnd(() => db.close());
  const call = { workspace: tempFolder(files), sessionId: "a", sessionKey: "a", runId: "a", callId: "a" };
  call.flow = new CallFlow(db, call);
  call.flow.hold([{ label: "untrusted", source: "web" }]);
  function isTraced(text) {
    const reader = new CallFlow(db, { sessionId: "b", callId: "b" });
    readLines(db, reader, text);
    return reader.isLabelled;
  }
  return { db, call, isTraced };
}

test("the files that a command wrote, and those whose lines are noted", async () => {
  const { db, call } = steered(Object.fromEntries(times(21_000, (at) => [`${at}.txt`, line(at)])));
  await labelChanged(db, call, "", { since: 0 });
  const holders = (table) => db.get(`SELECT count(DISTINCT holder) AS count FROM ${table}`).count;
  expect([holders("labels"), holders("labelled_lines")]).toEqual([20_000, 200]);
});

test("the lines that are noted of a file, and looked for in a result", () => {
  const { db, call, isTraced } = steered();
  const write = (name, text) => labelFile(db, join(call.workspace, name), call, sampleOf(Buffer.from(text)));
  write("many", times(1000, line).join(""));
  expect([isTraced(line(199)), isTraced(line(200))]).toEqual([true, false]);
  write("near", `${" ".repeat(255 * 1024)}${line("near")}`);
  write("far", `${" ".repeat(256 * 1024)}${line("far")}`);
  expect([isTraced(line("near")), isTraced(line("far"))]).toEqual([true, false]);
  expect([4999, 5000].map((blanks) => isTraced("\n".repeat(blanks) + line(0)))).toEqual([true, false]);
});

test("the labels that cross to a sandbox", () => {
  const crossing = bounded(times(50_000, (at) => ({ label: "private", source: `${at}` })));
  expect([crossing.length, crossing.filter(({ source }) => source === "many").length]).toEqual([1000, 2]);
});
