import { describe, expect, test } from "vitest";
import { THINKING_LEVELS } from "../../sdk/protocol/conversation.ts";
import { foreign, IMAGE, providerRig, result, text, toolCall, user } from "./openai-anthropic-rig.ts";

const MODELS = ["gpt-4o", "gpt-4.1", "o3", "gpt-5", "gpt-5-mini", "gpt-5.1", "gpt-5.5"];

function acceptsEveryLevel(rig) {
  test.each(MODELS)("%s accepts every thinking level", async (id) => {
    for (const thinking of THINKING_LEVELS) await rig.chat({ model: rig.family(id), thinking });
    expect(rig.model.rejected).toEqual([]);
    expect(rig.model.requests).toHaveLength(THINKING_LEVELS.length);
  });
}

describe("Responses", () => {
  const rig = providerRig("openai-responses", MODELS);
  const gpt = { model: rig.family("gpt-5.5"), thinking: "high" };
  acceptsEveryLevel(rig);

  test.each([
    ["gpt-5.5", "off", { effort: "none" }],
    ["gpt-5.5", "minimal", { effort: "low", summary: "auto" }],
    ["gpt-5.5", "adaptive", { effort: "medium", summary: "auto" }],
    ["gpt-5", "off", { effort: "minimal" }],
    ["o3", "xhigh", { effort: "high", summary: "auto" }],
    ["gpt-4o", "high", undefined],
  ])("%s at %s is asked for %o", async (id, thinking, reasoning) => {
    expect((await rig.sent({ model: rig.family(id), thinking })).reasoning).toEqual(reasoning);
  });

  test("nothing is stored, and reasoning goes back encrypted before what it led to", async () => {
    rig.model.respond = () => ({ thinking: "Hm", text: "Looking", toolCalls: [{ name: "read" }] });
    const reply = await rig.chat(gpt);
    const cutShort = rig.own({ content: reply.content.slice(0, 1) }, "gpt-5.5");
    const messages = [user("a"), cutShort, user("b"), rig.own(reply, "gpt-5.5"), result(reply.content[2].id, "ok")];
    const body = await rig.sent({ ...gpt, messages });
    expect(body.store).toBe(false);
    expect(body.input.slice(2)).toMatchObject([
      { type: "reasoning", encrypted_content: expect.any(String) },
      { role: "assistant", phase: "commentary" },
      { type: "function_call" },
      { type: "function_call_output" },
    ]);
    expect(rig.model.rejected).toEqual([]);
  });

  test("reasoning that can no longer be decrypted is left out, and the turn goes on", async () => {
    const signature = JSON.stringify({ type: "reasoning", id: "rs_1", summary: [], encrypted_content: "stale" });
    const earlier = rig.own({ content: [{ type: "thinking", thinking: "", signature }, text("Yes")] }, "gpt-5.5");
    expect((await rig.chat({ ...gpt, messages: [user("a"), earlier, user("b")] })).stopReason).toBe("stop");
    expect(rig.model.rejected).toHaveLength(1);
  });

  test("an organisation that may not see summaries is asked for them only once", () => {
    const error = {
      message: "Your organization must be verified",
      param: "reasoning.summary",
      code: "unsupported_value",
    };
    const respond = ({ body }) => (body.reasoning.summary ? { status: 400, body: { error } } : "Fine");
    return rig.withModel({ respond }, async (other, endpoint) => {
      for (const _ of [1, 2]) expect((await rig.chat({ ...gpt, endpoint })).content).toEqual([text("Fine")]);
      expect(other.requests).toHaveLength(3);
    });
  });

  test("an error event is classified by its code", async () => {
    const event = { type: "error", code: "context_length_exceeded", message: "Too much" };
    rig.model.respond = () => ({ sse: `event: error\ndata: ${JSON.stringify(event)}\n\n` });
    expect(await rig.chat()).toEqual({ failure: { kind: "overflow", message: "Too much" } });
  });

  test("models that cannot chat are not listed", () =>
    rig.withModel(
      { models: ["gpt-5.5", "text-embedding-3-small", "tts-1", "whisper-1", "dall-e-3", "qwen3:8b"] },
      async (_, endpoint) => {
        expect(await rig.listModels(endpoint)).toEqual({ models: ["gpt-5.5", "qwen3:8b"] });
      },
    ));
});

