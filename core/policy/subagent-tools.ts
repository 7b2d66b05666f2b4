import type { Agent } from "../state/agents.ts";
import type { Config } from "../state/config/schema.ts";
import type { Grant } from "./grant.ts";
import { decideTool, isNamed, type ToolIdentity, type ToolLayer } from "./tool-policy.ts";
import { deny, type Verdict } from "./verdict.ts";

export interface SubagentLimits {
  config: Config;
  /** Whoever started it, whose rules for tools hold for it too. */
  above: { agent: Agent; modelRef: string } | undefined;
}

/**
 * Whether a sub-agent may call a tool that its own agent may. A tool that could start or schedule a run would be a way
 * to children, so the owner must name it.
 */
export function decideSubagentTool(tool: ToolIdentity, grant: Grant, config: Config, above: ToolLayer[]): Verdict {
  const rules = config.tools.subagents.tools;
  const named = [...rules.allow, ...rules.alsoAllow].filter((name) => !name.includes("*"));
  if (grant.abilities.includes("runs") && !isNamed(tool, named)) {
    const remedy = "Do the work yourself, or say in your result what is left to do";
    return deny("TOOL_NOT_ALLOWED", `A sub-agent may not use the tool "${tool.name}"`, remedy);
  }
  const verdict = decideTool(tool, [{ key: "tools.subagents.tools", rules }]);
  return verdict.kind === "deny" ? verdict : decideTool(tool, above);
}
