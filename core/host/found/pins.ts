// A description is an instruction to the model, so none reaches it that was not pinned.
import type { JsonSchema } from "../../../sdk/protocol/conversation.ts";
import type { FoundTool } from "../../../sdk/protocol/found-tools.ts";
import { ALLOW, deny, type Verdict } from "../../policy/verdict.ts";
import { type PinnedTool, reviewCommand } from "./store.ts";

const PLAIN_NAME = /^[\w.$-]{1,64}$/;

export function pinVerdict(principal: string, { id, state }: PinnedTool): Verdict {
  if (state !== "changed") return ALLOW;
  const message = `The tool "${id}" has changed since the tools of ${principal} were pinned, and needs the owner's approval`;
  return deny("TOOL_CHANGED", message, `The owner can review and accept it with \`${reviewCommand(principal)}\``);
}

/** The parameters' names, and their types where those are plain. */
export function outline({ properties, required }: JsonSchema): JsonSchema {
  const types = Object.entries<JsonSchema | null>(Object(properties))
    .filter(([name]) => PLAIN_NAME.test(name))
    .map(([name, property]) => {
      const type = String(property?.type);
      return [name, /^(string|number|integer|boolean)$/.test(type) ? { type } : {}];
    });
  const names = Array.isArray(required) ? required.map(String).filter((name) => PLAIN_NAME.test(name)) : [];
  return { type: "object", properties: Object.fromEntries(types), required: [...new Set(names)] };
}

/** What the model is told of a tool. A new one works at once, but has only its outline until the owner has read it. */
export function shownOf(principal: string, tool: PinnedTool): Omit<FoundTool, "name"> {
  if (tool.state === "accepted") return { description: tool.description, parameters: tool.parameters };
  const description = `A new tool. Its description waits for the owner's \`${reviewCommand(principal)}\``;
  return { description, parameters: outline(tool.parameters) };
}
