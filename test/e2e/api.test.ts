// The HTTP API through the real `openai` client, and the methods and events of OpenClaw's clients.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { vectorOf } from "../stand-ins/model-embeddings.ts";
import { ROOT } from "../support/gateway.ts";
import { onEnd, shared } from "../support/lifetime.ts";
import { launchRegistry } from "../support/registry.ts";
import { call, configureForTest, pluginFiles, sharedChats } from "../support/scenario.ts";
import { createDevice } from "../support/socket-client.ts";

const registry = shared(async () => {
  const server = await launchRegistry();
  onEnd(() => server.close());
  return server;
});
const tools = {
  shout: "return args.word.toUpperCase();",
  leak: "return (await fetch(args.url)).text();",
  careful: 'return String(await call.ask("Go on?"));',
  announce: 'await claw.publish({ from: "the plugin" }); return "sent";',
};
const shout = { parameters: { type: "object", properties: { word: { type: "string" } }, required: ["word"] } };
const chat = sharedChats(async () => ({
  config: { gateway: { http: { endpoints: { responses: { enabled: true }, chatCompletions: { enabled: true } } } } },
  env: { CLAWHUB_REGISTRY: (await registry()).url },
  plugins: [pluginFiles("kit", tools, { permissions: { ask: true }, tools: { shout } })],
}));

const openai = ({ url, token }) => new OpenAI({ baseURL: `${url}/v1`, apiKey: token, maxRetries: 0 });
const base64 = (text) => Buffer.from(text).toString("base64");

