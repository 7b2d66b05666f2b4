import { describe, expect, test } from "vitest";
import { createHome } from "../support/gateway.ts";
import { shared } from "../support/lifetime.ts";
import { call, install, obedient, pluginFiles, said, testModel } from "../support/scenario.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const NAMES = ["main", "spare", "priced", "eyes", "blind", "slow", "claude", "responses", "gemini", "qwen3", "keyed"];

const starter = pluginFiles(
  "starter",
  {},
  {
    permissions: { runs: true },
    manifest: { contributes: { methods: [{ name: "starter.run", scope: "operator.admin" }] } },
    extra: `methods: {
      "starter.run": async (request) => claw.runs.wait(await claw.runs.start({ session: "job", message: "tick", ...request })),
    },`,
  },
);

/** Every provider is the one stand-in, which tells them apart by the model's id. */
const started = shared(async () => {
  const model = await testModel({ models: [...NAMES, "gpt-5.5"], respond: obedient });
  const provider = (id, more = {}, entry = {}) => ({
    baseUrl: `${model.url}/v1`,
    api: "openai-completions",
    models: [{ id, input: ["text", "image"], reasoning: true, ...entry }],
    ...more,
  });
  const providers = {
    a: provider("main"),
    b: provider("spare"),
    priced: provider("priced", {}, { cost: { input: 2, output: 10, cacheRead: 1 } }),
    eyes: provider("eyes"),
    blind: provider("blind", {}, { input: ["text"] }),
    slow: provider("slow", { timeoutSeconds: 1 }),
    claude: provider("claude", { baseUrl: model.url, api: "anthropic-messages" }),
    responses: provider("responses", { api: "openai-responses" }),
    gemini: provider("gemini", { baseUrl: model.url, api: "google-generative-ai" }),
    qwen3: provider("qwen3", { baseUrl: model.url, api: "ollama" }),
    keyed: provider("keyed", { apiKey: "first-key-value" }),
    openai: provider("gpt-5.5"),
  };
  const aliases = Object.fromEntries(
    Object.entries(providers).map(([id, { models }]) => [`${id}/${models[0].id}`, {}]),
  );
  const config = {
    models: { providers },
    agents: {
      defaults: {
        model: { primary: "a/main", fallbacks: ["b/spare"] },
        imageModel: "eyes/eyes",
        models: { ...aliases, "priced/priced": { alias: "Dear" } },
      },
      list: [{ id: "main" }, { id: "lone", model: { fallbacks: [] } }],
    },
    tools: { byProvider: { b: { deny: ["write"] } } },
  };
  const env = {
    OPENAI_API_KEYS: "listed-key-one, listed-key-two",
    OPENAI_API_KEY_7: "numbered-key",
    OPENAI_API_KEY_FILE: "/no/key",
  };
  const home = createHome({ config, env });
  await install(home, starter);
  return { model, home, gateway: await home.start() };
});

let sessions = 0;
async function rig(respond = obedient) {
  const { model, home, gateway } = await started();
  await home.arrange(["models", "auth", "reset"]);
  model.respond = respond;
  model.requests.length = 0;
  const client = await gateway.connect({ session: `chat${++sessions}` });
  const json = async (...args) => JSON.parse((await home.warm([...args, "--json"])).stdout);
  const asked = () => model.requests.splice(0).map((seen) => seen.model);
  const keys = () => model.requests.splice(0).map(({ headers }) => headers.authorization?.replace("Bearer ", ""));
  const resting = async () => (await json("models", "status")).auth.profiles.filter(({ rests }) => rests.length > 0);
  return { model, home, gateway, client, json, asked, keys, resting };
}

const failing = (name, reply) => (seen) => (seen.model === name ? reply : obedient(seen));

