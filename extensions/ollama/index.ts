import {
  batchesOf,
  type ChatReply,
  type ChatRequest,
  defineExtension,
  type Embedding,
  type Endpoint,
  type Order,
  orFailure,
  type Provider,
  type ProviderCall,
  transportFailure,
} from "claw/sdk";
import { callOllama } from "./client.ts";
import { buildRequest } from "./request.ts";
import { readReply } from "./stream.ts";

/** Ollama states no limit. This many keep a slow machine's other requests from waiting long. */
const MAX_TEXTS = 64;
/** What models were trained to find before a text, and Ollama does not add. */
const LEADS = [
  { model: /nomic-embed-text/, query: "search_query: ", document: "search_document: " },
  { model: /mxbai-embed/, query: "Represent this sentence for searching relevant passages: ", document: "" },
];

async function listModels(endpoint: Endpoint, signal: AbortSignal): Promise<{ models: string[] }> {
  const { models } = (await (await callOllama(endpoint, "tags", signal)).json()) as { models?: { name: string }[] };
  return { models: (models ?? []).map(({ name }) => name).filter((name) => !name.includes("embed")) };
}

async function embed(request: Order<Embedding>, signal: AbortSignal): Promise<{ vectors: number[][]; tokens: number }> {
  const { endpoint, model, purpose, dimensions } = request;
  const lead = LEADS.find((each) => each.model.test(model))?.[purpose] ?? "";
  const texts = request.texts.map((text) => lead + text || " ");
  const vectors: number[][] = [];
  let tokens = 0;
  for (const input of batchesOf(texts, { texts: MAX_TEXTS })) {
    const response = await callOllama(endpoint, "embed", signal, { model, input, dimensions });
    const answer = (await response.json()) as { embeddings?: number[][]; prompt_eval_count?: number };
    vectors.push(...(answer.embeddings ?? []));
    tokens += answer.prompt_eval_count ?? 0;
  }
  return { vectors, tokens };
}

async function chat(request: ChatRequest, call: ProviderCall): Promise<ChatReply> {
  return readReply(await callOllama(request.endpoint, "chat", call.signal, buildRequest(request)), call);
}

const ollama: Provider = {
  chat: (request, call) => orFailure(call.signal, transportFailure, () => chat(request, call), request),
  listModels: (endpoint, { signal }) => orFailure(signal, transportFailure, () => listModels(endpoint, signal)),
  embed: (request, { signal }) => orFailure(signal, transportFailure, () => embed(request, signal)),
};

export default defineExtension(() => ({ providers: { ollama } }));