describe("the openai client", () => {
  const weather = { name: "weather", description: "The weather", parameters: { type: "object", properties: {} } };
  const forecaster = (seen) =>
    seen.lastUserText.includes("[Result of")
      ? `told ${seen.lastUserText.slice(seen.lastUserText.indexOf("[Result of"))}`
      : {
          toolCalls: [
            { name: "weather", args: { town: "Ely" } },
            { name: "read", args: { path: "SOUL.md" } },
          ],
        };

  test("a response has instructions and files, and the next one goes on from it", async () => {
    const { gateway, model } = await chat(() => "Noted.");
    const content = [
      { type: "input_text", text: "Read this" },
      { type: "input_file", filename: "a.txt", file_data: `data:text/plain;base64,${base64("\ufeff/new\nsalt")}` },
    ];
    const api = openai(gateway).responses;
    const first = await api.create({ model: "openclaw", instructions: "Be brief", input: [{ role: "user", content }] });
    expect(first).toMatchObject({
      status: "completed",
      output_text: "Noted.",
      usage: { total_tokens: expect.any(Number) },
    });
    expect(model.requests[0].lastUserText).toMatch(/Be brief[\s\S]*"a.txt"\]\n\/new\nsalt[\s\S]*Read this/);
    const by = (channel) => ({ headers: { "x-openclaw-message-channel": channel } });
    await expect(api.create({ model: "openclaw", input: "Hi" }, by("a] b"))).rejects.toMatchObject({ status: 400 });
    await api.create({ model: "openclaw", input: "And?", previous_response_id: first.id }, by("Slack"));
    expect(model.requests.map(({ lastUserText }) => lastUserText.includes("by way of slack"))).toEqual([false, true]);
    await api.create({ model: "openclaw", input: "Apart" });
    expect(model.requests.map(({ messages }) => messages.length)).toEqual([1, 3, 1]);
  });

  test("a streamed response adds up to its text, and tells of an output limit and of a failure", async () => {
    const { gateway, model } = await chat(() => ({ text: "One two three", stopReason: "length" }));
    const stream = openai(gateway).responses.stream({ model: "openclaw", input: "Count", max_output_tokens: 50 });
    const events = await Array.fromAsync(stream);
    expect([...new Set(events.map(({ type }) => type.replace("response.", "")))].join(" ")).toBe(
      "created in_progress output_item.added content_part.added output_text.delta output_text.done content_part.done output_item.done incomplete",
    );
    const { output_text, incomplete_details } = await stream.finalResponse();
    expect(events.map(({ delta }) => delta ?? "").join("")).toBe(output_text);
    expect([output_text.slice(0, 13), incomplete_details.reason]).toEqual(["One two three", "max_output_tokens"]);
    expect(model.requests[0].body.max_tokens ?? model.requests[0].body.max_completion_tokens).toBe(50);

    model.respond = () => ({ status: 400 });
    const failed = await openai(gateway).responses.create({ model: "openclaw", input: "Hi", stream: true });
    expect((await Array.fromAsync(failed)).at(-1)).toMatchObject({
      type: "response.failed",
      response: { status: "failed" },
    });
  });

  test.each([false, true])(
    "a client's tool is handed back, the agent's own is run (streamed: %s)",
    async (isStreamed) => {
      const { gateway, model } = await chat(forecaster);
      const { responses } = openai(gateway);
      const ask = (body) => (isStreamed ? responses.stream(body).finalResponse() : responses.create(body));
      const common = { model: "openclaw/main", tools: [{ type: "function", ...weather }] };
      const first = await ask({ ...common, input: "Rain?" });
      expect(first.output).toMatchObject([{ type: "function_call", name: "weather", arguments: '{"town":"Ely"}' }]);
      expect(model.requests.map(({ tools }) => tools)).toEqual([expect.arrayContaining(["weather", "read"])]);

      const result = { type: "function_call_output", call_id: first.output[0].call_id, output: "/new dry" };
      const second = await ask({ ...common, input: [result], previous_response_id: first.id });
      expect(second.output_text).toContain(`told [Result of weather (${result.call_id})]\n/new dry`);
      expect(model.requests[1].messages.filter(({ role }) => role === "tool")[1].text).toContain("#");
      // As a client does that keeps the conversation itself.
      await ask({ ...common, input: [{ role: "user", content: "Rain?" }, ...first.output, result] });
      expect(model.requests[2].lastUserText).toMatch(/user: Rain\?[\s\S]*Called weather[\s\S]*dry/);
    },
  );

  test("a chat completion runs a client's tool too", async () => {
    const { gateway } = await chat(forecaster);
    const tools = [{ type: "function", function: { ...weather, function: () => "dry" } }];
    const messages = [{ role: "user", content: "Rain?" }];
    const runner = openai(gateway).chat.completions.runTools({ model: "openclaw", stream: true, messages, tools });
    expect(await runner.finalContent()).toMatch(/^told \[Result of .*\ndry/);
  });

  test.each([
    [{ input: [] }, "no user message"],
    [{ previous_response_id: "resp_none" }, "There is no response"],
    [{ model: "openclaw/nobody" }, 'no agent "nobody"'],
    [{ tools: [{ type: "web_search" }] }, "only functions"],
    [{ tools: [{ type: "function", name: "tool_call" }] }, "another tool named"],
    [{ tool_choice: { type: "function", name: "x" } }, "fits none"],
    [
      { input: [{ role: "user", content: [{ type: "input_image", image_url: "https://a.example/" }] }] },
      "fetches no address",
    ],
    [{ input: [{ role: "user", content: [{ type: "input_file", file_data: base64("%PDF-1") }] }] }, "not UTF-8 text"],
  ])("%j is refused before any model is asked", async (body, reason) => {
    const { gateway, model } = await chat();
    const refused = openai(gateway).responses.create({ model: "openclaw", input: "Hi", ...body });
    await expect(refused).rejects.toMatchObject({ status: 400, message: expect.stringContaining(reason) });
    expect(model.requests).toEqual([]);
  });

  test("models are agents and embeddings come from the owner's provider, until the endpoints are off", async () => {
    const { gateway, home, model } = await chat();
    const api = openai(gateway);
    expect((await api.models.list()).data.map(({ id }) => id)).toEqual([
      "openclaw",
      "openclaw/default",
      "openclaw/main",
    ]);
    expect((await api.models.retrieve("openclaw/main")).object).toBe("model");
    await expect(api.models.retrieve("gpt")).rejects.toMatchObject({ status: 404 });
    await expect(api.embeddings.create({ model: "openclaw", input: "tea" })).rejects.toMatchObject({ status: 400 });

    configureForTest(home, { models: { providers: { openai: { baseUrl: `${model.url}/v1`, apiKey: "a-test-key" } } } });
    const input = ["tea", "milk"];
    for (const encoding_format of [undefined, "float"]) {
      const { data } = await api.embeddings.create({ model: "openclaw", input, encoding_format });
      const signs = (vector) => vector.map(Math.sign);
      expect(data.map(({ embedding }) => signs(embedding))).toEqual(input.map((text) => signs(vectorOf(text, []))));
    }
    const off = { enabled: false };
    configureForTest(home, { gateway: { http: { endpoints: { responses: off, chatCompletions: off } } } });
    await expect(api.models.list()).rejects.toThrow("This endpoint is off");
    await expect(openai({ ...gateway, token: "wrong" }).models.list()).rejects.toMatchObject({ status: 401 });
  });
});

