import { expect, test } from "vitest";
import { IMAGE, providerRig, result, user } from "./openai-anthropic-rig.ts";

const rig = providerRig("ollama", ["qwen3:8b", "gpt-oss:20b", "nomic-embed-text:latest"]);

test("a history past Ollama's own small window arrives whole, and one past the model's is an overflow", async () => {
  const messages = [user("The first fact"), user("word ".repeat(5000)), user("What was it?")];
  expect((await rig.sent({ messages })).options).toEqual({ num_ctx: 32_768, num_predict: 8192 });
  expect(rig.model.requests[0].messages[0].text).toBe("The first fact");
  expect((await rig.chat({ messages, model: { contextWindow: 4096 } })).failure.kind).toBe("overflow");
});

test("a tool call goes back with its thinking, and its result with its name and image", async () => {
  const model = { id: "qwen3:8b", reasoning: true };
  rig.model.respond = () => ({
    thinking: "Hm",
    text: "Sieh an 👀",
    toolCalls: [{ name: "read", args: { path: "a" } }],
  });
  const reply = await rig.chat({ model, thinking: "low" });
  expect(reply).toMatchObject({ stopReason: "toolUse", usage: { output: 7 } });
  const messages = [user("hi"), rig.own(reply, model.id), result(reply.content.at(-1).id, "A", IMAGE)];
  expect((await rig.sent({ model, messages })).messages.slice(2)).toMatchObject([
    { content: "Sieh an 👀", thinking: "Hm", tool_calls: [{ function: { name: "read", arguments: { path: "a" } } }] },
    { role: "tool", tool_name: "read", content: "A", images: [IMAGE.data] },
  ]);
});

test.each([
  [{ id: "test-model" }, "high", undefined],
  [{ id: "qwen3:8b", reasoning: true }, "high", true],
  [{ id: "qwen3:8b" }, "off", false],
  [{ id: "gpt-oss:20b" }, "off", "low"],
])("%j with thinking %s is sent think: %s", async (model, thinking, think) => {
  expect((await rig.sent({ model, thinking })).think).toBe(think);
});

test("a missing model names the command that pulls it, and a broken stream is a failure", async () => {
  const { failure } = await rig.chat({ model: { id: "llama9" } });
  expect(failure).toMatchObject({ kind: "notFound", message: expect.stringContaining("`ollama pull llama9`") });
  rig.model.respond = () => ({ text: "Half", streamError: 500 });
  expect((await rig.chat()).failure.kind).toBe("unavailable");
  rig.model.respond = () => ({ cut: "clean" });
  expect((await rig.chat()).failure.kind).toBe("network");
});

test("the list leaves out embedding models, which get the words that they were trained with", async () => {
  expect(await rig.listModels()).toEqual({ models: ["test-model", "qwen3:8b", "gpt-oss:20b"] });
  const request = { endpoint: rig.endpoint(), model: "nomic-embed-text", texts: ["tea"], purpose: "query" };
  expect((await rig.sandbox.call("embed", request)).bytes.length).toBe(256 * 4);
  expect(rig.model.embeddings[0].texts).toEqual(["search_query: tea"]);
});
