import type { Config } from "../state/config/schema.ts";
import type { Grant } from "./grant.ts";
import { decideTool, isNamed, type ToolIdentity, type ToolLayer } from "./tool-policy.ts";
import { ALLOW, deny, type Verdict } from "./verdict.ts";

/**
 * Whether a sub-agent may call a tool that its own agent may. `above` holds the rules of whoever started it. A tool
 * that could start or schedule a run would be a way to children, so the owner must name it.
 */
export function decideSubagentTool(tool: ToolIdentity, grant: Grant, config: Config, above: ToolLayer[][]): Verdict {
  const rules = config.tools.subagents.tools;
  if (grant.abilities.includes("runs") && !isNamed(tool, [...rules.allow, ...rules.alsoAllow])) {
    const remedy = "Do the work yourself, or say in your result what is left to do";
    return deny("TOOL_NOT_ALLOWED", `A sub-agent may not use the tool "${tool.name}"`, remedy);
  }
  const verdicts = [[{ key: "tools.subagents.tools", rules }], ...above].map((layers) => decideTool(tool, layers));
  return verdicts.find(({ kind }) => kind === "deny") ?? ALLOW;
}