describe("Chat Completions", () => {
  const rig = providerRig("openai-completions", MODELS);
  const chunk = (delta, finish_reason) => `data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\r\n\r\n`;
  const streams = (...deltas) => {
    rig.model.respond = () => ({
      sse: `: keep-alive\r\n\r\n${deltas.map((it) => chunk(it)).join("")}${chunk({}, "stop")}`,
    });
  };
  const piece = (fields, name, args) => ({ tool_calls: [{ ...fields, function: { name, arguments: args } }] });
  const sentLoosely = (changes) =>
    rig.withModel({ validate: false }, async (other, endpoint) => {
      await rig.chat({ ...changes, endpoint });
      return other.requests[0].body;
    });
  acceptsEveryLevel(rig);

  test("an unknown server gets the oldest spellings and nothing optional", async () => {
    const body = await rig.sent({ model: { reasoning: true }, messages: [user("a"), user("b")] });
    expect(Object.keys(body).sort()).toEqual(["max_tokens", "messages", "model", "stream", "stream_options", "tools"]);
    expect(body.messages).toEqual([
      { role: "system", content: "Be brief." },
      { role: "user", content: "a\n\nb" },
    ]);
  });

  test("compat keys change what is sent", async () => {
    const compat = {
      supportsStore: true,
      supportsDeveloperRole: true,
      supportsReasoningEffort: false,
      supportsUsageInStreaming: false,
      supportsTools: false,
      supportsPromptCacheKey: true,
      maxTokensField: "max_completion_tokens",
      requiresToolResultName: true,
      requiresAssistantAfterToolResult: true,
      requiresThinkingAsText: true,
      requiresMistralToolIds: true,
    };
    const earlier = rig.own({ content: [{ type: "thinking", thinking: "Hm" }, toolCall("call_1")] });
    const messages = [user("a"), earlier, result("call_1", IMAGE)];
    expect(await rig.sent({ model: { reasoning: true, compat }, thinking: "high", messages })).toEqual({
      model: "test-model",
      stream: true,
      store: false,
      prompt_cache_key: "conversation-1",
      max_completion_tokens: 8192,
      messages: [
        { role: "developer", content: "Be brief." },
        { role: "user", content: "a" },
        { role: "assistant", content: "Hm", tool_calls: [expect.objectContaining({ id: "c00000001" })] },
        { role: "tool", name: "read", tool_call_id: "c00000001", content: "(see the image)" },
        { role: "assistant", content: expect.any(String) },
        { role: "user", content: [expect.anything(), expect.objectContaining({ type: "image_url" })] },
      ],
    });
  });

  test.each([
    [{}, { reasoning_effort: "high" }],
    [{ reasoningEffortMap: { xhigh: "default" } }, { reasoning_effort: "default" }],
    [{ supportedReasoningEfforts: ["low", "max"] }, { reasoning_effort: "max" }],
    [{ thinkingFormat: "openrouter" }, { reasoning: { effort: "high" } }],
    [{ thinkingFormat: "together" }, { reasoning: { enabled: true } }],
    [{ thinkingFormat: "zai" }, { thinking: { type: "enabled" } }],
    [{ thinkingFormat: "qwen" }, { enable_thinking: true }],
    [{ thinkingFormat: "qwen-chat-template" }, { chat_template_kwargs: { enable_thinking: true } }],
  ])("with compat %o, thinking is asked for as %o", async (compat, expected) => {
    expect(await sentLoosely({ model: { reasoning: true, compat }, thinking: "xhigh" })).toMatchObject(expected);
  });

  test("a server that wants reasoning_content on every answer gets it, empty for another model's", async () => {
    const model = { compat: { requiresReasoningContentOnAssistantMessages: true } };
    const body = await rig.sent({ model, messages: [user("a"), foreign(text("b")), user("c")] });
    expect(body.messages[2]).toEqual({ role: "assistant", content: "b", reasoning_content: "" });
  });

  const [A, B] = ['{"path":"a"}', '{"path":"b"}'];
  test.each([
    ["with no ids", [piece({ index: 0 }, "read", A), piece({ index: 1 }, "read", B)]],
    [
      "with no indexes",
      [piece({ id: "x" }, "read", '{"path"'), piece({}, undefined, ':"a"}'), piece({ id: "y" }, "read", B)],
    ],
    ["with neither", [piece({}, "read", A), piece({}, "read", ""), piece({}, null, B)]],
    ["all at index 0", [piece({ index: 0, id: "x" }, "read", A), piece({ index: 0, id: "y" }, "read", B)]],
    ["all with one id", [piece({ index: 0, id: "x" }, "read", A), piece({ index: 1, id: "x" }, "read", B)]],
    [
      "with objects for arguments",
      [piece({ id: "x" }, "read", { path: "a" }), piece({ id: "y" }, "read", { path: "b" })],
    ],
    [
      "interleaved, with names repeated",
      [
        piece({ index: 0, id: "x" }, "read", '{"path"'),
        piece({ index: 1, id: "y" }, "read", B),
        piece({ index: 0 }, "read", ':"a"}'),
        piece({ index: 0 }, "read", ""),
      ],
    ],
  ])("two calls %s, a plain stop and no usage are understood", async (_, deltas) => {
    streams(...deltas);
    const { content, stopReason, usage } = await rig.chat();
    expect(content.map((call) => [call.name, call.arguments])).toEqual([
      ["read", { path: "a" }],
      ["read", { path: "b" }],
    ]);
    expect(new Set(content.map(({ id }) => id).filter(Boolean)).size).toBe(2);
    expect([stopReason, usage]).toEqual(["toolUse", { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }]);
  });

  test("reasoning, its details and a call's signature go back as they came", async () => {
    const detail = (fields) => ({ reasoning_details: [{ type: "reasoning.text", index: 0, ...fields }] });
    const extra_content = { google: { thought_signature: "g" } };
    streams(
      { reasoning: "One ", ...detail({ text: "One " }) },
      { reasoning: "two", ...detail({ text: "two" }) },
      detail({ signature: "s" }),
      piece({ id: "x", extra_content }, "read", A),
    );
    const reply = await rig.chat();
    const body = await rig.sent({ messages: [user("a"), rig.own(reply), result("x", "ok")] });
    expect(body.messages[2]).toMatchObject({
      reasoning: "One two",
      ...detail({ text: "One two", signature: "s" }),
      tool_calls: [{ extra_content }],
    });
  });

  test("reasoning sent in two fields is shown once", async () => {
    streams({ reasoning: "Hm", reasoning_content: "Hm" }, { content: "Yes" });
    expect((await rig.chat()).content).toMatchObject([{ thinking: "Hm" }, text("Yes")]);
  });

  test("a stream with no finish reason fails unless compat says that the server sends none", async () => {
    rig.model.respond = () => ({ sse: `${chunk({ content: "Yes" })}data: [DONE]\n\n` });
    expect((await rig.chat()).failure.kind).toBe("network");
    expect((await rig.chat({ model: { compat: { supportsFinishReason: false } } })).content).toEqual([text("Yes")]);
  });

  test.each([
    [chunk({}, "error"), "unavailable"],
    ['data: {"error":{"code":429,"message":"Upstream is busy"}}\n\n', "rateLimit"],
    ["data: {broken\n\n", "network"],
  ])("a stream that goes on with %j is %s", async (rest, kind) => {
    rig.model.respond = () => ({ sse: chunk({ content: "So far" }) + rest });
    expect((await rig.chat()).failure.kind).toBe(kind);
  });

  test.each([
    [429, { error: { code: "insufficient_quota", message: "Pay" } }, "billing", "Pay"],
    [400, { error: { code: 400, type: "exceed_context_size_error", message: "Big" } }, "overflow", "Big"],
    [400, { object: "error", message: "This model's maximum context length is 4096" }, "overflow", "maximum context"],
    [413, { error: { code: "rate_limit_exceeded", message: "Tokens per minute" } }, "rateLimit", "per minute"],
    [404, { error: "model 'x' not found" }, "notFound", "model 'x' not found"],
    [403, { error: { message: "Flagged", metadata: { flagged_input: "x" } } }, "invalid", "Flagged"],
    [400, { error: "Incorrect API key provided: xa***" }, "auth", "Incorrect API key"],
    [422, { detail: "Extra inputs" }, "invalid", "Extra inputs"],
  ])("a %i with %j is %s", async (status, body, kind, words) => {
    rig.model.respond = () => ({ status, body });
    expect(await rig.chat()).toEqual({ failure: { kind, status, message: expect.stringContaining(words) } });
  });
});
