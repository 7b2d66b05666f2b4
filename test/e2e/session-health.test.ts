// Nothing that a client, a model or a plugin sends may leave a session unable to answer, or without its past.

import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { modelConfig } from "../support/gateway.ts";
import { call, configureForTest, latch, obedient, said, scenario, sharedChats } from "../support/scenario.ts";

/** Makes the gateway's database refuse some writes, until the returned function is called. */
function failWrites(home, when) {
  const execute = (sql) => new Sqlite(join(home.path, "claw.sqlite")).exec(sql).close();
  execute(`CREATE TRIGGER failing BEFORE ${when} BEGIN SELECT RAISE(ABORT, 'the write failed'); END`);
  return () => void execute("DROP TRIGGER failing");
}

const chat = sharedChats();
const texts = async (client) => (await client.history()).map(({ content }) => content[0].text);
const holding = (seen) => (said(seen) === "hang" ? latch() : obedient(seen));

test("usage that a provider leaves at zero is estimated, and absurd usage does not wedge the session", async () => {
  const usage = { none: { input: 0, output: 0 }, absurd: { input: 1e30, output: 1e30 } };
  const { client } = await chat((seen) => ({ text: "noted", usage: usage[said(seen)] }));
  await client.say("none");
  expect((await client.say("/status")).text).toMatch(/Context: [1-9][\s\S]*: [1-9][\d,]* tokens in, [1-9]\d* out/);
  expect(await client.say("absurd")).toMatchObject({ status: "ok", text: "noted" });
  expect((await client.say("next")).text).toBe("noted");
});

test("an answer that the database will never take ends in an error, and the session goes on", async () => {
  const { client, home } = await chat();
  onTestFinished(failWrites(home, "INSERT ON entries WHEN new.body LIKE '%echo cursed%'"));
  expect(await client.say("cursed")).toMatchObject({ status: "error", text: expect.stringContaining("write failed") });
  expect((await client.say("next")).text).toBe("echo next");
});

test("a call that the provider will not take back is not sent again in later turns", async () => {
  const respond = (seen) => {
    const calls = seen.messages.flatMap(({ toolCalls = [] }) => toolCalls);
    return calls.some(({ args }) => "poison" in args) ? { status: 400 } : obedient(seen);
  };
  const { client } = await chat(respond);
  expect((await client.say(call("read", { path: "SOUL.md", poison: 1 }))).text).toMatch(/failed \(400\)/);
  expect((await client.say("next")).text).toBe("echo next");
});

test("without compaction, a turn whose results filled the window is still there for the next message", async () => {
  const respond = (seen) => {
    const step = seen.toolResults.length;
    if (said(seen) !== "study the notes") return "noted";
    return step < 10 ? { toolCalls: [{ name: "read", args: { path: `n${step}.txt` } }] } : "The answer is 42";
  };
  const notes = Array.from({ length: 10 }, (_, index) => [`workspace/n${index}.txt`, "some words\n".repeat(900)]);
  const { client, home, model } = await chat(respond, {
    config: { agents: { defaults: { compaction: { enabled: false } } } },
    files: Object.fromEntries(notes),
  });
  configureForTest(home, modelConfig(model, { entry: { contextWindow: 8000 } }));
  expect((await client.say("study the notes")).text).toBe("The answer is 42");
  await client.say("why?");
  expect(JSON.stringify(model.requests.at(-1).messages)).toMatch(/study the notes.*The answer is 42.*why\?/);
});

test("a command that cannot be accepted changes nothing", async () => {
  const { client, home, model } = await chat(holding);
  await client.say("one");
  const running = await client.post("hang");
  await expect.poll(() => model.requests.length).toBe(2);
  const refused = async (message) =>
    (await client.send("chat.send", { sessionKey: client.session, message, idempotencyKey: message })).error?.message;

  const mend = failWrites(home, "INSERT ON runs");
  for (const message of ["/new", "/new hello", "/stop"]) expect(await refused(message)).toMatch(/write failed/);
  mend();
  await Promise.all(Array.from({ length: 499 }, () => client.post("waiting")));
  expect(await refused("/new hello")).toMatch(/Too many messages/);
  expect(await texts(client)).toEqual(["one", "echo one", "hang"]);
  expect((await client.request("status")).runs).toMatchObject({ running: 1, queued: 499 });

  expect((await client.say("/new")).text).toBe("Started a new conversation.");
  expect((await client.wait(running)).text).toBe("Stopped.");
  expect(await texts(client)).toEqual([]);
});

test("runs that were stopped just before kill -9 stay stopped", async () => {
  const { client, home, gateway, model } = await scenario({ respond: holding });
  const runs = [await client.post("hang"), await client.post("waiting")];
  await expect.poll(() => model.requests.length).toBe(1);
  // Holds the gateway at the moment between the acknowledgement and the record of their ends.
  const mend = failWrites(home, "UPDATE OF ended_at ON runs");
  expect((await client.request("chat.abort", { sessionKey: "main" })).runIds).toEqual(runs);
  await gateway.stop("SIGKILL");
  mend();

  model.respond = obedient;
  const again = await (await home.start()).connect();
  expect((await Promise.all(runs.map(again.wait))).map(({ text }) => text)).toEqual(["Stopped.", "Stopped."]);
  expect(model.requests).toHaveLength(1);
});
