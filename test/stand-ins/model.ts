// One local server that stands in for every model service. It imports nothing from vitest.
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { buffer, text as readText } from "node:stream/consumers";
import anthropicManifest from "../../extensions/anthropic/openclaw.plugin.json" with { type: "json" };
import openaiManifest from "../../extensions/openai/openclaw.plugin.json" with { type: "json" };
import { anthropic, messagesApi } from "./anthropic.ts";
import { openaiEmbeddings, type SeenEmbedding } from "./model-embeddings.ts";
import { gemini, geminiApi, geminiEmbeddings, geminiFile } from "./model-gemini.ts";
import { elevenlabs, elevenlabsSpeech, openaiImage, openaiSpeech } from "./model-media.ts";
import { ollama, ollamaApi, ollamaEmbeddings } from "./model-ollama.ts";
import { countTokens, EventStream, Refusal } from "./model-wire.ts";
import { openai } from "./openai.ts";
import { completionsApi } from "./openai-completions.ts";
import { responsesApi } from "./openai-responses.ts";
import { type Recording, readRecording } from "./openai-transcriptions.ts";

export interface SeenMessage {
  role: "user" | "assistant" | "tool";
  text: string;
  images: { mimeType: string; data: string }[];
  toolCalls?: { id: string; name: string; args: unknown }[];
  /** Only Anthropic's API has such a flag. */
  isError?: boolean;
}

/** A request, the same for every API. */
export interface Seen {
  api: "openai-completions" | "openai-responses" | "anthropic-messages" | "google-generative-ai" | "ollama";
  headers: Record<string, string>;
  /** The parsed JSON, untouched. */
  body: Record<string, unknown>;
  model: string;
  system: string;
  tools: string[];
  messages: SeenMessage[];
  lastUserText: string;
  /** Since the last user message. */
  toolResults: string[];
  /** Aborted when the client goes away. */
  signal: AbortSignal;
}

export interface Answer {
  text?: string | AsyncIterable<string>;
  thinking?: string;
  /** Anthropic only: adds a block of encrypted thinking. */
  redactedThinking?: boolean;
  toolCalls?: { name: string; args?: unknown }[];
  stopReason?: "stop" | "toolUse" | "length" | "refusal";
  usage?: { input?: number; output?: number; cacheRead?: number; cacheWrite?: number };
  /** Drops the connection after the text. With "clean", the HTTP response ends properly but too early. */
  cut?: boolean | "clean";
  /** Sends an error event after the text: the one that goes with this status. */
  streamError?: number;
}

export type Reply =
  | string
  | Answer
  /** An error in the API's shape, or with `body`, exactly that. */
  | { status: number; retryAfter?: number | string; body?: unknown; headers?: Record<string, string> }
  /** Exactly this text as the event stream, for a compatible server's quirks. */
  | { sse: string };

export interface ModelOptions {
  /** With none, no key is needed. */
  key?: string;
  models?: string[];
  respond?: (seen: Seen) => Reply | Promise<Reply>;
  /** False checks only the key. */
  validate?: boolean;
  tls?: { key: string | Buffer; cert: string | Buffer };
  /** Sends streams a few bytes at a time. */
  dribble?: boolean;
}

const ROUTES = {
  "POST /v1/chat/completions": { vendor: openai, api: completionsApi },
  "POST /v1/responses": { vendor: openai, api: responsesApi },
  "POST /v1/embeddings": { vendor: openai, embeddings: openaiEmbeddings },
  "POST /v1/audio/transcriptions": { vendor: openai, hears: true },
  "POST /v1/audio/speech": { vendor: openai, make: openaiSpeech },
  "POST /v1/images/generations": { vendor: openai, make: openaiImage },
  "POST /v1/images/edits": { vendor: openai, make: openaiImage },
  "GET /v1/models": {},
  "POST /v1/messages": { vendor: anthropic, api: messagesApi },
  "POST /v1beta/models/*:streamGenerateContent": { vendor: gemini, api: geminiApi },
  "POST /v1beta/models/*:generateContent": { vendor: gemini, make: geminiFile },
  "POST /v1beta/models/*:batchEmbedContents": { vendor: gemini, embeddings: geminiEmbeddings },
  "GET /v1beta/models": { vendor: gemini },
  "POST /api/chat": { vendor: ollama, api: ollamaApi },
  "POST /api/embed": { vendor: ollama, embeddings: ollamaEmbeddings },
  "GET /api/tags": { vendor: ollama },
  "POST /v1/text-to-speech/*": { vendor: elevenlabs, make: elevenlabsSpeech },
};

