// The limits of bundled features: heartbeats, jobs, memory, sessions, searches and proposals.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { JobStore } from "../../../extensions/cron/store.ts";
import { withDraft } from "../../../registry/proposals/draft.ts";
import { readProposal } from "../../../registry/proposals/proposal.ts";
import { adminRig } from "../../clients/admin/rig.ts";
import { listen } from "../../support/mcp.ts";
import { call, latch, obedient, said, scenario, sharedChats } from "../../support/scenario.ts";
import { skillFile } from "../../support/skill-runs.ts";
import { writeFiles } from "../../support/temp.ts";
import { MIB, times } from "../inputs.ts";
import { countIn, faultOf, invoke, saying } from "../outcomes.ts";

const chat = sharedChats({
  mayReject: true,
  config: { security: { flow: "off" }, memory: { search: { provider: "none" } } },
});
const LATER = { kind: "at", at: "2099-01-01T00:00:00Z" };

test("what is read of HEARTBEAT.md to see whether it holds a task", async () => {
  async function seesTask(blanks) {
    const files = { "workspace/HEARTBEAT.md": `${"\n".repeat(blanks)}- Look at the tide` };
    const config = { agents: { defaults: { heartbeat: { every: "1s" } } } };
    const { client } = await scenario({ files, config, respond: () => "HEARTBEAT_OK" });
    await expect.poll(() => client.request("last-heartbeat")).toBeTruthy();
    return (await client.request("last-heartbeat")).reason !== "empty-heartbeat-file";
  }
  expect([await seesTask(255 * 1024), await seesTask(50 * MIB)]).toEqual([true, false]);
});

test("a job's arguments and output, and the commands of jobs that run at once", async () => {
  const { client, home, file } = await chat();
  const add = (name, payload, schedule = LATER) =>
    client.send("cron.add", { name, schedule, deleteAfterRun: false, payload: { kind: "command", ...payload } });
  const argv = (count) => faultOf(add(`argv${count}`, { argv: Array(count).fill("a") }));
  expect([await argv(100), await argv(101)]).toEqual(["ok", saying("argv")]);

  const run = async (name, line) => {
    const soon = { kind: "at", at: new Date(Date.now() + 1000).toISOString() };
    return (await add(name, { argv: ["sh", "-c", line] }, soon)).payload.id;
  };
  writeFiles(home.workspace, { "jobs/began": "" });
  const ids = [];
  for (let at = 0; at < 12; at++)
    ids.push(await run(`held${at}`, "echo >> jobs/began; until test -e jobs/go; do sleep 0.5; done; seq 100000"));
  const began = () => readFileSync(file("jobs/began")).length;
  await expect.poll(began).toBeGreaterThanOrEqual(8);
  await client.say(call("exec", { command: "sleep 2" }));
  expect(began()).toBe(8);
  writeFiles(home.workspace, { "jobs/go": "" });
  const results = async () => (await client.request("cron.runs", { id: ids.at(-1) })).entries;
  await expect.poll(results, { timeout: 90_000, interval: 500 }).toHaveLength(1);
  // The history has the start of the result, which is the end of the output.
  const [{ summary }] = await results();
  const output = times(100_000, (at) => `${at + 1}\n`).join("");
  expect([summary.length, output.slice(-20_000).includes(summary), output.slice(-19_000).includes(summary)]).toEqual([
    1000,
    true,
    false,
  ]);
});

test("the history of one job, and of all", async () => {
  const held = new Map();
  const store = new JobStore({
    get: async (key) => held.get(key),
    async update(changes) {
      for (const [key, value] of Object.entries(changes)) value === undefined ? held.delete(key) : held.set(key, value);
    },
    list: async ({ prefix }) => ({
      entries: [...held].flatMap(([key, value]) => (key.startsWith(prefix) ? { value } : [])),
    }),
  });
  const jobs = times(30, (id) => ({ id: `${id}`, state: {} }));
  for (const job of jobs)
    for (let ts = 0; ts < 300; ts++) await store.record(job, { ts }, { keep: job.id === "29" ? 200 : 999 });
  expect([(await store.runs("29")).length, (await store.runs("0")).length, (await store.runs()).length]).toEqual([
    200, 0, 4900,
  ]);
});

