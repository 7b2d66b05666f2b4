import {
  type ChatReply,
  type ChatRequest,
  defineExtension,
  type Endpoint,
  hasThinking,
  ModelError,
  orFailure,
  type Provider,
  type ProviderCall,
  transportFailure,
  withoutThinking,
} from "claw/sdk";
import { callGoogle, nameOf } from "./client.ts";
import { buildRequest } from "./request.ts";
import { readReply } from "./stream.ts";
import { draw, embed, speak } from "./tasks.ts";

interface ModelPage {
  models?: { name: string; supportedGenerationMethods?: string[] }[];
  nextPageToken?: string;
}

const MAX_PAGES = 10;
/** These generate content too, but cannot hold a conversation with tools. */
const NOT_FOR_CHAT = /-(tts|image)\b/;

async function chat(request: ChatRequest, call: ProviderCall): Promise<ChatReply> {
  const path = `${nameOf(request.model.id)}:streamGenerateContent?alt=sse`;
  try {
    return await readReply(await callGoogle(request.endpoint, path, call.signal, buildRequest(request)), call);
  } catch (error) {
    // Otherwise one signature that no longer verifies would fail every later turn of the session.
    const failure = error instanceof ModelError ? error.failure : undefined;
    const refusesSignature = failure?.status === 400 && /thought.signature/i.test(failure.message);
    if (refusesSignature && hasThinking(request)) return chat(withoutThinking(request), call);
    throw error;
  }
}

async function listModels(endpoint: Endpoint, signal: AbortSignal): Promise<{ models: string[] }> {
  const ids = new Set<string>();
  let cursor = "";
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const response = await callGoogle(endpoint, `models?pageSize=1000${cursor}`, signal);
    const { models = [], nextPageToken } = (await response.json()) as ModelPage;
    for (const { name, supportedGenerationMethods: methods } of models) {
      if (methods?.includes("generateContent") && !NOT_FOR_CHAT.test(name)) ids.add(name.replace(/^models\//, ""));
    }
    if (!nextPageToken) break;
    cursor = `&pageToken=${encodeURIComponent(nextPageToken)}`;
  }
  return { models: [...ids] };
}

const gemini: Provider = {
  chat: (request, call) => orFailure(call.signal, transportFailure, () => chat(request, call), request),
  listModels: (endpoint, { signal }) => orFailure(signal, transportFailure, () => listModels(endpoint, signal)),
  embed: (request, { signal }) => orFailure(signal, transportFailure, () => embed(request, signal)),
  speak: (request, { signal }) => orFailure(signal, transportFailure, () => speak(request, signal)),
  draw: (request, { signal }) => orFailure(signal, transportFailure, () => draw(request, signal)),
};

export default defineExtension(() => ({ providers: { "google-generative-ai": gemini } }));
