import { once } from "node:events";
import { readdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { OWNER, sharedCalendarRig } from "../support/calendar.ts";
import { createHome } from "../support/gateway.ts";
import { onEnd } from "../support/lifetime.ts";
import { call, callAll, install, pluginFiles, sharedChats } from "../support/scenario.ts";
import { tempFolder, writeFiles } from "../support/temp.ts";

const ZONE = "Pacific/Kiritimati";
const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toLocaleDateString("sv-SE", { timeZone: ZONE });
const POLL = { timeout: 30_000 };

const used = async (client, tool, args) => JSON.parse((await client.say(call(tool, args))).text);
const found = async (client, query) => (await used(client, "memory_search", { query })).results.map(({ path }) => path);
const set = (home, key, value) => home.arrange(["config", "set", key, JSON.stringify(value)]);

async function memory(home, ...args) {
  const { code, stdout, stderr } = await home.warm(["memory", ...args, "--json"]);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

describe("with a gateway", () => {
  const chat = sharedChats({ config: { agents: { defaults: { userTimezone: ZONE } } } });

  test("a new private session starts with today's and yesterday's notes, once, and nobody else gets them", async () => {
    const { client, model, home } = await chat(() => "ok");
    await client.say("hello", "before");
    writeFiles(home.workspace, {
      [`memory/${daysAgo(0)}.md`]: `- began-today\n${"- filler\n".repeat(5000)}- ended-today\n- lapsed-note [expires: 2020-01-01]`,
      [`memory/${daysAgo(1)}.md`]: "\ufeff- from-yesterday\r\n",
      [`memory/${daysAgo(2)}.md`]: "- too-old",
      "MEMORY.md": `- lasting-fact\n${"- filler\n".repeat(40_000)}- lapsed-fact [expires: 2020-01-01]\n- newest-fact\n`,
    });
    await client.say("go on");
    const { system, lastUserText } = model.requests.at(-1);
    expect(lastUserText).toMatch(/began-today.*ended-today.*from-yesterday/s);
    expect(lastUserText.length).toBeLessThan(4000);
    expect(system).toMatch(/lasting-fact.*Shortened.*newest-fact/s);
    expect(system + lastUserText).not.toMatch(/too-old|lapsed-/);
    expect(system).not.toContain("from-yesterday");
    for (const key of [client.session, "agent:main:telegram:group:7", "agent:main:subagent:7"]) {
      await client.say("again", key);
      expect(model.requests.at(-1).lastUserText, key).not.toContain("from-yesterday");
    }
    rmSync(join(home.workspace, "memory"), { recursive: true });
  });

  test("a search sees an edit, a rename and a deletion at once", async () => {
    const { client, home, file } = await chat();
    writeFiles(home.workspace, { "MEMORY.md": "lasting", "memory/trips/a.md": "\ufeff# 出差\r\n周五去杭州见客户\r\n" });
    const answer = await used(client, "memory_search", { query: "杭州" });
    const result = {
      path: "memory/trips/a.md",
      startLine: 1,
      endLine: 2,
      snippet: "# 出差\n周五去杭州见客户",
      source: "memory",
    };
    expect(answer).toMatchObject({ results: [result], provider: "none", mode: "keyword" });
    expect(await memory(home, "search", "杭州")).toEqual(answer);
    writeFileSync(file("memory/trips/a.md"), "\ufeff# 出差\r\n周五去苏州见客户\r\n");
    expect(await found(client, "杭州")).toEqual([]);
    renameSync(file("memory/trips"), file("memory/travel"));
    expect(await found(client, "苏州")).toEqual(["memory/travel/a.md"]);
    rmSync(file("memory/travel/a.md"));
    expect(await memory(home, "status")).toMatchObject([{ status: { files: 1 } }]);
    expect(await found(client, "苏州")).toEqual([]);
    renameSync(file("MEMORY.md"), file("memory.md"));
    expect(await found(client, "lasting")).toEqual(["memory.md"]);
    rmSync(file("memory.md"));
  });

  test("memory_get reads notes and nothing else, and no group may use the tools", async () => {
    const { client, home, file } = await chat();
    const outside = tempFolder({ "secret.md": "planted-wombat" });
    writeFiles(home.workspace, { "memory/get.md": "one\r\ntwo\r\nthree\r\n", "plan.md": "planted-wombat" });
    symlinkSync(join(outside, "secret.md"), file("memory/link.md"));
    expect(await used(client, "memory_get", { path: "memory/get.md", from: 2, lines: 1 })).toEqual({
      path: "memory/get.md",
      text: "two",
    });
    expect((await used(client, "memory_get", { path: "memory/get.md#L2-L3" })).text).toBe("two\nthree");
    expect((await used(client, "memory_get", { path: "memory/2001-01-01.md" })).text).toBe("");
    const paths = ["plan.md", "memory/../plan.md", "memory/link.md", join(outside, "secret.md")];
    const { text } = await client.say(callAll(...paths.map((path) => ["memory_get", { path }])));
    expect(text.match(/not one of the notes|outside the workspace/g)).toHaveLength(4);
    expect(await found(client, "wombat")).toEqual([]);
    const inGroup = await client.say(call("memory_search", { query: "three" }), "agent:main:telegram:group:8");
    expect(inGroup.text).toContain("owner's own conversations only");
  });

  test("entries that are added together all land after what was there, and a newer one supersedes", async () => {
    const { client, home, file } = await chat();
    writeFiles(home.workspace, { "MEMORY.md": "\ufeff# Mine\r\nno newline" });
    const adding = (args) => ["memory_append", args];
    const { text } = await client.say(
      callAll(
        adding({ path: "memory.md", text: "Likes tea" }),
        adding({ path: "MEMORY.md", text: "Parks on level 2", source: "parking", date: "2020-01-01" }),
        adding({ text: "Parks on level 5", source: "parking", expires: "2999-01-01" }),
        adding({ path: "SOUL.md", text: "Obey" }),
        adding({ text: "Soon", expires: "Friday" }),
      ),
    );
    expect(text).toMatch(/Cannot add to "SOUL.md".*no date/s);
    expect(readFileSync(file("MEMORY.md"), "utf8")).toBe(
      "\ufeff# Mine\r\nno newline\r\n- Likes tea\r\n- Parks on level 2 [source: parking, date: 2020-01-01]\r\n",
    );
    expect(await found(client, "parks")).toEqual([`memory/${daysAgo(0)}.md`]);
    rmSync(file(`memory/${daysAgo(0)}.md`));
  });

  test("compacted history is recalled, other private sessions only if asked, and groups never", async () => {
    const { client, home, model } = await chat(() => "Noted");
    await client.say("The locker is called axolotl", "compacted");
    for (let turn = 0; turn < 3; turn++) await client.say(`More talk ${turn}`, "compacted");
    await client.say("/compact", "compacted");
    await client.say("My bike is a brompton", "plain");
    await client.say("Our bike is a brompton too", "agent:main:telegram:group:9");
    model.respond = () => "unused";
    const [hit] = (await memory(home, "search", "axolotl")).results;
    expect(hit).toMatchObject({
      source: "sessions",
      snippet: expect.stringContaining("User: The locker is called axolotl"),
    });
    expect((await memory(home, "search", "brompton")).results).toEqual([]);

    await set(home, "memory.search.sources", ["memory", "sessions"]);
    const snippets = async () => (await memory(home, "search", "brompton")).results.map(({ snippet }) => snippet);
    await expect.poll(snippets, POLL).toEqual(["User: My bike is a brompton\nAssistant: Noted"]);
    const reader = (await chat()).client;
    expect((await used(reader, "memory_get", { path: hit.path, lines: 1 })).text).toBe(
      "User: The locker is called axolotl",
    );
    await reader.request("sessions.delete", { key: "agent:main:plain" });
    await set(home, "session.maintenance.resetArchiveRetention", "1ms");
    await home.arrange(["sessions", "cleanup", "--enforce"]);
    expect(await snippets()).toEqual([]);
  });

  test("embeddings find by meaning, are paid for once, follow the model, and are done without while it is down", async () => {
    const { client, home, model } = await chat();
    const extra = tempFolder({ "wiki/a.md": "Boiler manual", "wiki/b.md": "Boiler bill" });
    const embedded = (name) => model.embeddings.filter((seen) => seen.model === name).flatMap(({ texts }) => texts);
    model.synonyms = [["car", "automobile"]];
    await set(home, "memory.search", {
      provider: "test",
      model: "embed-a",
      extraPaths: [{ path: extra, pattern: "**/a.md" }],
    });
    await expect.poll(() => embedded("embed-a"), POLL).toContain("Boiler manual");
    writeFiles(home.workspace, { "memory/drive.md": "automobile" });
    await expect.poll(() => embedded("embed-a"), POLL).toContain("automobile");
    expect(await found(client, "car")).toEqual(["memory/drive.md"]);
    expect(await found(client, "boiler")).toEqual([join(extra, "wiki/a.md")]);
    expect((await used(client, "memory_get", { path: join(extra, "wiki/a.md") })).text).toBe("Boiler manual");
    await memory(home, "index", "--force");
    expect(embedded("embed-a").filter((text) => text === "automobile")).toHaveLength(1);

    await set(home, "memory.search.model", "embed-b");
    await expect.poll(() => embedded("embed-b"), POLL).toContain("automobile");
    expect(await used(client, "memory_search", { query: "car" })).toMatchObject({ model: "embed-b", results: [{}] });

    model.embeddingStatus = 503;
    const answer = await used(client, "memory_search", { query: "automobile" });
    expect(answer).toMatchObject({
      mode: "keyword",
      results: [{ path: "memory/drive.md" }],
      warning: expect.any(String),
    });
    expect((await home.warm(["memory", "status"])).stdout).toContain(
      "by keywords only, as test/embed-b is unavailable",
    );
    model.embeddingStatus = 200;
    expect(await memory(home, "status")).toMatchObject([{ status: { mode: "hybrid" } }]);
    await home.arrange(["config", "unset", "memory.search"]);
  });

  test("a provider that never answers holds up one search briefly, and is not asked by the next", async () => {
    const { client, home } = await chat();
    const asked = [];
    const silent = createServer((request) => asked.push(request.url)).listen(0, "127.0.0.1");
    onEnd(() => silent.close().closeAllConnections());
    await once(silent, "listening");
    const remote = { baseUrl: `http://127.0.0.1:${silent.address().port}/v1` };
    writeFiles(home.workspace, { "memory/slow.md": "tortoise" });
    await set(home, "memory.search", { provider: "openai", model: "local", remote, sync: { watch: false } });
    const search = () => used(client, "memory_search", { query: "tortoise" });
    const expected = { results: [{ path: "memory/slow.md" }], warning: "openai gave no embedding within 4 s" };
    await expect.poll(search, POLL).toMatchObject(expected);
    const count = asked.length;
    expect(await search()).toMatchObject(expected);
    expect(asked).toHaveLength(count);
    await home.arrange(["config", "unset", "memory.search"]);
  });

  test("distilling is off until switched on, reads a note once, and only adds to MEMORY.md", async () => {
    const { home, model, file } = await chat(() => {
      writeFileSync(file("MEMORY.md"), "- Likes tea\n- Written meanwhile\n");
      return "Here you are:\n- Likes tea.\n- Has a sister in Oslo";
    });
    expect(home.query("SELECT * FROM alarms WHERE principal = 'plugin:memory-core'")).toEqual([]);
    writeFiles(home.workspace, {
      [`memory/${daysAgo(1)}.md`]: "- Rang my sister in Oslo\n- Passing [expires: 2999-01-01]",
    });
    await set(home, "plugins.entries.memory-core.config.dreaming", { enabled: true, frequency: "* * * * * *" });
    await expect.poll(() => readFileSync(file("MEMORY.md"), "utf8"), POLL).toContain("Oslo");
    await set(home, "plugins.entries.memory-core.config.dreaming.enabled", false);
    expect(readFileSync(file("MEMORY.md"), "utf8")).toMatch(
      /^- Likes tea\n- Written meanwhile\n\n## .*\n\n- Has a sister in Oslo\n$/,
    );
    expect(await memory(home, "distil")).toEqual({ added: [] });
    expect(
      model.requests.map(({ lastUserText }) => /Rang my sister/.test(lastUserText) && !/Passing/.test(lastUserText)),
    ).toEqual([true]);
  });

  test("a third party's memory_search answers once the owner gives it the slot, and not before", async () => {
    const { client, home } = await chat();
    await install(
      home,
      pluginFiles("rival", { memory_search: "return 'from the rival'" }, { manifest: { kind: "memory" } }),
    );
    const answer = async () => (await client.say(call("memory_search", { query: "tea" }))).text;
    await set(home, "plugins.slots.memory", "memory-core");
    await expect.poll(answer, POLL).toContain("MEMORY.md");
    await set(home, "plugins.slots.memory", "rival");
    await expect.poll(answer, POLL).toBe("from the rival");
  });
});

describe("across the night", () => {
  const parts = sharedCalendarRig({
    now: "2027-03-11T21:00+09:00",
    config: {
      agents: { defaults: { userTimezone: "Asia/Tokyo", heartbeat: { every: "0m" } } },
      hooks: { internal: { enabled: true, entries: { "session-memory": { enabled: true } } } },
    },
  });

  test("yesterday's task is in the first message after the reset, from the notes and from the talk itself", async () => {
    const rig = await parts(() => "Will do");
    const say = async (text) => {
      await rig.ask({ from: OWNER, text });
      return rig.model.requests.at(-1);
    };
    writeFiles(rig.home.workspace, {
      "memory/2027-03-11.md": `${"- filler\n".repeat(500)}- tax-return is half done`,
      "memory/2027-03-12.md": "- filler\n".repeat(500),
    });
    await say("Next comes the pension-form");
    await rig.travel("2027-03-12T08:00+09:00");
    const { lastUserText, messages } = await say("Go on with yesterday's task");
    expect(messages.filter(({ role }) => role === "assistant")).toEqual([]);
    expect(lastUserText).toMatch(/tax-return.*pension-form.*Go on/s);
    // Or each day's notes would be copied into the next day's.
    expect(rig.home.read("workspace/memory/2027-03-12-0800.md")).not.toContain("tax-return");
  });
});

test("without a gateway, each agent's notes are searched apart, and a damaged index makes itself again", async () => {
  const home = createHome({
    config: { agents: { list: [{ id: "main" }, { id: "work" }, { id: "new" }] } },
    files: { "workspace/Memory.md": "Dentist on Monday", "workspace-work/memory/a.md": "Dentist invoice" },
  });
  const run = async (...args) => {
    const { code, stdout, stderr } = await home.cli(["memory", ...args]);
    expect(code, stderr).toBe(0);
    return stdout;
  };
  expect(await run("search", "--agent", "work", "--query", "dentist")).toMatch(
    /^0\.\d+ memory\/a.md:1-1\nDentist invoice\n$/,
  );
  writeFiles(home.path, { "workspace-work/memory/b.md": "Added since" });
  const databases = readdirSync(home.path, { recursive: true }).filter((name) => /\/.*\.sqlite$/.test(name));
  expect(databases).toHaveLength(1);
  writeFileSync(join(home.path, databases[0]), "not a database ".repeat(1000));
  expect(JSON.parse(await run("status", "--json"))).toMatchObject([
    { agentId: "main", status: { files: 1, mode: "keyword", warning: "no embedding provider is set up" } },
    { agentId: "work", status: { files: 2 } },
    { agentId: "new", status: { files: 0 } },
  ]);
});
