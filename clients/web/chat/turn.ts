// A turn is one message and all that came of it. These pure functions build turns from history and from events.
import type { Content, Message, ToolResult } from "../../../sdk/protocol/conversation.ts";
import type { AttachedFile } from "./attached-files.ts";
import { words } from "./words.ts";

export interface ToolPart {
  kind: "tool";
  id: string;
  name: string;
  args: unknown;
  progress?: string[];
  result?: ToolResult;
}

export type Part = ToolPart | { kind: "text" | "thinking" | "notice" | "error"; text: string };

export interface Turn {
  /** Also the message's idempotency key. */
  runId: string;
  /** `unsent` lasts until the gateway acknowledges the message. */
  status: "unsent" | "refused" | "queued" | "running" | "parked" | "ended";
  message: Content;
  /** What must be in the workspace before the message is sent. */
  files?: AttachedFile[] | undefined;
  parts: Part[];
  /** It came from the history. Slash commands and refused messages never do. */
  stored?: boolean;
}

export interface History {
  /** Absent until the first message. */
  sessionId?: string;
  messages: (Message & { runId: string; notice?: boolean; isError?: boolean; isSystemEvent?: boolean })[];
  runs: { runId: string; status: "queued" | "running" | "parked"; message: string; text: string }[];
}

export interface ChatEvent {
  runId: string;
  sessionKey: string;
  state: "delta" | "status" | "final" | "aborted" | "error";
  deltaText?: string;
  replace?: boolean;
  message?: { content: Content };
  errorMessage?: string;
}

export interface AgentEvent {
  runId: string;
  sessionKey: string;
  stream: string;
  data: {
    phase?: string;
    delta?: string;
    name?: string;
    toolCallId?: string;
    args?: unknown;
    partialResult?: { text: string };
    result?: ToolResult;
    isError?: boolean;
  };
}

export const isActive = (turn: Turn): boolean => turn.status === "running" || turn.status === "parked";

export function textOf(content: Content): string {
  return content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
}

/** A deferred tool is called through `tool_call`, which says nothing to a reader. */
function toolPart(id: string, name: string, args: unknown): ToolPart {
  const inner = name === "tool_call" ? (args as { id?: unknown; args?: unknown } | undefined) : undefined;
  if (typeof inner?.id === "string") return { kind: "tool", id, name: inner.id, args: inner.args ?? {} };
  return { kind: "tool", id, name, args };
}

function openCallAt(parts: Part[], id: string | undefined): number {
  return parts.findIndex((part) => part.kind === "tool" && part.id === id && !part.result);
}

function updateCall(parts: Part[], id: string | undefined, change: Partial<ToolPart>): Part[] {
  const at = openCallAt(parts, id);
  return at < 0 ? parts : parts.with(at, { ...(parts[at] as ToolPart), ...change });
}

function append(parts: Part[], kind: "text" | "thinking", text: string): Part[] {
  const last = parts.at(-1);
  if (last?.kind === kind) return parts.with(-1, { kind, text: last.text + text });
  return text ? [...parts, { kind, text }] : parts;
}

/** Sets the text of the current model message, which is what follows the last tool call. */
function rewrite(parts: Part[], text: string): Part[] {
  const lastCall = parts.findLastIndex((part) => part.kind === "tool");
  const kept = parts.filter((part, at) => at <= lastCall || part.kind !== "text");
  return append(kept, "text", text);
}

export function applyChatEvent(turn: Turn, event: ChatEvent): Turn {
  const { parts } = turn;
  switch (event.state) {
    case "delta": {
      const text = event.deltaText ?? "";
      return { ...turn, status: "running", parts: event.replace ? rewrite(parts, text) : append(parts, "text", text) };
    }
    case "final":
      return { ...turn, status: "ended", parts: rewrite(parts, textOf(event.message?.content ?? [])) };
    case "aborted":
      return { ...turn, status: "ended", parts: [...parts, { kind: "notice", text: words.chat.stopped }] };
    case "error": {
      const text = event.errorMessage ?? words.chat.failed;
      return { ...turn, status: "ended", parts: [...parts, { kind: "error", text }] };
    }
    default:
      return turn;
  }
}

export function applyAgentEvent(turn: Turn, { stream, data }: AgentEvent): Turn {
  const running = (parts: Part[]): Turn => ({ ...turn, status: "running", parts });
  const { parts } = turn;
  if (stream === "lifecycle" && data.phase === "start") return running(parts);
  if (stream === "thinking") return running(append(parts, "thinking", data.delta ?? ""));
  if (stream !== "tool") return turn;
  if (data.phase === "start") {
    // The history may have brought this call already.
    if (openCallAt(parts, data.toolCallId) >= 0) return running(parts);
    return running([...parts, toolPart(data.toolCallId ?? "", data.name ?? "", data.args)]);
  }
  if (data.phase === "update") {
    const earlier = (parts[openCallAt(parts, data.toolCallId)] as ToolPart | undefined)?.progress ?? [];
    return running(updateCall(parts, data.toolCallId, { progress: [...earlier, data.partialResult?.text ?? ""] }));
  }
  return running(
    updateCall(parts, data.toolCallId, { result: { content: [], isError: data.isError, ...data.result } }),
  );
}

export function turnsFromHistory({ messages, runs }: History): Turn[] {
  const turns = new Map<string, Turn>();
  const turnOf = (runId: string): Turn => {
    const turn = turns.get(runId) ?? { runId, status: "ended", message: [], parts: [] };
    turns.set(runId, turn);
    return turn;
  };
  for (const message of messages) {
    const turn = turnOf(message.runId);
    turn.stored = true;
    if (message.role === "user" && message.isSystemEvent)
      turn.parts.push({ kind: "notice", text: textOf(message.content) });
    else if (message.role === "user") turn.message.push(...message.content);
    else if (message.role === "toolResult")
      turn.parts = updateCall(turn.parts, message.toolCallId, { result: message });
    else {
      for (const block of message.content) {
        if (block.type === "toolCall")
          turn.parts.push(toolPart(block.id, block.name, block.malformed ?? block.arguments));
        else if (block.type === "thinking") turn.parts = append(turn.parts, "thinking", block.thinking);
        else if (message.notice) turn.parts.push({ kind: message.isError ? "error" : "notice", text: block.text });
        else turn.parts = append(turn.parts, "text", block.text);
      }
    }
  }
  for (const run of runs) {
    const turn = turnOf(run.runId);
    turn.status = run.status;
    if (turn.message.length === 0) turn.message = [{ type: "text", text: run.message }];
    turn.parts = append(turn.parts, "text", run.text);
  }
  return [...turns.values()];
}

/** The history has a queued message without its images. */
function withLocalKnowledge(loaded: Turn, shown: Turn): Turn {
  return !loaded.stored && shown.message.length > 0 ? { ...loaded, message: shown.message } : loaded;
}

/** The gateway's turns, with those that only this page knows left where they stood. */
export function mergeTurns(shown: Turn[], loaded: Turn[]): Turn[] {
  const loadedAt = new Map(loaded.map((turn, at) => [turn.runId, at]));
  const merged = loaded.map((turn) => [turn]);
  const leading: Turn[] = [];
  const trailing: Turn[] = [];
  let place = leading;
  for (const turn of shown) {
    const group = merged[loadedAt.get(turn.runId) ?? -1];
    if (group) {
      place = group;
      group[0] = withLocalKnowledge(group[0] as Turn, turn);
    } else if (turn.status === "unsent") trailing.push(turn);
    else if (!turn.stored) place.push(turn);
  }
  return [...leading, ...merged.flat(), ...trailing];
}
