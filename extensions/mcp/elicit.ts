import type { ElicitRequest, ElicitResult } from "@modelcontextprotocol/sdk/types.js";
import type { ToolCall } from "claw/sdk";

const MAX_QUESTION_CHARS = 1000;

/** An approval is a yes or a no, so the owner can send a form only as the server filled it in. */
export async function elicit(request: ElicitRequest["params"], call: ToolCall | undefined): Promise<ElicitResult> {
  if (!call || request.mode === "url") return { action: "decline" };
  const { properties, required = [] } = request.requestedSchema;
  const content: ElicitResult["content"] = {};
  for (const [name, field] of Object.entries(properties))
    if (field.default !== undefined) content[name] = field.default;
  const question = `${request.message.slice(0, MAX_QUESTION_CHARS / 2)}\nAnswer with ${JSON.stringify(content)}?`;
  if (question.length > MAX_QUESTION_CHARS || !required.every((name) => Object.hasOwn(content, name)))
    return { action: "decline" };
  return (await call.ask(question)) ? { action: "accept", content } : { action: "decline" };
}
