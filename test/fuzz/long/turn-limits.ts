// The limits on one turn and on what it leads to, in the core alone, with functions in place of the model and the tools.
import { expect, test } from "vitest";
import { estimateTokens } from "../../../core/context/tokens.ts";
import { ExtensionRuns } from "../../../core/lanes/background/extension-runs.ts";
import { descend } from "../../../core/lanes/background/lineage.ts";
import { OWNER } from "../../../core/lanes/run.ts";
import { innerGateway, textOf } from "../../support/inner-gateway.ts";
import { onEnd } from "../../support/lifetime.ts";
import { latch } from "../../support/scenario.ts";
import { tempFolder, writeFiles } from "../../support/temp.ts";
import { times } from "../inputs.ts";
import { countIn } from "../outcomes.ts";

function core(model = "test/large", folder = tempFolder()) {
  const inner = innerGateway(folder, { model });
  onEnd(() => inner.close());
  let calls = 0;
  inner.tool = () => `Result ${++calls}`;
  const shown = (kind) =>
    inner.requests.flatMap((each) => (each.kind === kind ? each.messages.map(textOf).join("\n") : []));
  return Object.assign(inner, { shown });
}

test.each([
  ["the same call", () => "a", 25, "same call 25 times"],
  ["ever new calls", (step) => `${step}`, 250, "limit of 250 steps"],
])("a model that makes %s without end", async (_, pathAt, steps, says) => {
  const inner = core();
  inner.respond = () => [["read", { path: pathAt(inner.requests.length) }]];
  expect((await inner.say("Go")).text).toContain(says);
  expect(inner.requests).toHaveLength(steps);
});

test("a memory flush that does not end, and what a summary sees of a tool's result", async () => {
  const inner = core();
  const writing = () => [["write", { path: `memory/${inner.requests.length}.md`, content: "a" }]];
  inner.tool = () => "z".repeat(10_000);
  inner.respond = ({ kind }) => (kind === "flush" || inner.requests.length === 1 ? writing() : "Fine.");
  for (const text of ["Write", "Thanks", "More ".repeat(500), "/compact"]) await inner.say(text);
  expect(inner.shown("flush")).toHaveLength(8);
  expect(
    inner
      .shown("summary")[0]
      .match(/z{99,}/g)
      .map((run) => run.length),
  ).toEqual([1500, 1500]);
});

