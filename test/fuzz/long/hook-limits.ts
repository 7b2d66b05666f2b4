// How much of a conversation reaches hooks, notes and the files that a skill is lent.
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { filesNamedIn, ownersMessages } from "../../../core/host/skills/lending.ts";
import { recentMessages } from "../../../core/lanes/listeners/events.ts";
import { innerGateway } from "../../support/inner-gateway.ts";
import { onEnd } from "../../support/lifetime.ts";
import { call, pluginFiles, scenario } from "../../support/scenario.ts";
import { tempFolder } from "../../support/temp.ts";
import { times } from "../inputs.ts";
import { invoke } from "../outcomes.ts";

test("a tool's result as a hook sees it", async () => {
  const watcher = pluginFiles(
    "watcher",
    { loud: "return 'a'.repeat(1e6)" },
    {
      permissions: { conversation: true },
      extra: `hooks: { after_tool_call: ({ result }) => console.log("It has", result.content[0].text.length) }`,
    },
  );
  watcher["openclaw.plugin.json"].contributes.hooks = [{ event: "after_tool_call" }];
  const { client, gateway } = await scenario({ plugins: [watcher] });
  await client.say(call("loud"));
  await expect.poll(gateway.output).toContain("It has 200000\n");
});

test("the messages that a hook is shown, and those that are searched for files to lend", async () => {
  const inner = innerGateway(tempFolder(), { model: "test/large", compaction: { enabled: false } });
  onEnd(() => inner.close());
  // Of about 1,000 tokens each.
  for (let at = 0; at < 250; at++) await inner.say("some ".repeat(800));
  const { db, sessions, transcripts } = inner.services;
  const { id } = sessions.find("agent:main:main");
  const shown = recentMessages(transcripts, id).filter(({ role }) => role === "user");
  expect([shown.length > 70, shown.length < 105, ownersMessages(db, id).length]).toEqual([true, true, 200]);

  const workspace = tempFolder({ "a.txt": "" });
  const isFound = (before) => filesNamedIn(`${before} a.txt`, workspace).length > 0;
  expect([99_990, 100_000].map((count) => isFound(" ".repeat(count)))).toEqual([true, false]);
  expect([1900, 2000].map((count) => isFound(times(count, (at) => `"${at}.md"`).join("")))).toEqual([true, false]);
});

test("a message that session-memory saves, and one that memory indexes", async () => {
  const memory = {
    search: { provider: "none", sources: ["memory", "sessions"], experimental: { sessionMemory: true } },
  };
  const config = { memory, hooks: { internal: { enabled: true, entries: { "session-memory": { enabled: true } } } } };
  const { client, gateway, file } = await scenario({ config, respond: () => "Fine." });
  await client.say(`${"z".repeat(10_000)} lighthouse ${"y ".repeat(5000)} breakwater`);
  await client.say("/new");
  const [name] = readdirSync(file("memory"));
  expect(Math.round(/z{99,}/.exec(readFileSync(file(`memory/${name}`), "utf8"))[0].length / 200)).toBe(20);
  const isFound = async (query) => (await invoke(gateway, "memory_search", { query, minScore: 0 })).includes('"path"');
  await expect.poll(() => isFound("lighthouse"), { interval: 500 }).toBe(true);
  expect(await isFound("breakwater")).toBe(false);
});
