import {
  type BlockDraft,
  type ChatReply,
  classifyFailure,
  endedEarly,
  finishReply,
  ModelError,
  type ProviderCall,
  pulseFor,
  type ToolCallDraft,
  textPieces,
} from "claw/sdk";

interface Chunk {
  message?: {
    content?: string;
    thinking?: string;
    tool_calls?: { id?: string; function: { name: string; arguments?: unknown } }[];
  };
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: number;
  eval_count?: number;
  error?: string;
  status?: number;
}

/** One object a line. */
async function* chunksIn(response: Response): AsyncGenerator<Chunk> {
  let rest = "";
  for await (const piece of textPieces(response)) {
    const lines = piece.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) if (line.trim()) yield JSON.parse(line);
  }
  if (rest.trim()) yield JSON.parse(rest);
}

export async function readReply(response: Response, call: ProviderCall): Promise<ChatReply> {
  const pulse = pulseFor(call);
  const calls: ToolCallDraft[] = [];
  let text = "";
  let thinking = "";
  let last: Chunk | undefined;
  for await (const chunk of chunksIn(response)) {
    const { message = {}, error, status } = chunk;
    if (error) throw new ModelError(classifyFailure({ status, message: String(error) }));
    if (chunk.done) last = chunk;
    thinking += message.thinking ?? "";
    text += message.content ?? "";
    if (message.thinking) await call.emit({ type: "thinking", text: message.thinking });
    if (message.content) await call.emit({ type: "text", text: message.content });
    for (const { id = "", function: called } of message.tool_calls ?? []) {
      calls.push({ type: "toolCall", id, name: called.name, json: JSON.stringify(called.arguments ?? {}) });
      await pulse();
    }
  }
  if (!last) throw endedEarly();
  const drafts: BlockDraft[] = [{ type: "thinking", thinking }, { type: "text", text }, ...calls];
  const usage = { input: last.prompt_eval_count, output: last.eval_count };
  return finishReply(drafts, last.done_reason === "length" ? "length" : "stop", usage);
}