test("background commands that keep waking their session", async () => {
  const again = { toolCalls: [{ name: "exec", args: { command: "sleep 0.5", background: true } }] };
  const { client, home } = await chat((seen) => (seen.toolResults.length > 0 ? "Started." : again));
  await client.say("Go");
  const count = (table) => home.query(`SELECT 1 FROM ${table}`).length;
  const state = () => [
    count("runs WHERE id LIKE 'wake-%' AND ended_at"),
    count("background_jobs"),
    count("runs WHERE ended_at IS NULL"),
  ];
  await expect.poll(state).toEqual([5, 0, 0]);
});

test("what distilling reads and adds", async () => {
  const facts = [`- ${"y".repeat(501)}`, ...times(100, (at) => `- Fact ${at}`)].join("\n");
  const { home, model } = await chat(() => facts);
  const today = new Date().toISOString().slice(0, 10);
  writeFiles(home.workspace, { [`memory/${today}.md`]: "z".repeat(100_000), "MEMORY.md": "x".repeat(100_000) });
  const { added } = JSON.parse((await home.warm(["memory", "distil", "--json"])).stdout);
  expect(added).toEqual(times(30, (at) => `- Fact ${at}`));
  expect(model.requests[0].lastUserText.match(/x{99,}|z{99,}/g).map((run) => run.length)).toEqual([20_000, 40_000]);
});

test("a search of memory: its query and its results", async () => {
  const { gateway, home } = await chat();
  writeFiles(home.workspace, Object.fromEntries(times(150, (at) => [`memory/many/${at}.md`, `The lighthouse ${at}`])));
  const found = async (query, maxResults = 100) =>
    countIn(await invoke(gateway, "memory_search", { query, maxResults, minScore: 0 }), '"path"');
  await expect.poll(() => found("lighthouse"), { interval: 500 }).toBe(100);
  expect(await found("lighthouse", 1000)).toBeLessThanOrEqual(100);
  expect([await found(`${".".repeat(1980)} lighthouse`), await found(`${".".repeat(2000)} lighthouse`)]).toEqual([
    100, 0,
  ]);
});

test("a sub-agent's report", async () => {
  const reported = latch();
  const respond = (seen) => {
    if (said(seen).includes("zzzz")) return reported.open(said(seen)) ?? "Noted.";
    return seen.lastUserText.includes("Be wordy") && !said(seen).startsWith("call")
      ? "z".repeat(100_000)
      : obedient(seen);
  };
  const { client } = await chat(respond);
  await client.say(call("sessions_spawn", { task: "Be wordy" }));
  expect(Math.round(countIn(await reported, "z") / 1000)).toBe(20);
});

test("a search of the web", async () => {
  const results = times(50, (at) => ({ title: "Tides", url: `https://a.example/${at}`, content: "z".repeat(5000) }));
  const service = await listen((_request, response) => response.end(JSON.stringify({ results })));
  const config = { tools: { web: { search: { provider: "searxng", searxng: { baseUrl: service.url } } } } };
  const { gateway } = await chat(undefined, { config });
  const text = await invoke(gateway, "web_search", { query: "tides", count: 50 });
  expect(
    text.match(/z{99,}/g)?.map((run) => run.length),
    text,
  ).toEqual(Array(10).fill(1000));
});

