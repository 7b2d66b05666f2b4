// The Gemini API: streamGenerateContent, generateContent for speech and images, batchEmbedContents and the model list.
import { vectorOf } from "./model-embeddings.ts";
import { PNG } from "./model-media.ts";
import { piecesOf, Refusal, seal } from "./model-wire.ts";

const STATUSES = { 400: "INVALID_ARGUMENT", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED" };
const FINISH_REASONS = { stop: "STOP", toolUse: "STOP", length: "MAX_TOKENS", refusal: "SAFETY" };
const KEYWORDS = "type description enum items minItems maxItems minimum maximum anyOf properties required".split(" ");
const IMAGE_TYPES = ["image/png", "image/jpeg", "image/webp", "image/heic", "image/heif"];

function refusal(code, message = "The request failed.", details = undefined) {
  return new Refusal(code, { error: { code, message, status: STATUSES[code] ?? "UNAVAILABLE", details } });
}

function insist(condition, message) {
  if (!condition) throw refusal(400, message);
}

function checkKeys(object, known) {
  const unknown = Object.keys(object).find((name) => !known.includes(name));
  insist(!unknown, `Invalid JSON payload received. Unknown name "${unknown}": Cannot find field.`);
}

export const gemini = {
  refusal,
  authenticate(headers, key) {
    if (!headers["x-goog-api-key"]) throw refusal(403, "Method doesn't allow unregistered callers.");
    if (headers["x-goog-api-key"] === key) return;
    const info = { "@type": "type.googleapis.com/google.rpc.ErrorInfo", reason: "API_KEY_INVALID" };
    throw refusal(400, "API key not valid. Please pass a valid API key.", [info]);
  },
  unknownModel: (model) => refusal(404, `models/${model} is not found for API version v1beta`),
  /** Two to a page, whatever is asked. */
  listModels(models, query) {
    const start = Number(query.get("pageToken") ?? 0);
    const page = models.slice(start, start + 2).map((id) => ({
      name: `models/${id}`,
      supportedGenerationMethods: [id.includes("embedding") ? "embedContent" : "generateContent"],
    }));
    return { models: page, nextPageToken: start + 2 < models.length ? String(start + 2) : undefined };
  },
};

function checkSchema(schema) {
  checkKeys(schema, KEYWORDS);
  const { properties = {}, required = [], anyOf = [], items = [], enum: choices = [] } = schema;
  for (const name of required) insist(Object.hasOwn(properties, name), "required: property is not defined");
  for (const choice of choices) insist(choice && typeof choice === "string", "enum: only allowed for STRING type");
  insist(schema.type !== "array" || schema.items, "items: missing field");
  for (const child of [...Object.values(properties), ...anyOf, items].flat()) checkSchema(child);
}

function checkThinking(model, { thinkingLevel, thinkingBudget } = {}) {
  insist(thinkingLevel === undefined || thinkingBudget === undefined, "Set only one of thinking budget and level");
  insist(!thinkingLevel || !model.startsWith("gemini-2"), "Thinking level is not supported for this model.");
  insist(thinkingLevel !== "MINIMAL" || !model.includes("pro"), "Thinking level MINIMAL is not supported");
  insist(
    thinkingBudget !== 0 || !model.includes("pro"),
    "Budget 0 is invalid. This model only works in thinking mode.",
  );
}

const callsIn = (turn) => turn?.parts.filter((part) => part.functionCall) ?? [];
const responsesIn = (turn) => turn?.parts.flatMap((part) => part.functionResponse ?? []) ?? [];

function checkContents(model, contents) {
  insist(contents?.length > 0, "contents is not specified");
  const lastSpoken = contents.findLastIndex((turn) => turn.role === "user" && responsesIn(turn).length === 0);
  for (const [index, turn] of contents.entries()) {
    insist(["user", "model"].includes(turn.role), "Please use a valid role: user, model.");
    insist(turn.parts.length > 0, "contents.parts must not be empty.");
    for (const { text, inlineData, thoughtSignature, functionCall } of turn.parts) {
      insist(text !== "", "Unable to submit request because it must have a text parameter.");
      insist(
        !inlineData || IMAGE_TYPES.includes(inlineData.mimeType),
        `Unsupported MIME type: ${inlineData?.mimeType}`,
      );
      const valid = [undefined, "skip_thought_signature_validator", seal(model, functionCall?.name ?? "text")];
      insist(valid.includes(thoughtSignature), "Corrupted thought signature.");
    }
    const calls = callsIn(turn);
    const names = (list) => list.map(({ id, name }) => `${id} ${name}`).join();
    const before = callsIn(contents[index - 1]).map((part) => part.functionCall);
    insist(names(responsesIn(turn)) === names(before), "Function response parts must match the function call parts.");
    if (calls.length === 0) continue;
    insist(
      contents[index - 1]?.role === "user",
      "A function call turn must come after a user or function response turn.",
    );
    insist(index + 1 < contents.length, "A function call turn must be followed by a function response turn.");
    const mustBeSigned = model.startsWith("gemini-3") && index > lastSpoken;
    insist(!mustBeSigned || calls[0].thoughtSignature, "Function call is missing a thought_signature.");
  }
}

function readTurn({ role, parts }) {
  const results = responsesIn({ parts }).map(({ response }) => ({
    role: "tool",
    text: response.output ?? response.error,
    images: [],
    isError: "error" in response,
  }));
  if (results.length > 0) return results;
  const toolCalls = parts.flatMap(({ functionCall }) => functionCall ?? []);
  return {
    role: role === "model" ? "assistant" : role,
    text: parts.flatMap(({ text }) => text ?? []).join("\n"),
    images: parts.flatMap(({ inlineData }) => inlineData ?? []),
    ...(toolCalls.length > 0 && { toolCalls }),
  };
}

export const geminiApi = {
  name: "google-generative-ai",

  check({ model, stream: _, ...body }) {
    checkKeys(body, ["contents", "systemInstruction", "tools", "toolConfig", "generationConfig", "safetySettings"]);
    checkThinking(model, body.generationConfig?.thinkingConfig);
    for (const { name, parametersJsonSchema } of body.tools?.[0].functionDeclarations ?? []) {
      insist(/^[a-zA-Z_][\w.:-]{0,127}$/.test(name), "Invalid function name.");
      insist(parametersJsonSchema.type === "object", "parameters schema should be of type OBJECT");
      checkSchema(parametersJsonSchema);
    }
    checkContents(model, body.contents);
  },

  read: ({ systemInstruction, tools, contents }) => ({
    system: systemInstruction?.parts[0].text ?? "",
    tools: tools?.[0].functionDeclarations.map(({ name }) => name) ?? [],
    messages: contents.flatMap(readTurn),
  }),

  async write(stream, { model }, { thinking, text, cut, streamError, toolCalls, stopReason, usage }) {
    const send = (parts, finishReason = undefined, usageMetadata = undefined) => {
      const candidates = [{ content: { role: "model", parts }, finishReason, index: 0 }];
      stream.raw(`data: ${JSON.stringify({ candidates, usageMetadata, modelVersion: model })}\r\n\r\n`);
    };
    if (thinking) send([{ text: thinking, thought: true }]);
    for await (const piece of piecesOf(text, stream)) send([{ text: piece }]);
    if (cut) return;
    if (streamError) return stream.raw(JSON.stringify(refusal(streamError).body, null, 2));
    const calls = toolCalls.map(({ name, args = {} }, index) => ({
      functionCall: { name, args },
      thoughtSignature: index === 0 ? seal(model, name) : undefined,
    }));
    const thoughtsTokenCount = thinking ? 3 : 0;
    send(calls.length > 0 ? calls : [{ text: "", thoughtSignature: seal(model, "text") }], FINISH_REASONS[stopReason], {
      promptTokenCount: usage.input + usage.cacheRead,
      cachedContentTokenCount: usage.cacheRead,
      candidatesTokenCount: usage.output - thoughtsTokenCount,
      thoughtsTokenCount,
    });
  },
};

export const geminiEmbeddings = {
  check({ model, requests }) {
    insist(requests.length <= 100, "at most 100 requests can be in one batch");
    for (const request of requests) {
      checkKeys(request, ["model", "content", "taskType", "title", "outputDimensionality"]);
      insist(request.model === `models/${model}`, "model: unexpected model name format");
      insist(request.content.parts[0].text, "content.parts: contains an empty Part");
    }
    return requests.map(({ content }) => content.parts[0].text);
  },
  answer: ({ requests }, texts, synonyms) => ({
    embeddings: texts.map((text, index) => ({
      values: vectorOf(text, synonyms, requests[index].outputDimensionality),
    })),
  }),
};

/** Speech or an image. */
export function geminiFile({ model, contents, generationConfig: { responseModalities, speechConfig, imageConfig } }) {
  checkContents(model, contents);
  const speaks = model.includes("tts");
  insist(
    responseModalities.includes(speaks ? "AUDIO" : "IMAGE"),
    "The model does not support these response modalities",
  );
  insist(!speaks || speechConfig.voiceConfig.prebuiltVoiceConfig.voiceName, "A voice is required");
  insist(/^(1:1|2:3|3:2|3:4|4:3|9:16|16:9|21:9)$/.test(imageConfig?.aspectRatio ?? "1:1"), "Unknown aspect ratio");
  const inlineData = speaks
    ? { mimeType: "audio/L16;codec=pcm;rate=24000", data: Buffer.alloc(480, 1).toString("base64") }
    : { mimeType: "image/png", data: PNG.toString("base64") };
  return {
    candidates: [{ content: { role: "model", parts: [{ inlineData }] }, finishReason: "STOP" }],
    usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 1120 },
  };
}
