import {
  type AssistantMessage,
  type ChatRequest,
  type Content,
  dataUrl,
  fitToolCalls,
  imagesOf,
  isBlank,
  isOwnMessage,
  type Message,
  NO_CONTENT,
  resultText,
  textOf,
} from "claw/sdk";
import type {
  FunctionTool,
  ResponseCreateParamsStreaming,
  ResponseInputImage,
  ResponseInputItem,
  ResponseInputText,
} from "openai/resources/responses/responses";
import { dialectOf, effortOf, functionsOf } from "./dialect.ts";

type Part = ResponseInputText | ResponseInputImage;

const MIN_OUTPUT_TOKENS = 16;
/** These models label what they say before a tool call, and stop early if the label is not sent back. */
const USES_PHASES = /^gpt-(5\.[3-9]|[6-9])/;

function toContent(content: Content): string | Part[] {
  if (imagesOf(content).length === 0) return textOf(content) || NO_CONTENT;
  return content.flatMap((block): Part[] => {
    if (block.type === "image") return [{ type: "input_image", image_url: dataUrl(block), detail: "auto" }];
    return isBlank(block.text) ? [] : [{ type: "input_text", text: block.text }];
  });
}

function toAssistantItems(message: AssistantMessage, request: ChatRequest): ResponseInputItem[] {
  const isOwn = isOwnMessage(message, request);
  const phase = message.content.some(({ type }) => type === "toolCall") ? "commentary" : "final_answer";
  const label = USES_PHASES.test(request.model.id) ? ({ phase } as const) : {};
  const items = message.content.flatMap((block): ResponseInputItem[] => {
    if (block.type === "toolCall") {
      return [
        { type: "function_call", call_id: block.id, name: block.name, arguments: JSON.stringify(block.arguments) },
      ];
    }
    if (block.type === "thinking") return isOwn && block.signature ? [JSON.parse(block.signature)] : [];
    return isBlank(block.text) ? [] : [{ type: "message", role: "assistant", content: block.text, ...label }];
  });
  // Reasoning is refused without the item that it led to.
  return items.slice(0, items.findLastIndex(({ type }) => type !== "reasoning") + 1);
}

function toItems(message: Message, request: ChatRequest): ResponseInputItem[] {
  if (message.role === "assistant") return toAssistantItems(message, request);
  if (message.role === "user") return [{ type: "message", role: "user", content: toContent(message.content) }];
  const output = toContent([{ type: "text", text: resultText(message) }, ...imagesOf(message.content)]);
  return [{ type: "function_call_output", call_id: message.toolCallId, output }];
}

export function buildResponseRequest(
  request: ChatRequest,
  { summaries }: { summaries: boolean },
): ResponseCreateParamsStreaming {
  const { model } = request;
  const dialect = dialectOf(request);
  const effort = effortOf(request);
  // This API's default is strict, which makes every optional argument required.
  const strict = model.compat.supportsStrictMode === false ? {} : { strict: false };
  const tools = functionsOf(request).map(
    (definition) => ({ type: "function", ...definition, ...strict }) as FunctionTool,
  );
  const showsThinking = summaries && request.thinking !== "off";
  return {
    model: model.id,
    stream: true,
    max_output_tokens: Math.max(model.maxTokens, MIN_OUTPUT_TOKENS),
    ...(dialect.sendsStore && { store: false }),
    ...(dialect.sendsCacheKey && { prompt_cache_key: request.cacheKey.slice(0, 64) }),
    ...(effort && { reasoning: { effort, ...(showsThinking && { summary: "auto" }) } }),
    ...(model.reasoning && { include: ["reasoning.encrypted_content"] }),
    ...(!isBlank(request.system) && { instructions: request.system }),
    ...(tools.length > 0 && { tools }),
    input: fitToolCalls(request.messages, dialect.toolCallId).flatMap((message) => toItems(message, request)),
  };
}
