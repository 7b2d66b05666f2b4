import {
  type AssistantMessage,
  type ChatRequest,
  type Content,
  dataUrl,
  fitToolCalls,
  imagesOf,
  isBlank,
  isOwnMessage,
  NO_CONTENT,
  resultText,
  textOf,
} from "claw/sdk";
import type {
  ChatCompletionContentPart,
  ChatCompletionCreateParamsStreaming,
  ChatCompletionMessageParam,
} from "openai/resources/chat/completions";
import type { ReasoningTrace } from "./completions-stream.ts";
import { type Dialect, dialectOf, effortOf, functionsOf } from "./dialect.ts";

/** Text goes as a plain string, since some servers take no list of parts. */
function toUserContent(content: Content): string | ChatCompletionContentPart[] {
  if (imagesOf(content).length === 0) return textOf(content) || NO_CONTENT;
  return content.flatMap((block): ChatCompletionContentPart[] => {
    if (block.type === "image") return [{ type: "image_url", image_url: { url: dataUrl(block) } }];
    return isBlank(block.text) ? [] : [{ type: "text", text: block.text }];
  });
}

function toAssistantMessage(message: AssistantMessage, request: ChatRequest): ChatCompletionMessageParam | undefined {
  const { compat } = request.model;
  const calls = message.content.filter((block) => block.type === "toolCall");
  const text = textOf(message.content);
  if (!text && calls.length === 0) return undefined;
  const thought = isOwnMessage(message, request)
    ? message.content.find((block) => block.type === "thinking")
    : undefined;
  const thinking = thought?.thinking ?? "";
  const { field, details, callExtras }: ReasoningTrace = JSON.parse(thought?.signature ?? "{}");
  return {
    role: "assistant",
    content: compat.requiresThinkingAsText && thinking ? `${thinking}\n\n${text}`.trim() : text,
    ...(compat.requiresReasoningContentOnAssistantMessages === true && { reasoning_content: thinking }),
    // Models that think between tool calls need that thinking back, in the field that it came in.
    ...(field && calls.length > 0 && !compat.requiresThinkingAsText && { [field]: thinking }),
    ...(details && { reasoning_details: details }),
    ...(calls.length > 0 && {
      tool_calls: calls.map(({ id, name, arguments: args }, index) => ({
        id,
        type: "function",
        function: { name, arguments: JSON.stringify(args) },
        extra_content: callExtras?.[index] ?? undefined,
      })),
    }),
  };
}

function toMessages(
  request: ChatRequest,
  { systemRole, toolCallId, answersEachResult }: Dialect,
): ChatCompletionMessageParam[] {
  const { compat } = request.model;
  const sent: ChatCompletionMessageParam[] = [];
  const history = fitToolCalls(request.messages, toolCallId);
  // A tool message holds only text, so its images wait for a user message after the last result.
  let pending: Content = [];
  if (!isBlank(request.system)) sent.push({ role: systemRole, content: request.system });

  for (const [index, message] of history.entries()) {
    if (message.role === "user") {
      pending.push(...message.content, { type: "text", text: "" });
    } else if (message.role === "toolResult") {
      const name = compat.requiresToolResultName ? { name: message.toolName } : {};
      sent.push({ role: "tool", tool_call_id: message.toolCallId, content: resultText(message), ...name });
      const images = imagesOf(message.content);
      if (images.length > 0) pending.push({ type: "text", text: `From the tool ${message.toolName}:` }, ...images);
    }
    const answer = message.role === "assistant" ? toAssistantMessage(message, request) : undefined;
    // User messages in a row are joined, because many chat templates demand that roles alternate.
    if (pending.length > 0 && (answer || index === history.length - 1)) {
      if (answersEachResult && sent.at(-1)?.role === "tool") {
        sent.push({ role: "assistant", content: "I have the results." });
      }
      sent.push({ role: "user", content: toUserContent(pending) });
      pending = [];
    }
    if (answer) sent.push(answer);
  }
  return sent;
}

function thinkingOptions(request: ChatRequest, { thinkingFormat }: Dialect): object {
  if (!request.model.reasoning) return {};
  const isOn = request.thinking !== "off";
  const effort = effortOf(request);
  switch (thinkingFormat) {
    case "openrouter":
      return effort ? { reasoning: { effort } } : {};
    case "together":
      return { reasoning: { enabled: isOn } };
    case "zai":
    case "deepseek":
      return { thinking: { type: isOn ? "enabled" : "disabled" } };
    case "qwen":
      return { enable_thinking: isOn };
    case "qwen-chat-template":
      return { chat_template_kwargs: { enable_thinking: isOn } };
    default:
      return effort ? { reasoning_effort: effort } : {};
  }
}

export function buildCompletionRequest(request: ChatRequest): ChatCompletionCreateParamsStreaming {
  const { model } = request;
  const dialect = dialectOf(request);
  const tools = functionsOf(request).map((definition) => ({ type: "function" as const, function: definition }));
  return {
    model: model.id,
    stream: true,
    [dialect.maxTokensField]: model.maxTokens,
    ...(model.compat.supportsUsageInStreaming !== false && { stream_options: { include_usage: true } }),
    ...(dialect.sendsStore && { store: false }),
    ...(dialect.sendsCacheKey && { prompt_cache_key: request.cacheKey.slice(0, 64) }),
    ...thinkingOptions(request, dialect),
    ...(tools.length > 0 && { tools }),
    messages: toMessages(request, dialect),
  };
}
