// The limits on what a provider lists and is sent, and on what a node's answer brings.
import { json } from "node:stream/consumers";
import { expect, test, vi } from "vitest";
import { resultOf } from "../../../extensions/nodes/media.ts";
import { embed } from "../../../extensions/openai/embeddings.ts";
import { transcribe } from "../../../extensions/openai/transcription.ts";
import { png } from "../../extensions/media-files.ts";
import { onEnd } from "../../support/lifetime.ts";
import { listen } from "../../support/mcp.ts";
import { sharedChats } from "../../support/scenario.ts";
import { MIB, times } from "../inputs.ts";
import { countIn } from "../outcomes.ts";

const chat = sharedChats();

test.each([
  ["openai-completions", () => ({ data: times(50_000, (at) => ({ id: `listed${at}` })) })],
  ["anthropic-messages", (ids) => ({ data: ids.map((id) => ({ id })), has_more: true, last_id: ids.at(-1) })],
  [
    "google-generative-ai",
    (ids) => ({
      models: ids.map((name) => ({ name, supportedGenerationMethods: ["generateContent"] })),
      nextPageToken: "a",
    }),
  ],
])("a list of models without end, from %s", async (api, pageOf) => {
  let listed = 0;
  const { url } = await listen((_request, response) =>
    response
      .setHeader("content-type", "application/json")
      .end(JSON.stringify(pageOf(times(1000, () => `listed${listed++}`)))),
  );
  const { client } = await chat();
  const { models } = await client.request("setup.check", { baseUrl: url, api, apiKey: "a-key-of-mine" });
  expect(models).toHaveLength(10_000);
});

test("a recording for OpenAI", async () => {
  const fetch = vi.spyOn(globalThis, "fetch").mockRejectedValue(new Error("Nothing may be sent"));
  onEnd(() => fetch.mockRestore());
  const request = { endpoint: { baseUrl: "https://api.openai.com/v1" }, bytes: Buffer.alloc(25 * MIB + 1) };
  expect((await transcribe(request, { signal: AbortSignal.abort() })).failure.message).toContain("limit of 25 MB");
});

test("the files in a node's answer", async () => {
  const picture = (size) => ({ base64: Buffer.concat([png(1, 1)], size).toString("base64") });
  const call = { workspace: { async write() {} } };
  const [{ text }, ...images] = (
    await resultOf([picture(3.75 * MIB), picture(4 * MIB), ...times(48, () => picture(99))], call)
  ).content;
  expect([countIn(text, "out/nodes/"), images.length, countIn(text, "too many files")]).toEqual([20, 19, 30]);
});

test.each([
  ["openai", 2048, 300_000],
  ["voyage", 1000, 120_000],
  ["mistral", 128, 16_000],
  ["mine", 32, 300_000],
])("the batches of embeddings for %s, by count and by size", async (provider, count, bytes) => {
  const batches = [];
  const { url } = await listen(async (request, response) => {
    const { input } = await json(request);
    batches.push(input.length);
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ data: input.map(() => ({ embedding: [1] })) }));
  });
  const endpoint = { provider, baseUrl: url, apiKey: "a", headers: {} };
  // Two bytes a letter, so ten of these fill a request.
  for (const texts of [Array(count + 1).fill("a"), Array(25).fill("é".repeat(bytes / 20))])
    expect((await embed({ endpoint, model: "a", texts })).vectors).toHaveLength(texts.length);
  expect(batches).toEqual([count, 1, 10, 10, 5]);
});
