// How a hook is declared, what it is told of each event, and what it may answer.

import * as Type from "typebox";
import type { Message, ToolResult, Usage } from "./conversation.ts";
import { HOOK_EVENTS, type HookEvent } from "./hook-events.ts";
import { closed } from "./parts.ts";

export const HookContribution = Type.Object(
  {
    event: Type.Enum(Object.keys(HOOK_EVENTS) as HookEvent[]),
    /** Higher goes first. */
    priority: Type.Optional(Type.Integer({ minimum: -1_000_000, maximum: 1_000_000 })),
    /** Its deadline; 15 s if absent. */
    timeoutMs: Type.Optional(Type.Integer({ minimum: 1, maximum: 120_000 })),
    /** For the two tool events: only calls of these tools. */
    tools: Type.Optional(Type.Array(Type.String({ maxLength: 64 }), { maxItems: 200 })),
  },
  closed,
);
export type HookContribution = Type.Static<typeof HookContribution>;

/** Where an event happened. The gateway's own events have only the first two. */
export interface HookContext {
  agentId: string;
  workspaceDir: string;
  sessionKey?: string;
  sessionId?: string;
  runId?: string;
  /** The channel's name, such as `telegram`; `webchat` for the gateway's own clients. */
  channelId?: string;
  accountId?: string;
  conversationId?: string;
  senderId?: string;
  isOwner?: boolean;
}

/** `content` is left out for a hook that may not read protected files. */
const BootstrapEntry = Type.Object({
  name: Type.String({ maxLength: 256 }),
  path: Type.String({ maxLength: 4096 }),
  content: Type.Optional(Type.String({ maxLength: 1_000_000 })),
  missing: Type.Optional(Type.Boolean()),
});
export type BootstrapEntry = Type.Static<typeof BootstrapEntry>;

/** The payload of each event whose name has a colon, and of their families. */
export interface Announcement {
  type: string;
  action: string;
  sessionKey: string;
  timestamp: number;
  context: Record<string, unknown>;
}

interface ToolUse {
  toolName: string;
  params: Record<string, unknown>;
  toolCallId: string;
}

interface LifecyclePayloads {
  /** Empty for a hook that lacks `conversation`. */
  before_prompt_build: { prompt: string; messages: Message[] };
  llm_input: { provider: string; model: string; prompt: string; historyMessages: Message[] };
  llm_output: { provider: string; model: string; assistantTexts: string[]; usage: Usage };
  agent_end: { messages: Message[]; success: boolean; error?: string; durationMs: number };
  before_tool_call: ToolUse;
  after_tool_call: ToolUse & { result: ToolResult; error?: string; durationMs: number };
  message_received: { from: string; content: string; timestamp: number };
  message_sending: { to: string; content: string };
  message_sent: { to: string; content: string; success: boolean; error?: string };
  before_reset: { messages: Message[]; reason: string };
  /** `messages` are those about to be summarised, for a hook that holds `conversation`. */
  before_compaction: { messageCount: number; compactingCount: number; tokenCount: number; messages?: Message[] };
  after_compaction: { messageCount: number; compactedCount: number; tokenCount: number };
  session_start: { sessionId: string; sessionKey: string };
  session_end: { sessionId: string; sessionKey: string };
  gateway_start: { port: number };
  gateway_stop: { reason: string };
}

export type HookPayload<Event extends HookEvent> = Event extends keyof LifecyclePayloads
  ? LifecyclePayloads[Event]
  : Announcement;

const Addition = Type.Optional(Type.String({ maxLength: 100_000 }));

/** Each key counts for its own events only. */
export const HookResult = Type.Object({
  /** `before_prompt_build`: text for the front of the message, and for either end of the system prompt. */
  prependContext: Addition,
  prependSystemContext: Addition,
  appendSystemContext: Addition,
  /** `before_tool_call`. `params` is laid over the arguments, and needs `control`. */
  block: Type.Optional(Type.Boolean()),
  blockReason: Type.Optional(Type.String({ maxLength: 2000 })),
  params: Type.Optional(Type.Record(Type.String(), Type.Unknown())),
  /** `message_sending`. `content` replaces the reply, and needs `send`. */
  cancel: Type.Optional(Type.Boolean()),
  content: Type.Optional(Type.String({ maxLength: 1_000_000 })),
  /** Names with a colon: text for the event's chat. Needs `send`. */
  messages: Type.Optional(Type.Array(Type.String({ maxLength: 20_000 }), { maxItems: 20 })),
  /** `agent:bootstrap`: the files as they should be. One without `content` keeps its own. */
  bootstrapFiles: Type.Optional(Type.Array(BootstrapEntry, { maxItems: 200 })),
});
export type HookResult = Type.Static<typeof HookResult>;

export interface HookInvocation {
  handle: string;
  /** As the manifest declares it, which may be a family. */
  event: HookEvent;
  payload: unknown;
  context: HookContext;
}
