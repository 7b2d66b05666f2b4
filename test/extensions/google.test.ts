import { expect, test } from "vitest";
import { foreign, IMAGE, providerRig, result, text, toolCall, user } from "./openai-anthropic-rig.ts";

const PRO = "gemini-3.1-pro-preview";
const rig = providerRig("google-generative-ai", [PRO, "gemini-2.5-pro", "gemini-2.5-flash", "gemini-embedding-001"]);
const at = () => ({ baseUrl: rig.model.url });
const asking = (changes = {}, id = PRO) => ({ endpoint: at(), model: rig.family(id), ...changes });
const order = (task, model, work) => rig.sandbox.call(task, { endpoint: rig.endpoint(at()), model, ...work });

test("an answer streams, and thinking and the cache are counted", async () => {
  rig.model.respond = () => ({ thinking: "Hm", text: "Grüß dich 👋", usage: { input: 5, cacheRead: 9, output: 11 } });
  const deltas = [];
  const reply = await rig.chat(asking({ thinking: "high" }), { onItem: (delta) => deltas.push(delta) });
  expect(deltas.map(({ text }) => text).join("")).toBe("HmGrüß dich 👋");
  expect(reply).toMatchObject({ stopReason: "stop", usage: { input: 5, cacheRead: 9, output: 11 } });
  expect(reply.content.at(-1)).toEqual(text("Grüß dich 👋"));
});

test("parallel calls go back with their signature, their results in order, and images after", async () => {
  rig.model.respond = () => ({ toolCalls: [{ name: "read", args: { path: "a" } }, { name: "list" }] });
  const reply = await rig.chat(asking());
  const [first, second] = reply.content.filter(({ type }) => type === "toolCall");
  const failed = { ...result(second.id, "no"), isError: true };
  const messages = [user("hi"), rig.own(reply, PRO), failed, result(first.id, "A", IMAGE)];
  const { contents } = await rig.sent(asking({ messages }));
  expect(contents[1].parts.map(({ thoughtSignature }) => thoughtSignature)).toEqual([
    expect.stringMatching(/=$/),
    undefined,
  ]);
  expect(contents[2].parts.map(({ functionResponse }) => functionResponse)).toEqual([
    { name: "read", response: { output: "A" } },
    { name: "list", response: { error: "Error: no" } },
  ]);
  expect(rig.model.requests.at(-1).messages.at(-1).images).toHaveLength(1);
});

test("another model's calls, empty messages and a GIF make a history that Gemini takes", async () => {
  const signed = { type: "thinking", thinking: "private", signature: "not JSON" };
  const messages = [
    user("", { ...IMAGE, mimeType: "image/gif" }),
    foreign(text("Wait")),
    foreign(signed, text(" "), toolCall("a", "9 lives"), toolCall("a")),
    result("a"),
    result("a", "two"),
  ];
  const body = await rig.sent(asking({ messages }));
  expect(JSON.stringify(body)).not.toContain("private");
  expect(rig.model.requests.at(-1).toolResults).toEqual(["(empty)", "two"]);
});

test("a signature that no longer verifies is dropped, and the turn goes on", async () => {
  const stale = { type: "thinking", thinking: "", signature: JSON.stringify({ calls: [{ signature: "b2xk" }] }) };
  await rig.sent(
    asking({ messages: [user("hi"), rig.own({ content: [stale, toolCall("a")] }, PRO), result("a", "A")] }),
  );
  expect(rig.model.rejected.map(({ why }) => why)).toEqual(["Corrupted thought signature."]);
});

test("a schema with references, circles and keywords that Gemini lacks keeps its meaning", async () => {
  const parameters = {
    type: "object",
    additionalProperties: false,
    $defs: { node: { type: "object", properties: { next: { $ref: "#/$defs/node" } } } },
    properties: {
      tree: { $ref: "#/$defs/node" },
      copy: { $ref: "#/properties/kind" },
      kind: { oneOf: [{ const: "a" }, { type: "integer", enum: [1, 2] }] },
      tags: { type: "array", uniqueItems: true },
    },
    required: ["tree", "ghost"],
  };
  const { tools } = await rig.sent(asking({ tools: [{ name: "odd", description: "Odd", parameters }] }));
  const kind = { anyOf: [{ enum: ["a"] }, { type: "integer", description: "(one of [1,2])" }] };
  expect(tools[0].functionDeclarations[0].parametersJsonSchema).toEqual({
    type: "object",
    properties: {
      tree: { type: "object", properties: { next: {} } },
      copy: kind,
      kind,
      tags: { type: "array", items: {} },
    },
    required: ["tree"],
  });
});

