// What the core asks of the extension in `plugins.slots.contextEngine`.
import * as Type from "typebox";
import { ChatReply, Content, type Message } from "./conversation.ts";
import type { CallInfo } from "./entrances.ts";
import { Nothing, trusted } from "./parts.ts";

export interface EngineSession {
  sessionId: string;
  sessionKey: string;
}

export interface AssembleInput extends EngineSession {
  /** What claw would send: the last summary, and all since. It may be over the budget. */
  messages: Message[];
  tokenBudget: number;
  /** `provider/model`. */
  model: string;
  /** The words of the message that is being answered. */
  prompt: string;
}

export interface CompactInput extends EngineSession {
  /** The older messages, which a `summary` in the answer would replace. */
  messages: Message[];
  previousSummary?: string | undefined;
  tokenBudget: number;
  /** For `/compact`, and after a provider refused a request as too large. */
  force: boolean;
  customInstructions?: string | undefined;
}

const Label = Type.String({ maxLength: 512 });

const EngineMessage = Type.Union([
  Type.Object({ role: Type.Literal("user"), content: Content }),
  Type.Object({
    role: Type.Literal("assistant"),
    content: ChatReply.properties.content,
    api: Type.Optional(Label),
    provider: Type.Optional(Label),
    model: Type.Optional(Label),
  }),
  Type.Object({
    role: Type.Literal("toolResult"),
    toolCallId: Label,
    content: Content,
    isError: Type.Optional(Type.Boolean()),
  }),
]);
export type EngineMessage = Type.Static<typeof EngineMessage>;

export const Assembled = Type.Object({
  messages: Type.Array(EngineMessage, { maxItems: 20_000 }),
  /** Goes in front of the system prompt. One that changes loses the provider's cache. */
  systemPromptAddition: Type.Optional(Type.String({ maxLength: 100_000 })),
});
export type Assembled = Type.Static<typeof Assembled>;

export const Compacted = Type.Object({
  compacted: Type.Boolean(),
  /** Why not. */
  reason: Type.Optional(Type.String({ maxLength: 2000 })),
  /** Left out by an engine that keeps its summaries itself. */
  summary: Type.Optional(Type.String({ maxLength: 1_000_000 })),
});
export type Compacted = Type.Static<typeof Compacted>;

type Entering<Input> = { handle: string; context: CallInfo; input: Input };
type Batch = Entering<EngineSession & { messages: Message[] }>;

/** A null result leaves that step to the built-in engine. */
export const CONTEXT_ENGINE_METHODS = {
  "context.ingest": { params: trusted<Batch>(), result: Type.Object({ ownsCompaction: Type.Boolean() }) },
  "context.assemble": { params: trusted<Entering<AssembleInput>>(), result: Type.Union([Assembled, Type.Null()]) },
  "context.compact": { params: trusted<Entering<CompactInput>>(), result: Type.Union([Compacted, Type.Null()]) },
  "context.afterTurn": { params: trusted<Batch>(), result: Nothing },
} as const;
