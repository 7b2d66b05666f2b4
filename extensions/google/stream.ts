import {
  type BlockDraft,
  type ChatReply,
  endedEarly,
  finishReply,
  ModelError,
  type ProviderCall,
  pulseFor,
  type ToolCallDraft,
  textPieces,
} from "claw/sdk";
import { createParser } from "eventsource-parser";
import { type Answer, failureOf } from "./client.ts";

/** What Gemini must be sent back with a message. It is kept as the signature of that message's thinking. */
export interface Trace {
  text?: string | undefined;
  calls?: { id?: string | undefined; signature?: string | undefined }[];
}

const REFUSED = /SAFETY|RECITATION|BLOCKLIST|PROHIBITED|SPII|LANGUAGE/;

async function* answersIn(response: Response): AsyncGenerator<Answer> {
  const events: string[] = [];
  let stray = "";
  const parser = createParser({
    onEvent: ({ data }) => events.push(data),
    onError: ({ line }) => {
      stray += line ?? "";
    },
  });
  for await (const piece of textPieces(response)) {
    parser.feed(piece);
    for (const data of events.splice(0)) yield JSON.parse(data);
  }
  parser.feed("\n");
  // An error after the stream has begun comes as bare JSON, outside any event.
  if (stray.startsWith("{")) yield JSON.parse(stray);
}

function endingOf(reason: string | undefined): "stop" | "length" | "refusal" {
  if (!reason) throw endedEarly();
  if (reason === "STOP") return "stop";
  if (reason === "MAX_TOKENS") return "length";
  if (REFUSED.test(reason)) return "refusal";
  // Such as MALFORMED_FUNCTION_CALL, which another try usually mends.
  throw new ModelError({ kind: "unavailable", message: `The model gave up on the answer: ${reason}` });
}

export async function readReply(response: Response, call: ProviderCall): Promise<ChatReply> {
  const pulse = pulseFor(call);
  const written = { text: "", thinking: "" };
  const calls: ToolCallDraft[] = [];
  const trace: Trace & Required<Pick<Trace, "calls">> = { calls: [] };
  let usage: Answer["usageMetadata"];
  let reason: string | undefined;

  for await (const { candidates, promptFeedback, usageMetadata, error } of answersIn(response)) {
    if (error) throw new ModelError(failureOf(error));
    usage = usageMetadata ?? usage;
    reason = promptFeedback?.blockReason ? "SAFETY" : (candidates?.[0]?.finishReason ?? reason);
    for (const { text, thought, thoughtSignature, functionCall } of candidates?.[0]?.content?.parts ?? []) {
      if (functionCall) {
        const { id, name = "", args = {} } = functionCall;
        calls.push({ type: "toolCall", id: id ?? "", name, json: JSON.stringify(args) });
        trace.calls.push({ id, signature: thoughtSignature });
        await pulse();
        continue;
      }
      // It may come alone, on a last part with no text.
      trace.text = thoughtSignature ?? trace.text;
      const type = thought ? "thinking" : "text";
      written[type] += text ?? "";
      if (text) await call.emit({ type, text });
    }
  }

  const isTraced = trace.text || trace.calls.some(({ id, signature }) => id || signature);
  const drafts: BlockDraft[] = [
    { type: "thinking", thinking: written.thinking, ...(isTraced && { signature: JSON.stringify(trace) }) },
    { type: "text", text: written.text },
    ...calls,
  ];
  const cacheRead = usage?.cachedContentTokenCount ?? 0;
  return finishReply(drafts, endingOf(reason), {
    input: (usage?.promptTokenCount ?? 0) - cacheRead,
    output: (usage?.candidatesTokenCount ?? 0) + (usage?.thoughtsTokenCount ?? 0),
    cacheRead,
  });
}