test.each([
  [PRO, "off", { includeThoughts: false, thinkingLevel: "LOW" }],
  [PRO, "adaptive", { includeThoughts: true }],
  ["gemini-2.5-pro", "off", { includeThoughts: false, thinkingBudget: 128 }],
  ["gemini-2.5-flash", "off", { includeThoughts: false, thinkingBudget: 0 }],
  ["gemini-2.5-flash", "adaptive", { includeThoughts: true, thinkingBudget: -1 }],
])("%s is asked for thinking %s in its own terms", async (id, thinking, expected) => {
  expect((await rig.sent(asking({ thinking }, id))).generationConfig.thinkingConfig).toEqual(expected);
});

const error = (code, message, rest = {}) => ({ status: code, body: { error: { code, message, ...rest } } });
test.each([
  [error(429, "Quota", { details: [{ retryDelay: "2.5s" }] }), { kind: "rateLimit", retryAfterMs: 2500 }],
  [error(400, "The input token count (9) exceeds the maximum number of tokens allowed (8)."), { kind: "overflow" }],
  [error(400, "Enable billing", { status: "FAILED_PRECONDITION" }), { kind: "billing" }],
  [error(503, "The prompt is too long"), { kind: "unavailable" }],
  [
    { status: 502, body: "<p>Bad gateway" },
    { kind: "unavailable", status: 502 },
  ],
  [
    { text: "Half", streamError: 503 },
    { kind: "unavailable", status: 503 },
  ],
  [{ cut: "clean" }, { kind: "network" }],
  [{ sse: 'data: {"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}\n\n' }, { kind: "unavailable" }],
])("the failure %j is classified", async (reply, expected) => {
  rig.model.respond = () => reply;
  expect((await rig.chat(asking())).failure).toMatchObject(expected);
});

test("a blocked prompt is a refusal, and a wrong key's 400 is about the key", async () => {
  rig.model.respond = () => ({ sse: 'data: {"promptFeedback":{"blockReason":"OTHER"}}\n\n' });
  expect(await rig.chat(asking())).toMatchObject({ stopReason: "refusal", content: [] });
  rig.key = "another-key-0123456789";
  expect((await rig.chat(asking())).failure).toMatchObject({ kind: "auth", status: 400 });
});

test("the list holds the chat models of every page", async () => {
  expect(await rig.listModels(at())).toEqual({ models: ["test-model", PRO, "gemini-2.5-pro", "gemini-2.5-flash"] });
});

test("embeddings go a hundred at a time, with their purpose", async () => {
  const texts = Array.from({ length: 101 }, (_, index) => (index ? `note ${index}` : ""));
  const { bytes } = await order("embed", "gemini-embedding-001", { texts, purpose: "document", dimensions: 8 });
  expect(bytes.length).toBe(101 * 8 * 4);
  expect(rig.model.embeddings.map(({ texts }) => texts.length)).toEqual([100, 1]);
  expect(rig.model.embeddings[0].body.requests[0].taskType).toBe("RETRIEVAL_DOCUMENT");
});

test("raw speech becomes a WAV file, and a size becomes the nearest ratio", async () => {
  const sound = await order("speak", "gemini-3.1-flash-tts-preview", { text: "Hi" });
  const wav = Buffer.from(sound.bytes);
  expect([sound.mimeType, wav.toString("latin1", 36, 40)]).toEqual(["audio/wav", "data"]);
  expect([4, 24, 40].map((at) => wav.readUInt32LE(at))).toEqual([516, 24_000, 480]);
  const image = await order("draw", "gemini-3.1-flash-image", { prompt: "A cat", size: "1792x1024" });
  expect(image).toMatchObject({ mimeType: "image/png", usage: { output: 1120 } });
  expect(rig.model.media.at(-1).body.generationConfig.imageConfig).toEqual({ aspectRatio: "16:9" });
});
