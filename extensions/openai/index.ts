import {
  type ChatReply,
  type ChatRequest,
  defineExtension,
  type Endpoint,
  hasThinking,
  orFailure,
  type Provider,
  type ProviderCall,
  withoutThinking,
} from "claw/sdk";
import { APIError, type OpenAI } from "openai";
import { clientFor, failureOf } from "./client.ts";
import { buildCompletionRequest } from "./completions-request.ts";
import { readCompletion } from "./completions-stream.ts";
import { embed } from "./embeddings.ts";
import { draw } from "./images.ts";
import { buildResponseRequest } from "./responses-request.ts";
import { readResponse } from "./responses-stream.ts";
import { speak } from "./speech.ts";
import { transcribe } from "./transcription.ts";

type Ask = (client: OpenAI, request: ChatRequest, call: ProviderCall) => Promise<ChatReply>;

type Listed = { id: string };

const MAX_MODELS = 10_000;
// The list does not say what a model is for, so only its name can.
const NOT_FOR_CHAT =
  /embed|rerank|moderation|whisper|transcribe|realtime|(^|-)tts|^(dall-e|sora|davinci|babbage|(chat)?gpt-(image|audio))/;

/** The clients of organisations that OpenAI has not verified, and so shows no summaries of reasoning. */
const deniedSummaries = new WeakSet<OpenAI>();

const askCompletions: Ask = async (client, request, call) => {
  const chunks = await client.chat.completions.create(buildCompletionRequest(request), { signal: call.signal });
  return readCompletion(chunks, request.model, call);
};

const askResponses: Ask = async (client, request, call) => {
  const body = buildResponseRequest(request, { summaries: !deniedSummaries.has(client) });
  try {
    return await readResponse(await client.responses.create(body, { signal: call.signal }), call);
  } catch (error) {
    // These two refusals would otherwise fail every later turn, and each is mended by asking for less.
    if (!(error instanceof APIError) || error.status !== 400) throw error;
    if (error.param === "reasoning.summary" && body.reasoning?.summary) {
      deniedSummaries.add(client);
      return askResponses(client, request, call);
    }
    if (error.code === "invalid_encrypted_content" && hasThinking(request)) {
      return askResponses(client, withoutThinking(request), call);
    }
    throw error;
  }
};

async function listModels(endpoint: Endpoint, signal: AbortSignal): Promise<{ models: string[] }> {
  // This list is always one page.
  const list = await clientFor(endpoint).get<Listed[] | { data?: Listed[] }>("/models", { signal });
  // Together sends a bare array.
  const data = Array.isArray(list) ? list : (list.data ?? []);
  const ids = data.map(({ id }) => id).filter((id) => !NOT_FOR_CHAT.test(id));
  return { models: [...new Set(ids)].slice(0, MAX_MODELS) };
}

function provider(ask: Ask): Provider {
  return {
    chat: (request, call) =>
      orFailure(call.signal, failureOf, () => ask(clientFor(request.endpoint), request, call), request),
    listModels: (endpoint, { signal }) => orFailure(signal, failureOf, () => listModels(endpoint, signal)),
    embed: (request, { signal }) => orFailure(signal, failureOf, () => embed(request, signal)),
    speak: (request, { signal }) => orFailure(signal, failureOf, () => speak(request, signal)),
    draw: (request, { signal }) => orFailure(signal, failureOf, () => draw(request, signal)),
    transcribe,
  };
}

export default defineExtension(() => ({
  providers: { "openai-responses": provider(askResponses), "openai-completions": provider(askCompletions) },
}));