/** Gemini's address holds what the others' bodies do, and `inPath` puts it there. */
function routeOf({ method, headers }, { pathname, searchParams }) {
  const name = /(?<=^\/v1beta\/models\/|^\/v1\/text-to-speech\/)[^:]+/;
  const route = ROUTES[`${method} ${pathname.replace(name, "*")}`] ?? { isUnknown: true };
  const inPath = route.vendor === gemini && {
    model: name.exec(pathname)?.[0],
    stream: searchParams.get("alt") === "sse",
  };
  return { vendor: headers["anthropic-version"] ? anthropic : openai, ...route, inPath };
}

const DEFAULT_MODELS = [anthropicManifest, openaiManifest].map(
  ({ contributes }) => contributes.providers[0].defaultModel,
);

function sendJson(response, status, body, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(typeof body === "string" ? body : JSON.stringify(body));
}

function parseBody(text, vendor) {
  try {
    return JSON.parse(text, text.includes("\\ud") ? refuseLoneSurrogates : undefined);
  } catch (error) {
    throw vendor.refusal(400, `The request body is not valid JSON: ${error.message}`);
  }
}

function refuseLoneSurrogates(_key, value) {
  if (typeof value === "string" && !value.isWellFormed()) throw new Error("no low surrogate in string");
  return value;
}

function describeRequest(api, body, request, response): Seen {
  const { system, tools, messages } = api.read(body);
  // Chat Completions carries a tool's images in a user message after the results, which is not the user speaking.
  const lastUser = messages.findLastIndex(
    ({ role, images }, index) => role === "user" && !(images.length > 0 && messages[index - 1]?.role === "tool"),
  );
  const gone = new AbortController();
  response.once("close", () => response.writableFinished || gone.abort());
  return {
    api: api.name,
    headers: request.headers,
    body,
    model: body.model,
    system,
    tools,
    messages,
    lastUserText: messages[lastUser]?.text ?? "",
    toolResults: messages.slice(lastUser + 1).flatMap(({ role, text }) => (role === "tool" ? [text] : [])),
    signal: gone.signal,
  };
}

