// What a conversation is made of, the same for every provider. The shapes follow OpenClaw's transcripts.
import * as Type from "typebox";
import { THINKING_LEVELS } from "./thinking-levels.ts";

export const TextBlock = Type.Object({ type: Type.Literal("text"), text: Type.String() });
export type TextBlock = Type.Static<typeof TextBlock>;

/** `data` is base64. */
export const ImageBlock = Type.Object({
  type: Type.Literal("image"),
  data: Type.String(),
  mimeType: Type.Enum(["image/png", "image/jpeg", "image/gif", "image/webp"]),
});
export type ImageBlock = Type.Static<typeof ImageBlock>;

/** `signature` is whatever the provider needs to accept this block again; only that provider reads it. */
export const ThinkingBlock = Type.Object({
  type: Type.Literal("thinking"),
  thinking: Type.String(),
  signature: Type.Optional(Type.String()),
});
export type ThinkingBlock = Type.Static<typeof ThinkingBlock>;

/** When the model's arguments were not a JSON object, `arguments` is empty and `malformed` holds what it wrote. */
export const ToolCallBlock = Type.Object({
  type: Type.Literal("toolCall"),
  id: Type.String({ maxLength: 512 }),
  name: Type.String({ maxLength: 256 }),
  arguments: Type.Record(Type.String(), Type.Unknown()),
  malformed: Type.Optional(Type.String()),
});
export type ToolCallBlock = Type.Static<typeof ToolCallBlock>;

export const Content = Type.Array(Type.Union([TextBlock, ImageBlock]), { maxItems: 256 });
export type Content = Type.Static<typeof Content>;

/** Tokens. `input` leaves out what `cacheRead` and `cacheWrite` count. */
export const Usage = Type.Object({
  input: Type.Integer({ minimum: 0 }),
  output: Type.Integer({ minimum: 0 }),
  cacheRead: Type.Integer({ minimum: 0 }),
  cacheWrite: Type.Integer({ minimum: 0 }),
});
export type Usage = Type.Static<typeof Usage>;

export const ChatReply = Type.Object({
  content: Type.Array(Type.Union([TextBlock, ThinkingBlock, ToolCallBlock]), { maxItems: 256 }),
  stopReason: Type.Enum(["stop", "toolUse", "length", "refusal"]),
  usage: Usage,
});
export type ChatReply = Type.Static<typeof ChatReply>;

export const ChatDelta = Type.Object({ type: Type.Enum(["text", "thinking"]), text: Type.String() });
export type ChatDelta = Type.Static<typeof ChatDelta>;

/** A failed model call, classified by the service's status and error type. */
export const ModelFailure = Type.Object({
  kind: Type.Enum(["auth", "billing", "rateLimit", "unavailable", "overflow", "notFound", "invalid", "network"]),
  message: Type.String(),
  status: Type.Optional(Type.Integer()),
  retryAfterMs: Type.Optional(Type.Number({ minimum: 0 })),
});
export type ModelFailure = Type.Static<typeof ModelFailure>;

/** The model sees `content`; `details` is for clients. */
export const ToolResult = Type.Object({
  content: Content,
  isError: Type.Optional(Type.Boolean()),
  details: Type.Optional(Type.Unknown()),
});
export type ToolResult = Type.Static<typeof ToolResult>;

export interface UserMessage {
  role: "user";
  content: Content;
}

export interface AssistantMessage {
  role: "assistant";
  content: ChatReply["content"];
  /** Who wrote it, so that a provider can leave out thinking that it could not verify. */
  api: string;
  provider: string;
  model: string;
}

export interface ToolResultMessage extends ToolResult {
  role: "toolResult";
  toolCallId: string;
  toolName: string;
}

export type Message = UserMessage | AssistantMessage | ToolResultMessage;

export type JsonSchema = Record<string, unknown>;

export interface ToolDefinition {
  name: string;
  description: string;
  parameters: JsonSchema;
}

export { THINKING_LEVELS };
export type ThinkingLevel = (typeof THINKING_LEVELS)[number];

/** Where a provider is. `apiKey` and header values are placeholders, which the egress gate swaps. */
export interface Endpoint {
  provider: string;
  api: string;
  baseUrl: string;
  apiKey?: string;
  headers: Record<string, string>;
}

export interface Model {
  id: string;
  reasoning: boolean;
  input: ("text" | "image")[];
  contextWindow: number;
  maxTokens: number;
  /** `models.providers.<id>.models[].compat`, as the owner wrote it. */
  compat: Record<string, unknown>;
}

/**
 * `messages` starts with a user message, and each tool call is followed by exactly one result. Two messages in a row
 * may have the same role. Images are already left out for a model that takes none.
 */
export interface ChatRequest {
  endpoint: Endpoint;
  model: Model;
  system: string;
  messages: Message[];
  tools: ToolDefinition[];
  thinking: ThinkingLevel;
  /** The same for every request of one conversation, and says nothing about it. */
  cacheKey: string;
}