describe("fallbacks", () => {
  test.each([429, 502, 503, 504, 529, 401, 402, 404])("after a %i the fallback answers at once", async (status) => {
    const { client, asked } = await rig(failing("main", { status, body: { error: { message: "No" } } }));
    expect(await client.say("hi")).toMatchObject({ status: "ok", text: "echo hi" });
    expect(asked()).toEqual(["main", "spare"]);
  });

  test("an answer that breaks off is replaced whole, and the model is used again once it is back", async () => {
    const { client, model, asked } = await rig(failing("main", { text: "Half of", cut: true }));
    expect((await client.say("hi")).text).toBe("echo hi");
    model.respond = obedient;
    await client.say("again");
    expect(JSON.stringify(model.requests.at(-1).messages)).not.toContain("Half of");
    expect(asked()).toEqual(["main", "spare", "main"]);
  });

  test("a fallback is offered only the tools that its provider may have", async () => {
    const { client, model } = await rig(failing("main", { status: 503 }));
    await client.say("hi");
    expect(model.requests.map(({ tools }) => tools.includes("write"))).toEqual([true, false]);
  });

  test("when all fail, one notice names each, and an agent with an empty list of its own has no fallback", async () => {
    const { client, asked } = await rig(() => ({ status: 401 }));
    const { status, text } = await client.say("hi");
    expect(status).toBe("error");
    expect(text).toMatch(/a\/main failed \(401\).*b\/spare \(401\)/);
    asked();
    await client.say("hi", "agent:lone:main");
    expect(asked()).toEqual(["main"]);
  });

  test("a run's own fallbacks replace the configured ones", async () => {
    const { client, asked } = await rig(failing("main", { status: 503 }));
    const run = await client.request("starter.run", { fallbacks: ["nobody/none", "eyes/eyes"] });
    expect(run).toMatchObject({ ok: true, model: "eyes/eyes" });
    expect(asked()).toEqual(["main", "eyes"]);
  });

  test("a model that goes silent, before or after its first word, gives way", async () => {
    const never = new Promise(() => {});
    async function* halting() {
      yield "One ";
      await never;
    }
    const { client } = await rig((seen) => {
      if (seen.model !== "slow") return obedient(seen);
      return said(seen) === "before" ? never : { text: halting() };
    });
    const answers = await Promise.all(["before", "after"].map((word) => client.say(`/model slow/slow ${word}`, word)));
    expect(answers.map(({ text }) => text)).toEqual(["echo before", "echo after"]);
  });

  test("calls, thinking and images stay valid while each API takes over from each other", async () => {
    const { client, model } = await rig((seen) => {
      const reply = obedient(seen);
      return { thinking: "Let me see", ...(typeof reply === "string" ? { text: reply } : reply) };
    });
    await client.say("/think high");
    await client.say("look", undefined, { attachments: [{ mimeType: "image/png", content: PIXEL }] });
    const order = [
      "claude/claude",
      "responses/responses",
      "a/main",
      "claude/claude",
      "blind/blind",
      "gemini/gemini",
      "responses/responses",
      "qwen3/qwen3",
      "gemini/gemini",
      "claude/claude",
      "qwen3/qwen3",
    ];
    for (const ref of order) {
      await client.say(`/model ${ref}`);
      expect(await client.say(call("read", { path: "SOUL.md" }))).toMatchObject({ status: "ok" });
      expect(model.requests.at(-1).model).toBe(ref.split("/")[1]);
    }
    expect(model.rejected).toEqual([]);
  });

  test("each API takes over from another between a call and its result", async () => {
    const order = ["responses", "gemini", "qwen3", "claude"];
    const { client, model, home, asked } = await rig((seen) => {
      const calls = seen.messages.filter(({ role }) => role === "assistant").length;
      if (seen.model !== order[calls % order.length]) return { status: 503 };
      const toolCalls = ["SOUL.md", "missing.md"].map((path) => ({ name: "read", args: { path } }));
      return calls < order.length ? { thinking: "Hm", toolCalls } : "Done";
    });
    const fallbacks = JSON.stringify(order.map((id) => `${id}/${id}`));
    await home.arrange(["config", "set", "agents.list[1].model.fallbacks", fallbacks]);
    expect((await client.say("/model responses/responses /think high go", "agent:lone:turn")).text).toBe("Done");
    expect(new Set(asked())).toEqual(new Set(order));
    expect(model.rejected).toEqual([]);
    await home.arrange(["models", "fallbacks", "clear", "--agent", "lone"]);
  });
});

