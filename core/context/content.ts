import type { Message, TextBlock, ToolCallBlock, ToolResultMessage } from "../../sdk/protocol/conversation.ts";

export const textBlock = (text: string): TextBlock => ({ type: "text", text });

export function textOf(content: Message["content"]): string {
  return content.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
}

export function toolCallsOf(content: Message["content"]): ToolCallBlock[] {
  return content.filter((block) => block.type === "toolCall");
}

/** The start of a text, never ending in half a character. */
export function head(text: string, length: number): string {
  const cut = text.slice(0, Math.max(0, length));
  return /[\ud800-\udbff]$/.test(cut.slice(-1)) ? cut.slice(0, -1) : cut;
}

/** The end of a text, never beginning with half a character. */
export function tail(text: string, length: number): string {
  return text.slice(Math.max(0, text.length - length)).replace(/^[\udc00-\udfff]/, "");
}

export function failedResult({ id, name }: ToolCallBlock, text: string): ToolResultMessage {
  return { role: "toolResult", toolCallId: id, toolName: name, content: [textBlock(text)], isError: true };
}

/** Stands for the result of a call whose outcome nobody knows. */
export function interruptedResult(call: ToolCallBlock): ToolResultMessage {
  const advice = "It may or may not have taken effect, and was not run again. Check before you repeat it.";
  return failedResult(call, `This call was interrupted before its result was known. ${advice}`);
}
