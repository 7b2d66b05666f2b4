import type {
  ContentBlock,
  RawContentBlockDelta,
  RawMessageStreamEvent,
  StopReason,
  Usage,
} from "@anthropic-ai/sdk/resources/messages";
import {
  type BlockDraft,
  type ChatDelta,
  type ChatReply,
  endedEarly,
  finishReply,
  type ProviderCall,
  pulseFor,
} from "claw/sdk";
import { REDACTED } from "./thinking.ts";

function startBlock(block: ContentBlock): BlockDraft | undefined {
  switch (block.type) {
    case "text":
      return { type: "text", text: block.text ?? "" };
    case "thinking":
      return { type: "thinking", thinking: block.thinking ?? "", signature: block.signature ?? "" };
    case "redacted_thinking":
      return { type: "thinking", thinking: "", signature: REDACTED + block.data };
    case "tool_use":
      return { type: "toolCall", id: block.id, name: block.name, json: "" };
    default:
      return undefined;
  }
}

/** Returns what there is to show of the addition. */
function extendBlock(draft: BlockDraft | undefined, delta: RawContentBlockDelta): ChatDelta | undefined {
  if (draft?.type === "text" && delta.type === "text_delta") {
    draft.text += delta.text;
    return { type: "text", text: delta.text };
  }
  if (draft?.type === "thinking" && delta.type === "thinking_delta") {
    draft.thinking += delta.thinking;
    return { type: "thinking", text: delta.thinking };
  }
  if (draft?.type === "thinking" && delta.type === "signature_delta") draft.signature = delta.signature;
  if (draft?.type === "toolCall" && delta.type === "input_json_delta") draft.json += delta.partial_json;
  return undefined;
}

function endingOf(reason: StopReason): "stop" | "length" | "refusal" {
  if (reason === "max_tokens" || reason === "model_context_window_exceeded") return "length";
  return reason === "refusal" ? "refusal" : "stop";
}

export async function readReply(events: AsyncIterable<RawMessageStreamEvent>, call: ProviderCall): Promise<ChatReply> {
  const pulse = pulseFor(call);
  const drafts = new Map<number, BlockDraft>();
  const usage: Partial<Usage> = {};
  let stopReason: StopReason | undefined;
  for await (const event of events) {
    if (event.type === "message_start") {
      Object.assign(usage, event.message.usage);
    } else if (event.type === "content_block_start") {
      const draft = startBlock(event.content_block);
      if (draft) drafts.set(event.index, draft);
    } else if (event.type === "content_block_delta") {
      const shown = extendBlock(drafts.get(event.index), event.delta);
      await (shown?.text ? call.emit(shown) : pulse());
    } else if (event.type === "message_delta") {
      stopReason = event.delta.stop_reason ?? stopReason;
      // These counts are totals so far, and null where there is no news.
      Object.assign(usage, Object.fromEntries(Object.entries(event.usage ?? {}).filter(([, count]) => count !== null)));
    }
  }
  if (!stopReason) throw endedEarly();
  return finishReply([...drafts.values()], endingOf(stopReason), {
    input: usage.input_tokens,
    output: usage.output_tokens,
    cacheRead: usage.cache_read_input_tokens,
    cacheWrite: usage.cache_creation_input_tokens,
  });
}
