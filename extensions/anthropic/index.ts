import type { BaseAnthropic } from "@anthropic-ai/sdk/client";
import { APIError } from "@anthropic-ai/sdk/core/error";
import { Page } from "@anthropic-ai/sdk/core/pagination";
import type { RawMessageStreamEvent } from "@anthropic-ai/sdk/resources/messages";
import type { ModelInfo } from "@anthropic-ai/sdk/resources/models";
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
import { clientFor, failureOf } from "./client.ts";
import { buildRequest } from "./request.ts";
import { readReply } from "./stream.ts";

const MAX_MODELS = 10_000;

async function ask(client: BaseAnthropic, request: ChatRequest, call: ProviderCall): Promise<ChatReply> {
  const options = { ...buildRequest(request), stream: true, signal: call.signal };
  return readReply(await client.post<AsyncIterable<RawMessageStreamEvent>>("/v1/messages", options), call);
}

function refusesThinking(error: unknown): boolean {
  return error instanceof APIError && error.status === 400 && /`(redacted_)?thinking`.* block/.test(error.message);
}

async function chat(request: ChatRequest, call: ProviderCall): Promise<ChatReply> {
  const client = clientFor(request.endpoint);
  return ask(client, request, call).catch((error: unknown) => {
    // Otherwise one signature that no longer verifies would fail every later turn of the session.
    if (refusesThinking(error) && hasThinking(request)) return ask(client, withoutThinking(request), call);
    throw error;
  });
}

async function listModels(endpoint: Endpoint, signal: AbortSignal): Promise<{ models: string[] }> {
  const models = new Set<string>();
  const options = { query: { limit: 1000 }, signal };
  for await (const { id } of clientFor(endpoint).getAPIList<ModelInfo>("/v1/models", Page<ModelInfo>, options)) {
    // A server that ignores the cursor would send its first page for ever.
    if (models.has(id) || models.size === MAX_MODELS) break;
    models.add(id);
  }
  return { models: [...models] };
}

const messages: Provider = {
  chat: (request, call) => orFailure(call.signal, failureOf, () => chat(request, call), request),
  listModels: (endpoint, { signal }) => orFailure(signal, failureOf, () => listModels(endpoint, signal)),
};

export default defineExtension(() => ({ providers: { "anthropic-messages": messages } }));
