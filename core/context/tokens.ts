import type { ChatReply, Message, Usage } from "../../sdk/protocol/conversation.ts";
import { head } from "./content.ts";

/** About what the large providers charge for an image at their full resolution. */
const IMAGE_TOKENS = 1600;
const BLOCK_TOKENS = 4;
/** Far above any context window, and low enough that sums stay whole numbers. */
const MAX_REPORTED_TOKENS = 100_000_000;

/** An estimate that needs no tokenizer: 3.5 ASCII characters to a token, and about one token for any other character. */
export function estimateTokens(text: string): number {
  return Math.ceil(text.length / 3.5 + (Buffer.byteLength(text) - text.length) / 2.5);
}

/** The start of a text, of at most so many tokens. */
export function headWithin(text: string, tokens: number): string {
  let kept = head(text, Math.floor(tokens * 3.5));
  // Tokens are not spread evenly over a text, so a share of its characters is only a guess.
  for (let size = estimateTokens(kept); kept && size > tokens; size = estimateTokens(kept))
    kept = head(kept, Math.floor((kept.length * tokens) / size));
  return kept;
}

export function messageTokens({ content }: Pick<Message, "content">): number {
  let total = BLOCK_TOKENS;
  for (const block of content) {
    if (block.type === "image") total += IMAGE_TOKENS;
    else if (block.type === "toolCall") total += estimateTokens(block.name + JSON.stringify(block.arguments));
    else total += estimateTokens(block.type === "text" ? block.text : block.thinking);
    total += BLOCK_TOKENS;
  }
  return total;
}

export const noUsage = (): Usage => ({ input: 0, output: 0, cacheRead: 0, cacheWrite: 0 });

export function addUsage(total: Usage, more: Usage): void {
  for (const key of Object.keys(total) as (keyof Usage)[]) total[key] += more[key];
}

export const isPlausible = (tokens: number): boolean => tokens > 0 && tokens <= MAX_REPORTED_TOKENS;

/** The usage that a provider reported, with an estimate for a side that it left at zero or that cannot be true. */
export function countedUsage(reply: ChatReply, estimateInput: () => number): Usage {
  const { input, cacheRead, cacheWrite, output } = reply.usage;
  const sent = isPlausible(input + cacheRead + cacheWrite)
    ? { input, cacheRead, cacheWrite }
    : { input: estimateInput(), cacheRead: 0, cacheWrite: 0 };
  return { ...sent, output: isPlausible(output) ? output : messageTokens(reply) };
}
