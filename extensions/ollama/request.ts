import {
  type ChatRequest,
  type Content,
  fitToolCalls,
  fitToolSchema,
  imagesOf,
  isBlank,
  isOwnMessage,
  type Message,
  NO_CONTENT,
  nearestEffort,
  resultText,
  textOf,
} from "claw/sdk";

/** gpt-oss always thinks, and takes these instead of true and false. */
const LEVELS = ["low", "medium", "high"];

function withImages(content: Content): { images?: string[] } {
  const images = imagesOf(content).map(({ data }) => data);
  return images.length > 0 ? { images } : {};
}

function toMessages(message: Message, request: ChatRequest): object[] {
  if (message.role === "user") {
    return [{ role: "user", content: textOf(message.content) || NO_CONTENT, ...withImages(message.content) }];
  }
  if (message.role === "toolResult") {
    const { toolName: tool_name, toolCallId: tool_call_id, content } = message;
    return [{ role: "tool", tool_name, tool_call_id, content: resultText(message), ...withImages(content) }];
  }
  const content = textOf(message.content);
  const calls = message.content
    .filter((block) => block.type === "toolCall")
    .map(({ id, name, arguments: args }, index) => ({ id, function: { index, name, arguments: args } }));
  if (calls.length === 0) return content ? [{ role: "assistant", content }] : [];
  // A model that thinks between tool calls needs that thinking back.
  const thought = isOwnMessage(message, request)
    ? message.content.find((block) => block.type === "thinking")
    : undefined;
  return [{ role: "assistant", content, thinking: thought?.thinking, tool_calls: calls }];
}

/** Undefined leaves it to the model: asking one to think that cannot is refused. */
function thinkOf({ model, thinking }: ChatRequest): boolean | string | undefined {
  if (model.id.includes("gpt-oss")) return nearestEffort(thinking, LEVELS);
  if (thinking === "off") return false;
  return model.reasoning ? true : undefined;
}

export function buildRequest(request: ChatRequest): object {
  const { model, system } = request;
  const tools = request.tools.map(({ name, description, parameters }) => ({
    type: "function",
    function: { name, description, parameters: fitToolSchema(parameters) },
  }));
  return {
    model: model.id,
    stream: true,
    think: thinkOf(request),
    // Left alone, Ollama loads a model with a small window, and drops the oldest messages without a word.
    options: { num_ctx: model.contextWindow, num_predict: model.maxTokens },
    truncate: false,
    ...(tools.length > 0 && model.compat.supportsTools !== false && { tools }),
    messages: [
      ...(isBlank(system) ? [] : [{ role: "system", content: system }]),
      ...fitToolCalls(request.messages, /./).flatMap((message) => toMessages(message, request)),
    ],
  };
}
