import { type BlockDraft, type ChatReply, endedEarly, finishReply, type ProviderCall, pulseFor } from "claw/sdk";
import { APIError } from "openai";
import type { Response, ResponseOutputItem, ResponseStreamEvent } from "openai/resources/responses/responses";

function toDrafts(item: ResponseOutputItem): BlockDraft[] {
  if (item.type === "function_call") {
    return [{ type: "toolCall", id: item.call_id, name: item.name, json: item.arguments ?? "" }];
  }
  if (item.type === "message") {
    const parts = item.content.map((part) => (part.type === "refusal" ? part.refusal : part.text));
    return [{ type: "text", text: parts.join("") }];
  }
  if (item.type !== "reasoning") return [];
  const { type, id, summary = [], content, encrypted_content } = item;
  const thinking = (content?.length ? content : summary).map(({ text }) => text).join("\n\n");
  // Nothing is stored at the service, so only reasoning that came encrypted can be sent again.
  if (!encrypted_content) return [{ type: "thinking", thinking }];
  return [{ type: "thinking", thinking, signature: JSON.stringify({ type, id, summary, encrypted_content }) }];
}

function toReply({ incomplete_details, status, usage }: Response, items: ResponseOutputItem[]): ChatReply {
  const isRefusal =
    incomplete_details?.reason === "content_filter" ||
    items.some((item) => item.type === "message" && item.content.some(({ type }) => type === "refusal"));
  const ending = status === "incomplete" ? "length" : "stop";
  const cacheRead = usage?.input_tokens_details?.cached_tokens ?? 0;
  const cacheWrite = usage?.input_tokens_details?.cache_write_tokens ?? 0;
  return finishReply(items.flatMap(toDrafts), isRefusal ? "refusal" : ending, {
    input: (usage?.input_tokens ?? 0) - cacheRead - cacheWrite,
    output: usage?.output_tokens,
    cacheRead,
    cacheWrite,
  });
}

export async function readResponse(events: AsyncIterable<ResponseStreamEvent>, call: ProviderCall): Promise<ChatReply> {
  const pulse = pulseFor(call);
  const items: ResponseOutputItem[] = [];
  let response: Response | undefined;
  for await (const event of events) {
    switch (event.type) {
      case "response.output_text.delta":
      case "response.refusal.delta":
        if (event.delta) await call.emit({ type: "text", text: event.delta });
        break;
      case "response.reasoning_summary_text.delta":
      case "response.reasoning_text.delta":
        if (event.delta) await call.emit({ type: "thinking", text: event.delta });
        break;
      case "response.reasoning_summary_part.added":
        if (event.summary_index > 0) await call.emit({ type: "thinking", text: "\n\n" });
        break;
      case "response.output_item.done":
        items.push(event.item);
        await pulse();
        break;
      case "response.function_call_arguments.delta":
        await pulse();
        break;
      case "response.completed":
      case "response.incomplete":
        response = event.response;
        break;
      case "response.failed":
        throw new APIError(undefined, event.response.error ?? undefined, "The response failed", undefined);
      case "error":
        throw new APIError(undefined, event, undefined, undefined);
    }
  }
  if (!response) throw endedEarly();
  // Servers differ in which of the two lists is whole, above all when an answer is cut short.
  return toReply(response, response.output?.length > items.length ? response.output : items);
}