describe("keys", () => {
  const refusing = (key, reply) => (seen) => (seen.headers.authorization === `Bearer ${key}` ? reply : obedient(seen));

  test("a limited key rests, the next one answers, and the session stays with that one", async () => {
    const { client, home, model, keys, resting, gateway } = await rig(refusing("first-key-value", { status: 429 }));
    await home.arrange(["models", "auth", "add", "--profile-id", "keyed:work"], { input: "second-key-value\n" });
    await client.say("/model keyed/keyed");
    expect((await client.say("one")).text).toBe("echo one");
    expect(keys()).toEqual(["first-key-value", "second-key-value"]);
    expect(await resting()).toMatchObject([{ id: "keyed:default", rests: [{ reason: "rateLimit" }] }]);
    expect((await client.say("/model status")).text).toContain("keyed:default: cooling down for 1 min");
    await client.say("/model keyed/keyed two", "elsewhere");
    expect(keys()).toEqual(["second-key-value"]);

    model.respond = obedient;
    await home.arrange(["models", "auth", "reset"]);
    await client.say("three");
    await client.say("/model keyed/keyed four", "fresh");
    expect(keys()).toEqual(["second-key-value", "first-key-value"]);
    expect(home.read("openclaw.json") + gateway.output()).not.toContain("second-key-value");
  });

  test("the environment's lists and numbered keys are each tried, and no variable that only begins alike", async () => {
    const { client, keys } = await rig(failing("gpt-5.5", { status: 401 }));
    await client.say("/model openai/gpt-5.5 hi");
    expect(keys()).toEqual(["listed-key-one", "listed-key-two", "numbered-key", undefined]);
  });

  test("auth.order and @profile narrow the keys", async () => {
    const { client, home, keys } = await rig(failing("gpt-5.5", { status: 429 }));
    await client.say("/model openai/gpt-5.5@list-2 hi");
    expect(keys()).toEqual(["listed-key-two", undefined]);
    expect((await client.say("/model openai/gpt-5.5@nobody")).text).toContain('has no key "nobody"');
    await home.arrange(["models", "auth", "order", "set", "--provider", "openai", "openai:7", "list-1"]);
    await client.say("/model openai/gpt-5.5 hi");
    expect(keys()).toEqual(["numbered-key", "listed-key-one", undefined]);
    await home.arrange(["models", "auth", "order", "clear", "--provider", "openai"]);
  });

  test("a pasted key whose form several services share goes to none of them on a guess", async () => {
    const { client } = await rig();
    const check = (apiKey) => client.send("setup.check", { apiKey });
    expect((await check(`sk-${"0a".repeat(16)}`)).error.message).toContain("Cannot tell whose key");
    expect((await check("sk-proj-made-up")).payload.provider).toBe("openai");
  });

  test("a 400 rests no key and asks nobody else, whatever its words, and other sessions go on", async () => {
    const words = "429 rate limit exceeded, invalid api key, the prompt is too long";
    const bad = { status: 400, body: { error: { type: "invalid_request_error", message: `Cannot parse "${words}"` } } };
    const { client, asked, resting } = await rig((seen) => (seen.messages.length > 1 ? bad : obedient(seen)));
    await client.say("hi");
    asked();
    expect((await client.say(`/model keyed/keyed ${words}`)).status).toBe("error");
    expect((await client.say(`/model keyed/keyed ${words}`, "other")).text).toBe(`echo ${words}`);
    expect(asked()).toEqual(["keyed", "keyed"]);
    expect(await resting()).toEqual([]);
  });
});

