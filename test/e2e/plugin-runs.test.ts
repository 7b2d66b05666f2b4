import { expect, test } from "vitest";
import { call, install, obedient, pluginFiles, sharedChats } from "../support/scenario.ts";

const delegate = `const runId = await call.startRun({ session: args.session, message: args.task });
  return (await claw.runs.wait(runId)).text;`;
const plugins = [pluginFiles("boss", { delegate }, { permissions: { runs: true } })];
const key = "sk-test-0123456789abcdefghijklmnop";
const chat = sharedChats({
  plugins,
  key,
  entry: { input: ["text"] },
  files: { "workspace/diary.txt": "private words" },
});

test("a plugin's run sees its own earlier turns, and none that the owner had in that session", async () => {
  const { client, model } = await chat();
  const lastRequest = (asked) => model.requests.findLast(({ lastUserText }) => lastUserText.endsWith(asked)).messages;
  await client.say(call("delegate", { session: "child", task: "first task" }));
  await client.say(call("read", { path: "diary.txt" }), "plugin:boss:child");
  await client.say(call("delegate", { session: "child", task: "second task" }));
  expect(JSON.stringify(lastRequest("second task"))).toContain("echo first task");
  expect(JSON.stringify(lastRequest("second task"))).not.toMatch(/private words|diary/);

  await client.say("and for me?", "plugin:boss:child");
  expect(JSON.stringify(lastRequest("and for me?"))).toMatch(/first task.*private words.*second task/);
});

test("a nested run that waits for a run of its own does not hold the place which that one needs", async () => {
  const { client } = await chat(obedient, { config: { agents: { defaults: { maxConcurrent: 1 } } } });
  const inner = call("delegate", { session: "grandchild", task: "hi" });
  expect((await client.say(call("delegate", { session: "middle", task: inner }))).text).toBe("echo hi");
});

test("a wait for a run that is queued behind its own waiter is refused, instead of hanging until the deadline", async () => {
  const { client } = await chat();
  const inner = call("delegate", { session: "own", task: "hi" });
  expect((await client.say(call("delegate", { session: "own", task: inner }))).text).toMatch(/cannot start before/);
});

test("a run keeps only so many of the images that its tools give", async () => {
  const image = `{ type: "image", mimeType: "image/png", data: "A".repeat(5_000_000) }`;
  const pictures = `return { content: Array.from({ length: 4 }, () => (${image})) };`;
  const respond = ({ toolResults: { length } }) =>
    length < 4 ? { toolCalls: [{ name: "pictures", args: { page: length } }] } : "seen";
  const { client, home, model } = await chat(respond);
  await install(home, pluginFiles("album", { pictures }));
  expect((await client.say("show me")).text).toBe("seen");
  const sizes = home.query("SELECT length(body) / 5000000 AS images FROM entries WHERE source = 'plugin:album'");
  expect(sizes.map(({ images }) => images)).toEqual([4, 4, 4, 1]);
  expect(model.requests.at(-1).toolResults.at(-1)).toContain("this turn holds too many");
});

test("a long progress line is cut before it is searched for secrets, and the cut leaves no part of one", async () => {
  const report = `call.progress("x".repeat(1980) + ${JSON.stringify(key)} + "y".repeat(100_000)); return "ok";`;
  const { gateway, home } = await chat();
  await install(home, pluginFiles("chatty", { report }));
  const client = await gateway.connect({ caps: ["tool-events", "tool-results"] });
  await client.say(call("report"));
  const { data } = client.events("agent").find(({ data }) => data.phase === "update");
  expect(data.partialResult.text).toBe("x".repeat(1980));
});