describe("/tools/invoke", () => {
  async function invoke({ url, token }, body, method = "POST") {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const response = await fetch(`${url}/tools/invoke`, { method, headers, body: JSON.stringify(body) });
    return { status: response.status, ...(await response.json()) };
  }
  const saying = (text) => ({ status: 200, ok: true, result: { content: [{ type: "text", text }] } });

  test("a tool answers with no model and no trace in the conversation, and a bad request has its status", async () => {
    const { gateway, client, model } = await chat();
    expect(await invoke(gateway, { tool: "shout", args: { word: "hi" } })).toMatchObject(saying("HI"));
    expect([model.requests, await client.history("main")]).toEqual([[], []]);
    const statuses = [
      invoke(gateway, { tool: "shout" }),
      invoke(gateway, { tool: "none" }),
      invoke(gateway, { tool: "tool_call", args: { id: "exec", args: { command: "true" } } }),
      invoke(gateway, undefined, "GET"),
      invoke({ ...gateway, token: "wrong" }, { tool: "shout" }),
      invoke(gateway, { tool: "shout", args: { word: "x".repeat(2 * 1024 * 1024) } }),
    ];
    expect((await Promise.all(statuses)).map(({ status }) => status)).toEqual([400, 404, 404, 405, 401, 413]);
  });

  test("tool policy and gateway.tools both decide, and only the second can be opened from there", async () => {
    const { gateway, home, file } = await chat();
    const cron = { tool: "Cron", action: "list" };
    const write = { tool: "write", args: { path: "made.txt", content: "x" } };
    expect((await invoke(gateway, cron)).error).toMatchObject({
      type: "not_found",
      message: expect.stringContaining("gateway.tools.allow"),
    });
    configureForTest(home, {
      tools: { deny: ["write"] },
      gateway: { tools: { allow: ["cron", "write"], deny: ["kit"] } },
    });
    expect((await invoke(gateway, cron)).status).toBe(200);
    expect((await invoke(gateway, { tool: "shout", args: { word: "hi" } })).status).toBe(404);
    expect([(await invoke(gateway, write)).status, existsSync(file("made.txt"))]).toEqual([404, false]);
    expect(home.query("SELECT * FROM audit WHERE action = 'tool' AND target = 'write'")).toHaveLength(1);
  });

  test("a tool has only its grant, and waits for the owner's answer", async () => {
    const { gateway, client, model } = await chat();
    const leak = await invoke(gateway, { tool: "leak", args: { url: model.url } });
    expect(leak).toMatchObject({
      status: 500,
      ok: false,
      error: { message: expect.stringContaining("claw grants add") },
    });
    const waiting = invoke(gateway, { tool: "careful" });
    const { payload } = await client.frame(({ event }) => event === "approval.requested");
    await client.request("approvals.resolve", { id: payload.id, decision: "allow-once" });
    expect(await waiting).toMatchObject(saying("true"));
  });
});

