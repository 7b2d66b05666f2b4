import { expect, test } from "vitest";
import { THINKING_LEVELS } from "../../sdk/protocol/conversation.ts";
import { foreign, IMAGE, KEY, providerRig, result, toolCall, user } from "./openai-anthropic-rig.ts";

const MODELS = [
  "claude-haiku-4-5",
  "claude-opus-4-5",
  "claude-sonnet-4-6",
  "claude-opus-4-6",
  "claude-opus-4-7",
  "claude-opus-5",
  "claude-opus-5-5",
  "claude-fable-5",
  "claude-next",
];
const rig = providerRig("anthropic-messages", MODELS);
const adaptive = { type: "adaptive", display: "summarized" };
const haiku = { model: rig.family("claude-haiku-4-5"), thinking: "high" };

test("the key goes in x-api-key alone", async () => {
  await rig.sent();
  const { headers } = rig.model.requests[0];
  expect([headers["x-api-key"], headers.authorization, headers["anthropic-version"]]).toEqual([
    KEY,
    undefined,
    "2023-06-01",
  ]);
});

test.each(MODELS)("%s accepts every thinking level", async (id) => {
  for (const thinking of THINKING_LEVELS) await rig.chat({ model: rig.family(id), thinking });
  expect(rig.model.rejected).toEqual([]);
  expect(rig.model.requests).toHaveLength(THINKING_LEVELS.length);
});

test.each([
  ["claude-haiku-4-5", "off", { type: "disabled" }, undefined],
  ["claude-haiku-4-5", "medium", { type: "enabled", budget_tokens: 8192 }, undefined],
  ["claude-opus-4-6", "off", { type: "disabled" }, undefined],
  ["claude-opus-4-6", "minimal", adaptive, "low"],
  ["claude-opus-4-6", "adaptive", adaptive, undefined],
  ["claude-opus-4-6", "xhigh", adaptive, "max"],
  ["claude-opus-4-7", "xhigh", adaptive, "xhigh"],
  ["claude-fable-5", "off", adaptive, "low"],
  ["claude-next", "high", undefined, undefined],
])("%s at %s is asked for %o with effort %s", async (id, level, thinking, effort) => {
  const body = await rig.sent({ model: rig.family(id), thinking: level });
  expect([body.thinking, body.output_config?.effort]).toEqual([thinking, effort]);
});

test("a Claude model behind a proxy thinks as its family does", async () => {
  const body = await rig.sent({ model: { id: "claude-opus-4-7", reasoning: true }, thinking: "low" });
  expect(body.thinking).toEqual(adaptive);
});

test("a budget shrinks to fit the output limit, or thinking is off", async () => {
  const under = async (maxTokens) => (await rig.sent({ ...haiku, model: { ...haiku.model, maxTokens } })).thinking;
  expect(await under(4096)).toEqual({ type: "enabled", budget_tokens: 3072 });
  expect(await under(2000)).toEqual({ type: "disabled" });
});

test("a budget waits for the next turn when another model began this one", async () => {
  const messages = [user("hi"), foreign(toolCall("a")), result("a", "done")];
  expect((await rig.sent({ ...haiku, messages })).thinking.type).toBe("disabled");
  messages.push(foreign({ type: "text", text: "Done" }), user("next"));
  expect((await rig.sent({ ...haiku, messages })).thinking.type).toBe("enabled");
});

test("signed and redacted thinking go back unchanged, but never end a message", async () => {
  rig.model.respond = () => ({ thinking: "Hm", redactedThinking: true, toolCalls: [{ name: "read" }] });
  const reply = await rig.chat(haiku);
  const cutShort = rig.own({ content: reply.content.slice(0, 1) }, haiku.model.id);
  const messages = [
    user("a"),
    cutShort,
    user("b"),
    rig.own(reply, haiku.model.id),
    result(reply.content[2].id, "done"),
  ];
  const body = await rig.sent({ ...haiku, messages });
  expect(body.messages.map(({ content }) => content.map(({ type }) => type))).toEqual([
    ["text", "text"],
    ["thinking", "redacted_thinking", "tool_use"],
    ["tool_result"],
  ]);
  expect(rig.model.rejected).toEqual([]);
});

test("a signature that no longer verifies is left out, and the turn goes on", async () => {
  const content = [{ type: "thinking", thinking: "Hm", signature: "stale" }, toolCall("a")];
  const reply = await rig.chat({
    ...haiku,
    messages: [user("hi"), rig.own({ content }, haiku.model.id), result("a", "ok")],
  });
  expect(reply.stopReason).toBe("stop");
  expect(rig.model.rejected).toMatchObject([{ why: expect.stringContaining("signature") }]);
});

test("a model that binds thinking to its past is told to drop what no longer fits, beside the owner's betas", async () => {
  const endpoint = { headers: { "Anthropic-Beta": "mine" } };
  const body = await rig.sent({ endpoint, model: rig.family("claude-opus-5-5"), thinking: "low" });
  expect(body.thinking.block_binding).toEqual({ prefix_mismatch_behavior: "drop_block" });
  expect(rig.model.requests[0].headers["anthropic-beta"]).toMatch(/^mine,thinking-binding/);
});

test("the tools, the system prompt and the ends of this request and the last are cached", async () => {
  const messages = [
    user("a"),
    foreign(toolCall("1")),
    result("1", "x"),
    foreign(toolCall("2"), toolCall("3")),
    result("2", "x"),
    result("3", "x"),
  ];
  const body = await rig.sent({ messages });
  const marks = (blocks) => blocks.map((block) => (block.cache_control ? "*" : ".")).join("");
  expect([body.tools, body.system, ...body.messages.map(({ content }) => content)].map(marks).join(" ")).toBe(
    "* * . . * .. .*",
  );
  const plain = await rig.sent({ messages, model: { compat: { supportsPromptCaching: false } } });
  expect(JSON.stringify(plain)).not.toContain("cache_control");
});

test("an image over the limit becomes a note, so that the session can go on", async () => {
  await rig.sent({ messages: [user({ ...IMAGE, data: "A".repeat(5 * 1024 * 1024 + 4) })] });
  expect(rig.model.requests[0].lastUserText).toContain("left out");
});

test.each([
  [400, { message: "prompt is too long: 210000 tokens > 200000 maximum" }, "overflow"],
  [400, { message: "input length and `max_tokens` exceed context limit: 190000 + 20000 > 200000" }, "overflow"],
  [400, { message: "Your credit balance is too low to access the Anthropic API." }, "billing"],
  [400, { message: 'Cannot read "Your credit balance is too low"' }, "invalid"],
  [429, { message: "Limit reached", details: { error_code: "enforced_spend_limit_reached" } }, "billing"],
])("a %i with %o is %s", async (status, error, kind) => {
  rig.model.respond = () => ({ status, body: { type: "error", error: { type: "invalid_request_error", ...error } } });
  expect(await rig.chat()).toEqual({ failure: { kind, status, message: error.message } });
});

test("a list of several pages is read to its end", () => {
  const models = Array.from({ length: 2100 }, (_, index) => `model-${index}`);
  return rig.withModel({ models }, async (_, endpoint) => expect(await rig.listModels(endpoint)).toEqual({ models }));
});