export async function startModel(options: ModelOptions = {}) {
  const { key, models = ["test-model", ...DEFAULT_MODELS], validate = true, tls, dribble = false } = options;

  async function answer({ api, vendor, inPath }, request, response) {
    const text = await readText(request);
    const body = { ...parseBody(text, vendor), ...inPath };
    if (validate) {
      if (!models.includes(body.model)) throw vendor.unknownModel(body.model);
      api.check(body, request.headers);
      if (body.stream !== true) throw vendor.refusal(400, "This stand-in only streams");
    }
    const seen = describeRequest(api, body, request, response);
    model.requests.push(seen);
    const given = await model.respond(seen);
    const reply = typeof given === "string" ? { text: given } : given;
    if (reply.status) {
      const wait = reply.retryAfter === undefined ? {} : { "retry-after": String(reply.retryAfter) };
      const error = reply.body ?? vendor.refusal(reply.status).body;
      return sendJson(response, reply.status, error, { ...wait, ...reply.headers });
    }
    response.writeHead(200, {
      "content-type": api.contentType ?? "text/event-stream; charset=utf-8",
      "cache-control": "no-cache",
    });
    const stream = new EventStream(response, { dribble });
    if (reply.sse === undefined) {
      const stopReason = reply.stopReason ?? (reply.toolCalls?.length ? "toolUse" : "stop");
      const usage = { input: countTokens(text), output: 7, cacheRead: 0, cacheWrite: 0, ...reply.usage };
      const said = reply.text ?? (reply.cut ? "This answer is cut" : "");
      await api.write(stream, body, { toolCalls: [], ...reply, text: said, stopReason, usage });
    } else stream.raw(reply.sse);
    await stream.flush();
    if (reply.cut === true) response.write(":", () => response.destroy());
    else response.end();
  }

  async function transcribe(request, response) {
    const recording = await readRecording(request, models);
    model.recordings.push(recording);
    const heard = await model.transcribe(recording);
    if (typeof heard === "string") sendJson(response, 200, { text: heard });
    else sendJson(response, heard.status, heard.body ?? openai.refusal(heard.status).body);
  }

  async function embed({ embeddings, vendor, inPath }, request, response) {
    const body = { ...parseBody(await readText(request), vendor), ...inPath };
    const texts = embeddings.check(body, models);
    model.embeddings.push({ model: body.model, texts, headers: request.headers, body });
    const status = model.embeddingStatus;
    if (status === 200) sendJson(response, 200, embeddings.answer(body, texts, model.synonyms));
    else sendJson(response, status, vendor.refusal(status).body);
  }

  async function make({ make, vendor, inPath }, url, request, response) {
    const { headers } = request;
    const sent = new Response(await buffer(request), { headers });
    const isForm = url.pathname.endsWith("/edits");
    const body = isForm ? Object.fromEntries(await sent.formData()) : { ...(await sent.json()), ...inPath };
    const made = make(body, url);
    model.media.push({ path: url.pathname, headers, body });
    if (model.mediaStatus !== 200) sendJson(response, model.mediaStatus, vendor.refusal(model.mediaStatus).body);
    else if (Buffer.isBuffer(made)) response.writeHead(200, { "content-type": "audio/mpeg" }).end(made);
    else sendJson(response, 200, made);
  }

  async function handle(request, response) {
    const url = new URL(request.url, "http://127.0.0.1");
    const route = routeOf(request, url);
    const { vendor } = route;
    try {
      if (route.isUnknown) throw vendor.refusal(404, `Invalid URL (${request.method} ${url.pathname})`);
      if (key !== undefined) vendor.authenticate(request.headers, key);
      if (route.api) await answer(route, request, response);
      else if (route.embeddings) await embed(route, request, response);
      else if (route.make) await make(route, url, request, response);
      else if (route.hears) await transcribe(request, response);
      else sendJson(response, 200, vendor.listModels(models, url.searchParams));
    } catch (error) {
      if (response.destroyed) return;
      // A fault in a test's own `respond` shows here too, so that it is not taken for the product's.
      const refusal = error instanceof Refusal ? error : vendor.refusal(400, `The stand-in threw: ${error.stack}`);
      model.rejected.push({ path: url.pathname, status: refusal.status, why: refusal.message });
      if (response.headersSent) response.destroy();
      else sendJson(response, refusal.status, refusal.body);
    }
  }

  const server = tls ? createTlsServer(tls, handle) : createServer(handle);
  server.keepAliveTimeout = 120_000;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  const model = {
    url: `${tls ? "https" : "http"}://127.0.0.1:${port}`,
    port,
    requests: [] as Seen[],
    rejected: [] as { path: string; status: number; why: string }[],
    respond: options.respond ?? (() => "Hello from the stand-in."),
    recordings: [] as Recording[],
    /** What is said in a recording, or an error. Replace it to hear something else. */
    transcribe: (_recording: Recording): string | { status: number; body?: unknown } => "Words from a voice note.",
    embeddings: [] as SeenEmbedding[],
    /** Groups of words that get the same vector. */
    synonyms: [] as string[][],
    /** Any other status fails each request for embeddings. */
    embeddingStatus: 200,
    /** Requests for speech and images. */
    media: [] as { path: string; headers: Record<string, string>; body: Record<string, unknown> }[],
    mediaStatus: 200,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
  return model;
}
