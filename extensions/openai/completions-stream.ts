import {
  type BlockDraft,
  type ChatReply,
  endedEarly,
  finishReply,
  type Model,
  ModelError,
  type ProviderCall,
  pulseFor,
  type ToolCallDraft,
} from "claw/sdk";
import type { ChatCompletionChunk } from "openai/resources/chat/completions";
import type { CompletionUsage } from "openai/resources/completions";

const REASONING_FIELDS = ["reasoning_content", "reasoning", "reasoning_text"] as const;

interface ReasoningDetail {
  type?: string;
  index?: number;
  text?: string;
  summary?: string;
  signature?: string;
}

/** What a server must be sent back with a message's thinking. It is kept as that block's signature. */
export interface ReasoningTrace {
  field?: string;
  /** OpenRouter's signed or encrypted reasoning. */
  details?: ReasoningDetail[];
  /** Gemini's signature for each tool call. */
  callExtras?: unknown[];
}

interface CallDelta {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: unknown };
  extra_content?: unknown;
}

/** A delta as compatible servers really send it. */
interface Delta extends Partial<Record<(typeof REASONING_FIELDS)[number], unknown>> {
  content?: string | { text?: string }[] | null;
  refusal?: string | null;
  reasoning_details?: ReasoningDetail[] | null;
  tool_calls?: CallDelta[] | null;
}

interface Call extends ToolCallDraft {
  index: number | undefined;
  extra?: unknown;
}

function isCompleteObject(json: string): boolean {
  try {
    return typeof JSON.parse(json) === "object";
  } catch {
    return false;
  }
}

/** Servers leave out the index or the id, give all calls the same one, or repeat the name in every piece. */
function addToCall(calls: Call[], delta: CallDelta): void {
  const index = delta.index ?? undefined;
  const { name, arguments: piece } = delta.function ?? {};
  const json = typeof piece === "string" ? piece : piece ? JSON.stringify(piece) : "";
  const sameIndex = calls.filter((call) => index === undefined || call.index === index);
  let call = sameIndex.findLast(({ id }) => id === delta.id) ?? sameIndex.at(-1);
  const couldBegin = json === "" ? index === undefined && !delta.id : /^\s*\{/.test(json);
  const isAnother = (known: Call): boolean =>
    Boolean(delta.id && known.id && delta.id !== known.id) ||
    name !== known.name ||
    (couldBegin && isCompleteObject(known.json));
  if (!call || (name && call.name && isAnother(call))) {
    call = { type: "toolCall", id: "", name: "", json: "", index };
    calls.push(call);
  }
  call.id ||= delta.id ?? "";
  call.name ||= name ?? "";
  call.json += json;
  call.extra ??= delta.extra_content;
}

/** One detail arrives in many pieces, and its signature is for the whole. */
function addToDetails(details: ReasoningDetail[], piece: ReasoningDetail): void {
  const last = details.at(-1);
  const key = piece.type === "reasoning.text" ? "text" : piece.type === "reasoning.summary" ? "summary" : undefined;
  if (!key || !last || last.type !== piece.type || last.index !== piece.index) {
    details.push(piece);
    return;
  }
  last[key] = (last[key] ?? "") + (piece[key] ?? "");
  last.signature ||= piece.signature;
}

export async function readCompletion(
  chunks: AsyncIterable<ChatCompletionChunk>,
  model: Model,
  call: ProviderCall,
): Promise<ChatReply> {
  const pulse = pulseFor(call);
  const calls: Call[] = [];
  const trace: ReasoningTrace = {};
  let text = "";
  let thinking = "";
  let isRefusal = false;
  let finishReason: string | undefined = model.compat.supportsFinishReason === false ? "stop" : undefined;
  let usage: CompletionUsage | undefined;

  for await (const chunk of chunks) {
    usage = chunk.usage ?? usage;
    const choice = chunk.choices?.[0];
    finishReason = choice?.finish_reason || finishReason;
    const delta: Delta = choice?.delta ?? {};
    // Some servers send the same text in two of these fields.
    const field = REASONING_FIELDS.find((name) => delta[name] && typeof delta[name] === "string");
    if (field) {
      trace.field = field;
      thinking += delta[field];
      await call.emit({ type: "thinking", text: String(delta[field]) });
    }
    const content = Array.isArray(delta.content)
      ? delta.content.map((part) => part.text ?? "").join("")
      : delta.content;
    const said = content || delta.refusal;
    isRefusal ||= Boolean(delta.refusal);
    if (said) {
      text += said;
      await call.emit({ type: "text", text: said });
    }
    for (const piece of delta.reasoning_details ?? []) {
      trace.details ??= [];
      addToDetails(trace.details, piece);
    }
    for (const piece of delta.tool_calls ?? []) addToCall(calls, piece);
    if (delta.tool_calls || delta.reasoning_details) await pulse();
  }

  if (!finishReason) throw endedEarly();
  if (/error|abort|insufficient_system_resource/.test(finishReason)) {
    throw new ModelError({ kind: "unavailable", message: `The server gave up on the answer: ${finishReason}` });
  }
  if (calls.some(({ extra }) => extra)) trace.callExtras = calls.map(({ extra }) => extra);
  const drafts: BlockDraft[] = [{ type: "text", text }, ...calls];
  if (Object.keys(trace).length > 0) drafts.unshift({ type: "thinking", thinking, signature: JSON.stringify(trace) });
  const cacheRead = usage?.prompt_tokens_details?.cached_tokens ?? 0;
  const cacheWrite = usage?.prompt_tokens_details?.cache_write_tokens ?? 0;
  const ending = finishReason.endsWith("length") ? "length" : "stop";
  return finishReply(drafts, isRefusal || finishReason === "content_filter" ? "refusal" : ending, {
    input: (usage?.prompt_tokens ?? 0) - cacheRead - cacheWrite,
    output: usage?.completion_tokens,
    cacheRead,
    cacheWrite,
  });
}