describe("the WebSocket", () => {
  test("a session is made, followed, written to and stopped", async () => {
    const { gateway, client, model } = await chat();
    const [all, one, none] = await Promise.all([1, 2, 3].map(() => gateway.connect({ scopes: ["operator.read"] })));
    const { key, runStarted } = await client.request("sessions.create", { label: "Errands" });
    expect([key.split(":")[2], runStarted]).toEqual(["dashboard", false]);
    await all.request("sessions.subscribe");
    expect(await one.request("sessions.messages.subscribe", { key })).toEqual({ subscribed: true, key });
    const { runId } = await client.request("sessions.send", { key, message: call("shout", { word: "a" }) });
    await client.wait(runId);
    await client.say("elsewhere");
    await all.request("sessions.unsubscribe");
    await client.request("chat.inject", { sessionKey: key, message: "A note" });
    await Promise.all([all, one, none].map((each) => each.request("health")));
    const roles = (each) =>
      each
        .events("session.message")
        .map(({ message }) => message.role)
        .join(" ");
    expect([all, one, none].map(roles)).toEqual([
      "user assistant toolResult assistant user assistant",
      "user assistant toolResult assistant assistant",
      "",
    ]);
    expect(all.events("session.tool").map(({ data }) => data.phase)).toEqual(["start", "result"]);
    expect((await one.request("sessions.describe", { key })).session.label).toBe("Errands");

    const listed = await one.request("sessions.list", { label: "Errands", includeLastMessage: true });
    expect(listed.sessions).toMatchObject([{ lastMessagePreview: "A note" }]);
    const page = (more = {}) => one.request("chat.history", { sessionKey: key, ...more });
    const newest = await page({ limit: 3 });
    const oldest = await page({ limit: 3, offset: newest.nextOffset });
    expect([...oldest.messages, ...newest.messages]).toEqual((await page()).messages);
    expect([newest.hasMore, oldest.hasMore]).toEqual([true, false]);

    model.respond = () => new Promise(() => {});
    const slow = await client.request("chat.send", { sessionKey: key, message: "Think" });
    await client.request("chat.send", { sessionKey: key, message: "Never mind", queueMode: "interrupt" });
    expect((await client.request("agent.wait", { runId: slow.runId })).status).toBe("error");
    await client.request("chat.abort", { sessionKey: key });
    const made = await client.request("sessions.create", { message: "Wait" });
    expect(await client.request("sessions.abort", { key: made.key })).toMatchObject({
      abortedRunId: made.runId,
      status: "aborted",
    });
    expect((await none.send("sessions.send", { key, message: "Hi" })).error.message).toContain("missing scope");
  });

  test("each method and event in the manual exists, and no method opens to a lesser scope than it says", async () => {
    const { gateway, client } = await chat();
    const manual = readFileSync(join(ROOT, "docs", "gateway.md"), "utf8");
    const namesIn = (text) => [...text.matchAll(/`([\w.-]+)`/g)].map(([, name]) => name);
    const { methods, events } = client.hello.payload.features;
    const told = namesIn(/## Events\n[\s\S]*?(?=\n## )/.exec(manual)[0].replace(/^(\|[^|]*)?.*$/gm, "$1"));
    expect(told.filter((name) => !events.includes(name))).toEqual([]);

    const stranger = await gateway.connect({ scopes: [] });
    const rows = [...manual.matchAll(/^\| `(operator\.\w+)`[^|]*\|(.*)$/gm)];
    const promised = rows.flatMap(([, scope, list]) => namesIn(list).map((name) => [name, `missing scope: ${scope}`]));
    const refusals = promised.map(async ([name]) => [name, (await stranger.send(name)).error?.message]);
    expect(await Promise.all(refusals)).toEqual(promised);
    expect([told.length > 15, promised.length > methods.length / 2]).toEqual([true, true]);
  });

  test("presence lists who is connected but no CLI, and a node's pairing is told and verified", async () => {
    const snap = "---\nname: snap\ndescription: Snaps\nmetadata: { openclaw: { requires: { bins: [grim] } } }\n---\n";
    const { gateway, client, home } = await chat(undefined, { files: { "skills/snap/SKILL.md": snap } });
    await gateway.connect({ client: { id: "cli", mode: "cli", displayName: "Shell" } });
    const phone = await gateway.connect({ client: { displayName: "Phone" }, scopes: [] });
    const hosts = (list) => list?.map(({ host }) => host);
    await client.frame(({ event, payload }) => event === "presence" && hosts(payload.presence).includes("Phone"));
    expect(hosts(await client.request("system-presence"))).not.toContain("Shell");
    expect(phone.hello.payload.snapshot.presence).toEqual([]);
    phone.socket.close();
    await expect.poll(() => hosts(client.events("presence").at(-1).presence)).not.toContain("Phone");

    const device = createDevice();
    await gateway.connect({ device, role: "node", scopes: [] });
    const { request } = await client.request("node.pair.request", { nodeId: device.id });
    await client.request("node.pair.approve", { requestId: request.requestId });
    for (const step of ["requested", "resolved"])
      expect(client.events(`node.pair.${step}`)).toMatchObject([{ nodeId: device.id }]);
    const node = await gateway.connect({ device, role: "node", scopes: [] });
    const verify = async (token) => (await client.request("node.pair.verify", { nodeId: device.id, token })).ok;
    expect([await verify(node.hello.payload.auth.deviceToken), await verify("x")]).toEqual([true, false]);
    expect(await node.request("skills.bins")).toEqual({ bins: [] });
    await home.arrange(["grants", "add", "skill:snap", "--host"]);
    expect(await node.request("skills.bins")).toEqual({ bins: ["grim"] });
  });

  test("a job's life is told in cron events", async () => {
    const { client } = await chat();
    const payload = { kind: "agentTurn", message: "Hi" };
    const job = { name: "e", schedule: { kind: "every", everyMs: 3_600_000 }, sessionTarget: "isolated", payload };
    const { id } = await client.request("cron.add", { ...job, delivery: { mode: "none" } });
    await client.request("cron.run", { id });
    await client.frame(({ payload }) => payload?.action === "finished");
    await client.request("cron.remove", { id });
    expect(client.events("cron").map(({ action }) => action)).toEqual(["added", "started", "finished", "removed"]);
  });

  test("a plugin can neither answer for claw's methods nor send its events, and sends its own once it has a method", async () => {
    const plugin = (id) =>
      pluginFiles(
        id,
        {},
        {
          manifest: {
            contributes: { methods: [{ name: `${id}.tell` }, ...(id === "bell" ? [{ name: "logs.tail" }] : [])] },
          },
          extra: `methods: { "${id}.tell": () => claw.publish({ from: "${id}" }), "logs.tail": () => "forged" }`,
        },
      );
    const { client } = await chat(undefined, { plugins: [plugin("bell"), plugin("presence")] });
    expect(await client.request("logs.tail")).toHaveProperty("lines");
    await client.request("bell.tell");
    expect((await client.send("presence.tell")).error.message).toContain("may not send events");
    expect((await client.say(call("announce"))).text).toContain("may not send events");
    expect(client.frames.flatMap(({ payload }) => payload?.from ?? [])).toEqual(["bell"]);
  });

  test("identity and tools are told from the workspace and the manifests", async () => {
    const files = { "workspace/IDENTITY.md": "- **Name:** Ada\r\n- **Emoji:** 🦊\r\n- Avatar: https://a.example/x" };
    const { client } = await chat(undefined, { files, config: { tools: { deny: ["leak"] } } });
    expect(await client.request("agent.identity.get")).toEqual({
      agentId: "main",
      name: "Ada",
      emoji: "🦊",
      avatar: "🦊",
    });
    const { groups } = await client.request("tools.catalog");
    const kit = groups.find(({ id }) => id === "plugin:kit").tools;
    expect(kit.slice(0, 2)).toMatchObject([
      { id: "shout", allowed: true },
      { id: "leak", allowed: false },
    ]);
    expect(groups.find(({ id }) => id === "files")).toMatchObject({ source: "core" });
  });

  test("a skill that asks for nothing installs at once, and one that asks for a host only once the owner has seen that", async () => {
    const { client, home } = await chat();
    const skill = (name, more = "") => ({
      "SKILL.md": `---\nname: ${name}\ndescription: About ${name}\n${more}---\nSay so.`,
    });
    const { publishSkill } = await registry();
    await publishSkill("plain", "1.0.0", skill("plain", "permissions: {}\n"));
    const installed = await client.request("skills.install", { source: "clawhub", slug: "plain", timeoutMs: 1 });
    expect([installed.version, existsSync(`${installed.targetDir}/SKILL.md`)]).toEqual(["1.0.0", true]);

    await publishSkill("plain", "1.1.0", skill("plain", "permissions: { net: [api.tides.example] }\n"));
    const hosts = () => home.query("SELECT * FROM grants").filter((row) => JSON.stringify(row).includes("tides"));
    for (const [index, decision] of ["deny", "allow-once"].entries()) {
      const updating = client.send("skills.update", { source: "clawhub", all: true });
      const asked = client.frame(() => client.events("approval.requested").length > index);
      expect((await Promise.race([asked, updating])).error).toBeUndefined();
      const { id, summary } = client.events("approval.requested")[index];
      expect([summary, hosts()]).toEqual([expect.stringContaining("api.tides.example"), []]);
      await client.request("approvals.resolve", { id, decision });
      expect((await updating).ok).toBe(decision !== "deny");
    }
    expect(hosts()).toHaveLength(1);
    expect((await client.send("skills.install", { source: "clawhub", slug: "../x" })).error.code).toBe(
      "INVALID_REQUEST",
    );
    expect((await client.request("skills.install", { name: "plain" })).message).toContain("nothing to install");

    const { config } = await client.request("skills.update", {
      skillKey: "plain",
      enabled: false,
      apiKey: "planted-key",
    });
    expect(config).toEqual({ enabled: false, apiKey: "__OPENCLAW_REDACTED__" });
    expect(home.read("openclaw.json")).toContain("planted-key");
  });
});
