import { mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createHome, modelConfig } from "../support/gateway.ts";
import {
  call,
  configureForTest,
  latch,
  obedient,
  said,
  scenario,
  sharedChats,
  testModel,
} from "../support/scenario.ts";

const KEY = "sk-test-0123456789abcdefghij";
const SECRET = "sk-test-from-the-config-98765";
const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

const chat = sharedChats({
  env: { OPENAI_API_KEY: KEY },
  config: { gateway: { http: { endpoints: { chatCompletions: { enabled: true } } } } },
});

function everythingStored(home) {
  const files = readdirSync(home.path, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const kept = files.filter(
    ({ name, parentPath }) => !name.startsWith("openclaw.") && !/workspace|credentials/.test(parentPath),
  );
  return kept.map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1")).join("");
}

describe.each(["openai-completions", "openai-responses", "anthropic-messages"])("with %s", (api) => {
  const keyed = sharedChats({ api, key: KEY, mayReject: true });

  test("a turn writes a file, reads it back and streams the answer while the model is still writing", async () => {
    const firstPartSeen = latch();
    async function* answer(text) {
      yield "The file says: ";
      await firstPartSeen;
      yield text;
    }
    const respond = ({ toolResults }) =>
      [
        {
          text: "Let me write it.",
          toolCalls: [{ name: "write", args: { path: "notes/a.txt", content: "high tide" } }],
        },
        { toolCalls: [{ name: "read", args: { file_path: "notes/a.txt" } }] },
        { text: answer(toolResults[1]) },
      ][toolResults.length];
    const { client, home, model, gateway } = await keyed(respond);
    model.rejected.length = 0;

    const runId = await client.post("write and read");
    await client.frame(({ payload }) => payload?.deltaText?.includes("The file says"));
    firstPartSeen.open();

    expect(await client.wait(runId)).toMatchObject({
      status: "ok",
      text: expect.stringMatching(/^The file says: high tide/),
    });
    expect(home.read("workspace/notes/a.txt")).toBe("high tide");
    const tools = client.events("agent").filter(({ stream }) => stream === "tool");
    expect(tools.map(({ data }) => `${data.name} ${data.phase}`)).toEqual([
      "write start",
      "write result",
      "read start",
      "read result",
    ]);
    expect(JSON.stringify(model.requests[0].headers)).toContain(KEY);
    expect(everythingStored(home) + gateway.output() + JSON.stringify(client.frames)).not.toContain(KEY);
    expect(model.rejected).toEqual([]);
  });

  test("a wrong key gives one error that says how to mend it, and the mended key needs no restart", async () => {
    const { client, home, model } = await keyed();
    configureForTest(home, modelConfig(model, { api, apiKey: "sk-wrong-0123456789" }));
    const { status, text } = await client.say("hi");
    expect(status).toBe("error");
    const [, command] = /`claw (secrets set [^`]+)`/.exec(text);
    expect(client.events("chat").filter(({ state }) => state === "error")).toHaveLength(1);

    expect((await home.warm(command.split(" "), { input: `${KEY}\n` })).code).toBe(0);
    expect(await client.say("hi")).toMatchObject({ status: "ok", text: "echo hi" });
  });
});

test.each([
  ["ANTHROPIC", "", "anthropic-messages"],
  ["OPENAI", "/v1", "openai-completions"],
])("with only %s_API_KEY in the environment, that provider answers", async (vendor, path, api) => {
  const model = await testModel({ key: KEY, respond: obedient });
  const env = { [`${vendor}_API_KEY`]: KEY, [`${vendor}_BASE_URL`]: model.url + path };
  const client = await (await createHome({ env }).start()).connect();
  expect((await client.say("hi")).text).toBe("echo hi");
  expect(model.requests[0].api).toBe(api);
});

test("a key from the environment never goes to another provider's server", async () => {
  const { client, model } = await chat();
  await client.say("hi");
  expect(JSON.stringify(model.requests[0].headers)).not.toContain(KEY);
});

test("with no model, a message gets an error that says what to do", async () => {
  const client = await (await createHome().start()).connect();
  expect(await client.say("hi")).toMatchObject({
    status: "error",
    text: expect.stringMatching(/No model is set up.*API_KEY/),
  });
});

test("a known secret that is typed, or read from a file, reaches no request, transcript or client", async () => {
  const { client, home, model, file } = await chat(obedient, {
    config: { models: { providers: { test: { apiKey: SECRET } } } },
  });
  writeFileSync(file("leak.txt"), `the key is ${SECRET}`);
  expect((await client.say(call("read", { path: "leak.txt" }))).text).toContain("the key is [redacted]");
  expect((await client.say(`mine is ${SECRET}`)).text).toBe("echo mine is [redacted]");
  expect(JSON.stringify(model.requests.map(({ body }) => body)) + everythingStored(home)).not.toContain(SECRET);
});

test("the agent can neither read nor write claw's config, while its own files are open to it", async () => {
  const { client, home } = await chat();
  const before = home.read("openclaw.json");
  for (const path of ["../openclaw.json", join(home.path, "openclaw.json"), "~/.claw/credentials/gateway-token"]) {
    expect((await client.say(call("write", { path, content: "{}" }))).text).toMatch(/outside|out of reach/i);
    expect((await client.say(call("read", { path }))).text).toMatch(/outside|out of reach/i);
  }
  expect(home.read("openclaw.json")).toBe(before);
  await client.say(call("write", { path: "USER.md", content: "Likes tea" }));
  expect(home.read("workspace/USER.md")).toBe("Likes tea");
});

test("an image reaches a model that takes images, and anything else attached is refused before it is accepted", async () => {
  const { client, model } = await chat();
  await client.say("look", client.session, { attachments: [{ mimeType: "image/jpeg", content: PNG }] });
  expect(model.requests[0].messages[0].images).toEqual([{ mimeType: "image/png", data: PNG }]);
  const attachments = [{ mimeType: "image/png", fileName: "a.exe", content: "TVqQAAMAAAAEAAAA" }];
  const { error } = await client.send("chat.send", {
    sessionKey: "main",
    message: "x",
    idempotencyKey: "k",
    attachments,
  });
  expect(error.message).toMatch(/a\.exe is not a PNG/);
});

describe("the prompt", () => {
  test("stays byte-identical over ten turns from several clients, until a bootstrap file is edited", async () => {
    const { client, model, gateway, file } = await chat();
    for (let turn = 0; turn < 8; turn++) await client.say(`turn ${turn}`, turn % 2 ? "main" : "other");
    await client.request("agent", { message: "by agent", idempotencyKey: "a", extraSystemPrompt: "Speak French" });
    await client.wait("a");
    await fetch(`${gateway.url}/v1/chat/completions`, {
      method: "POST",
      headers: { authorization: `Bearer ${gateway.token}`, "content-type": "application/json" },
      body: JSON.stringify({
        messages: [
          { role: "system", content: "Rhyme" },
          { role: "user", content: "by HTTP" },
        ],
      }),
    });
    expect(model.requests).toHaveLength(10);
    expect(new Set(model.requests.map(({ system, body }) => JSON.stringify([system, body.tools]))).size).toBe(1);
    expect(model.requests[8].lastUserText).toContain("Speak French");
    expect(model.requests[9].lastUserText).toContain("Rhyme");
    // Earlier messages are sent again exactly as they were, which is what a provider's cache needs.
    expect(model.requests[7].body.messages.slice(0, 6)).toEqual(model.requests[5].body.messages);

    writeFileSync(file("SOUL.md"), "Answer like a pirate");
    await client.say("again");
    expect(model.requests.at(-1).system).toContain("Answer like a pirate");
  });

  test("has BOOTSTRAP.md on a new workspace, and no more once the agent has deleted it, even after a restart", async () => {
    const { client, model, gateway, home } = await scenario();
    await client.say(call("apply_patch", { input: "*** Begin Patch\n*** Delete File: BOOTSTRAP.md\n*** End Patch" }));
    expect(model.requests[0].system).toContain("Who your owner is");
    await gateway.stop();
    await (await (await home.start()).connect()).say("hi");
    expect(model.requests.at(-1).system).not.toContain("BOOTSTRAP.md");
  });

  test("reads files as people save them, cuts long ones with a marker, and follows no link out", async () => {
    const files = {
      "workspace/AGENTS.md": "\ufeffOne\r\nTwo\r\n",
      "workspace/memory.md": `${"é".repeat(99)}😀tail`,
      "private.txt": "planted",
    };
    const { client, model, file, home } = await scenario({
      files,
      config: { agents: { defaults: { bootstrapMaxChars: 100 } } },
    });
    symlinkSync(join(home.path, "private.txt"), file("SOUL.md"));
    await client.say("hi");
    const { system } = model.requests[0];
    expect(system).toContain('<file name="AGENTS.md">\nOne\nTwo\n</file>');
    expect(system).toContain(`${"é".repeat(99)}\n[Truncated after 99 characters. Read memory.md for the rest.]`);
    expect(system).not.toMatch(/planted|BOOTSTRAP/);
    expect((await client.say("/context")).text).toMatch(/memory\.md \(truncated\)/);
  });

  test("follows promptMode, and keeps private files out of groups and sub-agents", async () => {
    const files = { "workspace/AGENTS.md": "house rules", "workspace/MEMORY.md": "a private fact" };
    const { client, model } = await chat(obedient, { files });
    const systemFor = async (params) => {
      const { runId } = await client.request("agent", {
        message: "hi",
        idempotencyKey: crypto.randomUUID(),
        ...params,
      });
      await client.wait(runId);
      return model.requests.at(-1).system;
    };
    const headings = (system) => system.match(/(?<=^## ).*/gm);
    const minimal = ["Tools", "Safety", "Workspace", "Sandbox", "Runtime", "Skills"];
    const full = await systemFor({});
    expect(headings(full)).toEqual([...minimal, "Memory", "Your own files", "Replies", "Heartbeats"]);
    expect(full).toContain("a private fact");
    expect(headings(await systemFor({ promptMode: "minimal" }))).toEqual(minimal);
    expect(await systemFor({ promptMode: "none" })).toMatch(/^[^\n]+$/);
    for (const params of [{ sessionKey: "telegram:group:7" }, { lane: "subagent", promptMode: "full" }]) {
      const system = await systemFor(params);
      expect(system).toContain("house rules");
      expect(system).not.toContain("a private fact");
    }
  });

  test("survives the workspace being deleted while the gateway runs", async () => {
    const { client, home } = await chat();
    rmSync(home.workspace, { recursive: true });
    expect((await client.say("hi")).status).toBe("ok");
    rmSync(home.workspace, { recursive: true });
    mkdirSync(home.workspace);
    expect((await client.say("hi")).status).toBe("ok");
  });
});

describe("slash commands", () => {
  test("answer without the model; /new starts afresh and passes on its text; a path is no command", async () => {
    const { client, model } = await chat(obedient, { files: { "workspace/SOUL.md": "Calm" } });
    await client.say("remember 7");
    expect((await client.say("/help")).text).toMatch(/\/new.*\/reset[\s\S]*\/stop[\s\S]*\/status[\s\S]*\/context/);
    expect((await client.say("/STATUS")).text).toMatch(/Model: test\/test-model/);
    expect((await client.say("/context")).text).toMatch(/SOUL\.md: \d+[\s\S]*Conversation \(2 messages\)/);
    expect((await client.say("/stop")).text).toBe("Nothing is running.");
    expect(model.requests).toHaveLength(1);

    expect((await client.say("/new: hello again")).text).toBe("echo hello again");
    expect(model.requests[1].messages).toHaveLength(1);
    await client.say("/reset");
    expect(await client.history()).toEqual([]);
    expect((await client.say("/etc/hosts is a file")).text).toBe("echo /etc/hosts is a file");
  });

  test("/stop skips the queue, ends the model's request, drops what waits, and keeps the words so far", async () => {
    async function* endless() {
      // A last letter could begin the gateway's random token, and be held back as part of a secret.
      yield "Once upon a time,";
      await latch();
    }
    const { client, model } = await chat((seen) => (said(seen) === "story" ? { text: endless() } : obedient(seen)));
    const [first, second] = [await client.post("story"), await client.post("waiting")];
    await client.frame(({ payload }) => payload?.deltaText);
    expect((await client.say("/stop")).text).toBe("Stopped, and dropped 1 waiting.");
    await Promise.all([client.wait(first), client.wait(second)]);
    expect(client.events("chat").filter(({ state }) => state === "aborted")).toHaveLength(2);
    await expect.poll(() => model.requests[0].signal.aborted).toBe(true);
    expect((await client.history()).map(({ content }) => content[0].text)).toEqual([
      "story",
      "Once upon a time,",
      "Stopped.",
    ]);
    expect((await client.say("next")).text).toBe("echo next");
  });
});

test("a silence sends nothing, tags are removed, and an empty answer gives exactly one notice", async () => {
  const { client } = await chat((seen) => ({ text: said(seen) === "empty" ? "" : said(seen) }));
  expect(await client.say("NO_REPLY")).toMatchObject({ status: "ok", text: "" });
  expect(client.events("chat")).toMatchObject([{ state: "final" }]);
  expect(client.events("chat")[0].message).toBeUndefined();
  expect((await client.say("[[reply_to_current]] Yes")).text).toBe("Yes");
  expect(JSON.stringify(client.events("chat"))).not.toContain("reply_to");
  expect(await client.say("empty")).toMatchObject({ status: "error", text: expect.stringContaining("empty answer") });
  expect((await client.history()).at(-1)).toMatchObject({ notice: true, isError: true });
  expect(client.events("chat").filter(({ state }) => state === "error")).toHaveLength(1);
});

test("an edit to the config applies at the next message, and a bad one leaves the last good config running", async () => {
  const { client, home, model, gateway } = await scenario();
  expect((await home.warm(["config", "set", "tools.deny", '["WRITE", "apply-patch"]'])).code).toBe(0);
  expect((await client.say(call("write", { path: "a", content: "b" }))).text).toMatch(/switched off: tools\.deny/);
  expect(model.requests[0].tools).toEqual([
    "exec",
    "process",
    "read",
    "edit",
    "memory_search",
    "web_fetch",
    "web_search",
    "tool_search",
    "tool_call",
  ]);

  writeFileSync(join(home.path, "openclaw.json"), '{\n  gateway: { port: "soon" },\n}');
  expect((await client.say("hi")).text).toBe("echo hi");
  await gateway.stop();
  const restarted = await home.start();
  expect((await (await restarted.connect()).say("hi")).text).toBe("echo hi");
  expect(restarted.output()).toMatch(/openclaw\.json:2.*gateway\.port/);
});
