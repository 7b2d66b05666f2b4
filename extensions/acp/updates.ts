// An agent's `session/update` notifications, as the events of a turn.
import type { ContentBlock, SessionUpdate, ToolCallContent, ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { TurnEvent } from "claw/sdk";

const MAX_TEXT_CHARS = 100_000;
const MAX_NOTE_CHARS = 8000;

export const clip = (text: string, chars: number): string =>
  text.length > chars ? `${text.slice(0, chars - 1).toWellFormed()}…` : text;

function wordsOf(block: ContentBlock): string {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return block.uri;
  if (block.type === "resource") return "text" in block.resource ? block.resource.text : block.resource.uri;
  return `[${block.type}]`;
}

function outputOf(content: ToolCallContent): string {
  if (content.type === "content") return wordsOf(content.content);
  return content.type === "diff" ? `Changed ${content.path}` : "";
}

export const note = (value: unknown): TurnEvent => ({
  type: "note",
  text: clip(JSON.stringify(value), MAX_NOTE_CHARS),
});

export class Updates {
  /** An update names only what has changed. */
  readonly #calls = new Map<string, ToolCallUpdate & { phase?: "started" | "ended" }>();

  /** All that is known of a call, with this added. */
  merged(change: ToolCallUpdate): ToolCallUpdate & { phase?: "started" | "ended" } {
    const given = Object.entries(change).filter(([, value]) => value !== null && value !== undefined);
    return { ...this.#calls.get(change.toolCallId), ...Object.fromEntries(given), toolCallId: change.toolCallId };
  }

  eventsOf(update: SessionUpdate): TurnEvent[] {
    const kind = update.sessionUpdate;
    if (kind === "tool_call" || kind === "tool_call_update") return this.#ofCall(update);
    if (kind !== "agent_message_chunk" && kind !== "agent_thought_chunk") return [note(update)];
    const type = kind === "agent_message_chunk" ? "text" : "thinking";
    const text = wordsOf(update.content);
    return Array.from({ length: Math.ceil(text.length / MAX_TEXT_CHARS) }, (_, index) => ({
      type,
      text: text.slice(index * MAX_TEXT_CHARS, (index + 1) * MAX_TEXT_CHARS),
    }));
  }

  #ofCall(change: ToolCallUpdate): TurnEvent[] {
    const call = this.merged(change);
    const { toolCallId, kind, status, content, rawOutput, locations, phase } = call;
    if (phase === "ended") return [];
    const id = toolCallId.slice(-200) || "call";
    const events: TurnEvent[] = [];
    const isOver = status === "completed" || status === "failed";
    if (!phase) {
      const [title, path] = [call.title ?? kind ?? "tool", locations?.[0]?.path];
      const place = path && !title.includes(path.split("/").at(-1) ?? "") ? ` ${path}` : "";
      events.push({ type: "toolStart", id, name: `acp_${kind ?? "other"}`, title: clip(title + place, 1000) });
    }
    if (isOver) {
      const text = (content ?? []).map(outputOf).join("\n").trim() || (JSON.stringify(rawOutput) ?? "");
      events.push({ type: "toolEnd", id, text: clip(text, MAX_TEXT_CHARS), isError: status === "failed" });
    }
    this.#calls.set(toolCallId, isOver ? { toolCallId, phase: "ended" } : { ...call, phase: "started" });
    return events;
  }
}
