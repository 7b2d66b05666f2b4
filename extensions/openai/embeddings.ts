import { type BatchLimits, batchesOf, type Embedding, type Order } from "claw/sdk";
import { clientFor } from "./client.ts";

interface Answer {
  data?: { index?: number; embedding: number[] }[];
  usage?: { prompt_tokens?: number; total_tokens?: number };
}

interface Service {
  limits: BatchLimits;
  options(request: Embedding): object;
}

const OPENAI: Service = { limits: { texts: 2048, bytes: 300_000 }, options: ({ dimensions }) => ({ dimensions }) };
/** Text Embeddings Inference takes 32 unless told otherwise, which is the fewest of the common servers. */
const ANY_SERVER: Service = { ...OPENAI, limits: { texts: 32, bytes: 300_000 } };
const SERVICES = new Map<string, Service>([
  ["openai", OPENAI],
  [
    "mistral",
    { limits: { texts: 128, bytes: 16_000 }, options: ({ dimensions }) => ({ output_dimension: dimensions }) },
  ],
  [
    "voyage",
    {
      // Its largest models take 120,000 tokens at once.
      limits: { texts: 1000, bytes: 120_000 },
      options: ({ purpose, dimensions }) => ({ input_type: purpose, output_dimension: dimensions }),
    },
  ],
]);

export async function embed(
  request: Order<Embedding>,
  signal: AbortSignal,
): Promise<{ vectors: number[][]; tokens: number }> {
  const { endpoint, model, texts } = request;
  const { limits, options } = SERVICES.get(endpoint.provider) ?? ANY_SERVER;
  const vectors: number[][] = [];
  let tokens = 0;
  // An empty text would fail its whole batch.
  const inputs = texts.map((text) => text || " ");
  for (const input of batchesOf(inputs, limits)) {
    // Not `embeddings.create`, which asks for base64: not every server has that.
    const body = { model, input, ...options(request) };
    const answer = await clientFor(endpoint).post<Answer | null>("/embeddings", { body, signal });
    const inOrder = (answer?.data ?? []).toSorted((a, b) => (a.index ?? 0) - (b.index ?? 0));
    vectors.push(...inOrder.map(({ embedding }) => embedding));
    tokens += Math.round(answer?.usage?.prompt_tokens ?? answer?.usage?.total_tokens ?? 0);
  }
  return { vectors, tokens };
}