test("a proposal's size, parts and files", async () => {
  const { gateway } = await chat();
  const files = (count, size) =>
    times(count, (at) => ({ path: at ? `${at}.md` : "SKILL.md", content: "a".repeat(size) }));
  const args = { name: "tides", kind: "new", reason: "a", files: files(10, 60_000) };
  expect(await invoke(gateway, "skill_propose", args)).toContain("512 KiB");

  const { services, root } = adminRig({ "workspace/skills/tides/SKILL.md": skillFile("tides", "a") });
  async function outcomeOf(proposal, size = 1) {
    const workspace = writeFiles(`${root}/workspace`, {
      "skill-proposals/tides.json": { kind: "fix", reason: "a", ...proposal },
      "skills/tides/large.txt": "old".padEnd(size),
    });
    const draft = async () =>
      withDraft(services.home, { id: "main" }, await readProposal(workspace, "tides"), async () => "ok");
    return draft().catch(String);
  }
  const edit = { path: "large.txt", oldText: "old", newText: "new" };
  for (const [key, each] of Object.entries({ files: files(1, 1)[0], edits: edit, remove: "a" }))
    expect(await outcomeOf({ [key]: Array(51).fill(each) })).toContain("more than 50 items");
  expect([await outcomeOf({ edits: [edit] }, MIB), await outcomeOf({ edits: [edit] }, 2 * MIB)]).toEqual([
    "ok",
    saying("up to 1 MiB"),
  ]);
});

test("bootstrap files, each and together", async () => {
  async function shownWith(defaults) {
    const files = Object.fromEntries(
      ["AGENTS", "SOUL", "TOOLS"].map((name) => [`workspace/${name}.md`, "z".repeat(5 * MIB)]),
    );
    const { client, model } = await scenario({ files, config: { agents: { defaults } } });
    await client.say("Hello");
    return model.requests[0].system.match(/z{99,}/g).map((run) => run.length);
  }
  expect(await shownWith({})).toEqual([20_000, 20_000, 20_000]);
  const together = (await shownWith({ bootstrapMaxChars: 100_000 })).reduce((sum, length) => sum + length);
  expect([together > 140_000, together <= 150_000]).toEqual([true, true]);
});

test("a file on the canvas", async () => {
  const { gateway, home } = await chat();
  const present = (size) => {
    writeFiles(home.workspace, { "canvas/a.html": "a".repeat(size) });
    return invoke(gateway, "canvas", { action: "present", target: "a.html" });
  };
  expect([await present(16 * MIB), await present(17 * MIB)]).toEqual([
    expect.not.stringContaining("16 MiB"),
    saying("may have 16 MiB"),
  ]);
});

test("the jobs that the agent lists, one that it must ask about, and the counts of cron's verbs", async () => {
  const { client, home } = await scenario({ config: { security: { flow: "off" } } });
  const job = (name, command) => ({
    name,
    schedule: { kind: "every", everyMs: 1e9 },
    payload: { kind: "command", command },
  });
  expect((await client.say(call("cron", { action: "add", job: job("long", "a".repeat(1000)) }))).text).toContain(
    "too long to show",
  );
  for (let at = 0; at < 60; at++) await client.request("cron.add", job(`j${at}`, "a"));
  const { text } = await client.say(call("cron", { action: "list" }));
  expect(countIn(text, '"nextRun"')).toBe(50);
  const refusal = async (count) => (await home.cli(["cron", "runs", "--id", "j1", "--limit", `${count}`])).stderr;
  expect([await refusal(1000), await refusal(1001)]).toEqual([
    expect.not.stringContaining("1 to"),
    saying("1 to 1000"),
  ]);
});

test("a waiting message in a history, and a model's name", async () => {
  const held = latch();
  const { client, model } = await scenario({ respond: () => held });
  const isRefused = async (size) =>
    (await client.say(`/model ${"test/".padEnd(size, "a")}`, "other")).text.includes("There is no model");
  expect([await isRefused(300), await isRefused(301)]).toEqual([false, true]);
  await client.request("chat.send", { sessionKey: "main", message: "Hello", idempotencyKey: "a" });
  await expect.poll(() => model.requests.length).toBe(1);
  await client.request("chat.send", { sessionKey: "main", message: "z".repeat(50_000), idempotencyKey: "b" });
  const { runs } = await client.request("chat.history", { sessionKey: "main" });
  expect(runs.at(-1).message).toHaveLength(10_000);
  held.open("Fine.");
});