describe("commands", () => {
  test("/model and /think alone change the session, and with words only that message", async () => {
    const { client, model } = await rig();
    const last = () => [
      model.requests.at(-1).model,
      model.requests.at(-1).body.reasoning_effort,
      said(model.requests.at(-1)),
    ];
    await client.say("/model dear /think: HIGH\nhello");
    expect(last()).toEqual(["priced", "high", "hello"]);
    await client.say("hello again /t low");
    expect(last()).toEqual(["main", "low", "hello again"]);
    expect((await client.say("/think medium /model 2")).text).toMatch(/Thinking is medium.\nModel: b\/spare/);
    await client.say("what does /model do?");
    expect(last()).toEqual(["spare", "medium", "what does /model do?"]);
    await client.say("read this:\nuse /model dear now\nthanks");
    expect(last()[0]).toBe("spare");
    expect((await client.say("/model default")).text).toContain("Model: a/main");
    expect((await client.say("/models")).text).toContain("priced/priced (Dear)");
    expect(model.requests).toHaveLength(4);
  });

  test.each([
    ["/model gpt9", "There is no model"],
    ["/model a/other hello", "not among agents.defaults.models"],
    ["/think hard", "not a thinking level"],
    ["/usage all", "Write /usage"],
    ["/new a/other", "not among agents.defaults.models"],
  ])("%s is refused with the way to mend it, and asks no model", async (text, why) => {
    const { client, asked } = await rig();
    expect(await client.say(text)).toMatchObject({ status: "error", text: expect.stringContaining(why) });
    expect(asked()).toEqual([]);
  });

  test("/new takes a model, and any other word is the first message", async () => {
    const { client, model } = await rig();
    await client.say("/new eyes are tired");
    expect(model.requests.at(-1).model).toBe("eyes");
    await client.say("/new Dear hello");
    expect((await client.say("/new src/main.ts is broken")).text).toBe("echo src/main.ts is broken");
    expect(model.requests.slice(1).map((seen) => [seen.model, seen.messages.length])).toEqual([
      ["priced", 1],
      ["priced", 1],
    ]);
  });

  test("an image for a model that takes none goes to the image model", async () => {
    const { client, asked } = await rig();
    await client.say("/model blind/blind");
    await client.say("look", undefined, { attachments: [{ mimeType: "image/png", content: PIXEL }] });
    await client.say("thanks");
    expect(asked()).toEqual(["eyes", "blind"]);
  });
});

describe("cost", () => {
  const counted = () => ({ text: "Fine", usage: { input: 10_000, output: 100, cacheRead: 1000 } });

  test("tokens are priced, and shown by session, job and extension in chat, the CLI and the gateway", async () => {
    const { client, model, json } = await rig(counted);
    await client.say("/usage full");
    expect((await client.say("/model dear hi")).text).toMatch(
      /^Fine\n\nUsage: 11,000 in \/ 100 out · 1,000 cached · \$0.0220 /,
    );
    await client.say("/usage off");
    expect((await client.say("hi")).text).toBe("Fine");
    expect(JSON.stringify(model.requests.at(-1).messages)).not.toContain("Usage:");
    expect((await client.say("/usage cost")).text).toContain("This session: 22,200 tokens, at least $0.0220");

    await client.request("starter.run", { model: "dear", job: "digest" });
    const { by, totals } = await json("usage");
    expect(by.job).toMatchObject([{ name: "digest", calls: 1, totalCost: expect.closeTo(0.022, 6) }]);
    expect(by.extension).toMatchObject([{ name: "plugin:starter", totalCost: expect.closeTo(0.022, 6) }]);
    expect((await client.request("usage.cost", { days: 7 })).totals).toEqual(totals);
    expect((await client.request("models.list")).models).toContainEqual(
      expect.objectContaining({ id: "priced", alias: "Dear" }),
    );
  });

  test("a cap stops background work first, tells the owner once, and then stops chat but not commands", async () => {
    const { client, home, json, asked } = await rig(counted);
    const { totalTokens } = (await json("usage")).totals;
    await home.arrange([
      "config",
      "set",
      "budget",
      `{monthlyTokens: ${totalTokens + 10_000}, backgroundStopsAtPercent: 1}`,
    ]);
    await client.say("hi", "spender");
    await home.arrange(["config", "set", "budget.monthlyTokens", String(totalTokens + 20_000)]);
    for (let run = 0; run < 3; run++)
      expect(await client.request("starter.run")).toMatchObject({ failure: "SPEND_CAP" });
    const notices = async () =>
      (await client.history("main")).filter((entry) => /is paused/.test(JSON.stringify(entry)));
    await expect.poll(notices).toHaveLength(1);
    expect((await client.say("hi")).text).toBe("Fine");
    expect((await client.say("hi")).text).toMatch(/Model calls are paused until next month.*budget.monthlyTokens/);
    expect(asked()).toHaveLength(2);
    expect((await client.say("/usage cost")).text).toContain("Model calls are paused");
    expect((await client.request("usage.status")).caps[0].stops).toBe("everything");
    await home.arrange(["config", "unset", "budget"]);
    expect((await client.say("hi")).text).toBe("Fine");
  });
});
