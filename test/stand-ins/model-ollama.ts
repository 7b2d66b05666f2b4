// Ollama's POST /api/chat, POST /api/embed and GET /api/tags.
import { vectorOf } from "./model-embeddings.ts";
import { countTokens, newId, piecesOf, Refusal } from "./model-wire.ts";

const DEFAULT_CONTEXT = 4096;

function refusal(status, error = "something went wrong") {
  return Object.assign(new Refusal(status, { error: { message: error } }), { body: { error } });
}

export const ollama = {
  refusal,
  authenticate({ authorization }, key) {
    if (authorization !== `Bearer ${key}`) throw refusal(401, "unauthorized");
  },
  unknownModel: (model) => refusal(404, `model '${model}' not found`),
  listModels: (models) => ({ models: models.map((name) => ({ name, model: name })) }),
};

function checkType(value, type, field) {
  if (value === undefined || (typeof value === type && !Array.isArray(value))) return;
  throw refusal(400, `json: cannot unmarshal ${typeof value} into Go struct field ChatRequest.${field}`);
}

export const ollamaApi = {
  name: "ollama",
  contentType: "application/x-ndjson",

  check({ model, messages, tools = [], think, truncate, options }) {
    for (const { content, images = [], tool_calls = [] } of messages) {
      checkType(content, "string", "messages.content");
      for (const call of tool_calls) checkType(call.function.arguments, "object", "messages.tool_calls.arguments");
      if (images.some((image) => /[^\w+/=]/.test(image))) throw refusal(400, "illegal base64 data at input byte 4");
    }
    for (const property of tools.flatMap((tool) => Object.values(tool.function.parameters.properties)))
      checkType(property, "object", "tools.function.parameters.properties");
    if (think && !/qwen3|gpt-oss/.test(model)) throw refusal(400, `"${model}" does not support thinking`);
    const isTooLong = countTokens(JSON.stringify(messages)) > (options?.num_ctx ?? DEFAULT_CONTEXT);
    if (isTooLong && truncate === false) throw refusal(400, "the input length exceeds the context length");
    // Otherwise it drops the oldest without a word.
    if (isTooLong) messages.splice(1, messages.length - 2);
  },

  read: ({ messages, tools = [] }) => ({
    system: messages.find(({ role }) => role === "system")?.content ?? "",
    tools: tools.map((tool) => tool.function.name),
    messages: messages
      .filter(({ role }) => role !== "system")
      .map(({ role, content, images = [], tool_calls }) => ({
        role,
        text: content,
        images: images.map((data) => ({ mimeType: "", data })),
        ...(tool_calls && {
          toolCalls: tool_calls.map(({ id, function: { name, arguments: args } }) => ({ id, name, args })),
        }),
      })),
  }),

  async write(stream, { model }, { thinking, text, cut, streamError, toolCalls, stopReason, usage }) {
    const line = (value) => stream.raw(`${JSON.stringify(value)}\n`);
    const send = (message, rest = {}) =>
      line({ model, message: { role: "assistant", content: "", ...message }, done: false, ...rest });
    if (thinking) send({ thinking });
    for await (const content of piecesOf(text, stream)) send({ content });
    if (cut) return;
    if (streamError) return line({ error: "an error was encountered while running the model" });
    for (const [index, { name, args = {} }] of toolCalls.entries())
      send({ tool_calls: [{ id: newId("call_"), function: { index, name, arguments: args } }] });
    const done_reason = stopReason === "length" ? "length" : "stop";
    send({}, { done: true, done_reason, prompt_eval_count: usage.input, eval_count: usage.output });
  },
};

export const ollamaEmbeddings = {
  check({ model, input }, otherModels) {
    if (model.includes("embed") || otherModels.includes(model)) return [input].flat();
    throw refusal(404, `model "${model}" not found, try pulling it first`);
  },
  answer: ({ model, dimensions }, texts, synonyms) => ({
    model,
    embeddings: texts.map((text) => vectorOf(text, synonyms, dimensions)),
    prompt_eval_count: countTokens(texts.join("")),
  }),
};