test("the backlog that is summarised after a change to a small model", async () => {
  const inner = core();
  await inner.say("Hello");
  const { services } = inner;
  const [{ id }, [entry]] = [services.sessions.find("agent:main:main"), inner.entries()];
  // Of about 1,000 tokens each.
  const message = (at) => ({ role: "user", content: [{ type: "text", text: `#${at} ${"some ".repeat(800)}` }] });
  services.db.commit(() =>
    times(1000, (at) => services.transcripts.append(id, `run${at}`, { source: entry.source, message: message(at) })),
  );
  inner.configure({ model: "test/small" });
  await inner.say("Still there?");
  const read = new Set(inner.shown("summary").join().match(/#\d+/g));
  expect([read.has("#990"), read.has("#780"), read.has("#650")]).toEqual([true, true, false]);
});

test("the messages between tries of a summary that keeps failing", async () => {
  const inner = core("test/small");
  inner.respond = ({ kind }) => (kind === "summary" ? { failure: { kind: "invalid", status: 400 } } : "NO_REPLY");
  const tried = [];
  for (let at = 0; at < 100; at++) {
    inner.requests.length = 0;
    await inner.say("some words ".repeat(320));
    if (inner.shown("summary").length > 0) tried.push(at);
  }
  expect(tried.slice(1, 9).map((at, index) => at - tried[index] - 1)).toEqual([0, 0, 1, 3, 7, 15, 15, 15]);
});

test("a provider that finds every request too large", async () => {
  const inner = core();
  for (let at = 0; at < 30; at++) await inner.say("some words ".repeat(1000));
  inner.requests.length = 0;
  inner.respond = ({ kind }) => (kind === "chat" ? { failure: { kind: "overflow", status: 400 } } : "Fine.");
  expect((await inner.say("Hello")).status).toBe("error");
  expect(inner.shown("chat")).toHaveLength(4);
});

test("the runs that one message leads to", async () => {
  const inner = core();
  const { services } = inner;
  await inner.say("Hello");
  const parent = services.runner.find(inner.entries()[0].runId);
  function spawn(at) {
    const sessionKey = `agent:main:subagent:${at}`;
    const options = descend({ principal: "plugin:a", request: { lane: "subagent" }, sessionKey, parent }, services);
    const content = [{ type: "text", text: "a" }];
    services.runner.submit({
      ...OWNER,
      id: `child${at}`,
      sessionKey,
      lane: "subagent",
      parentId: parent.id,
      options,
      content,
    });
  }
  times(100, spawn);
  expect(() => spawn(100)).toThrow("already led to 100 runs");
});

test("a run that is under way at each of many restarts", async () => {
  const folder = tempFolder();
  let asked = 0;
  for (let life = 0; life < 40; life++) {
    const [inner, reached] = [innerGateway(folder, { model: "test/large" }), latch()];
    inner.respond = (_request, { signal }) => {
      reached.open(++asked);
      return new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
    };
    const { runner } = inner.services;
    runner.recover();
    if (life === 0) inner.say("Hello").catch(() => {});
    const [{ id }] = runner.unfinished("agent:main:main");
    const { outcome } = await Promise.race([reached, runner.wait(id, new AbortController().signal)]);
    await inner.close();
    if (outcome) return expect([asked, outcome.text]).toEqual([25, expect.stringContaining("restarted 25 times")]);
  }
  expect.unreachable();
});

test("the tools that one search finds, and the daily notes that a session begins with", async () => {
  const folder = tempFolder();
  const today = new Date().toISOString().slice(0, 10);
  const inner = core("test/large", folder);
  inner.configure({ userTimezone: "UTC" });
  writeFiles(
    folder,
    Object.fromEntries(times(30, (at) => [`.claw/workspace/memory/${today}-${at}.md`, "A noted thing"])),
  );
  inner.respond = () =>
    inner.requests.length === 1 ? [["tool_search", { query: "a the of session file image message" }]] : "Fine.";
  await inner.say("Hello");
  expect(countIn(inner.shown("chat")[0], "A noted thing")).toBe(10);
  expect(textOf(inner.requests[1].messages.at(-1)).match(/^\{"id"/gm)).toHaveLength(8);
});

test("the focus of a summary", async () => {
  const inner = core();
  for (const text of ["Hello", "Thanks", "More ".repeat(500), `/compact ${"zzz ".repeat(5000)}`]) await inner.say(text);
  const shown = JSON.stringify(inner.requests.find(({ kind }) => kind === "summary"));
  expect(Math.round(estimateTokens(/(zzz ?)+/.exec(shown)[0]) / 10)).toBe(50);
});

test("the runs that an extension lists of those it started", async () => {
  const inner = core();
  const { services } = inner;
  await inner.say("Hello");
  const { id: parentId, sessionKey } = services.runner.find(inner.entries()[0].runId);
  inner.respond = () => "z".repeat(9000);
  const child = {
    ...OWNER,
    sender: "plugin:a",
    lane: "nested",
    parentId,
    options: {},
    content: [{ type: "text", text: "a" }],
  };
  times(120, (at) => services.runner.submit({ ...child, id: `child${at}`, sessionKey: `agent:main:child${at}` }));
  const runs = new ExtensionRuns({ runner: () => services.runner, forRuns: () => services });
  const lengths = () => runs.children("plugin:a", { sessionKey, authority: [] }).map(({ text }) => text.length);
  await expect.poll(lengths).toEqual(Array(100).fill(4000));
});
