import type { Grant } from "./grant.ts";
import { covers } from "./net-pattern.ts";
import { ALLOW, deny, type Verdict } from "./verdict.ts";

/** The principals whose grants all cap a run. Empty for a run that the owner started. */
export type Authority = readonly string[];

/** What a run starts can only lose authority. */
export function narrowAuthority(parent: Authority, starter: string): Authority {
  return parent.includes(starter) ? parent : [...parent, starter];
}

export const hasNoLess = (authority: Authority, than: Authority): boolean =>
  authority.every((cap) => than.includes(cap));

function exceeds(tool: Grant, cap: Grant): string | undefined {
  if (tool.principal === cap.principal) return undefined;
  if (tool.secrets.length > 0) return "secrets";
  if (tool.folders?.length) return "folders of its own";
  if (tool.workspace && !cap.workspace) return "the workspace";
  const host = tool.net.find(({ pattern }) => !cap.net.some((rule) => covers(rule.pattern, pattern)));
  return host?.pattern ?? tool.abilities.find((ability) => !cap.abilities.includes(ability));
}

/**
 * Whether a capped run may call a tool. A sandbox's requests do not say which call they serve, so the tool's whole grant
 * must fit under each cap. Only file access carries the call's handle, and is narrowed again at each use.
 */
export function decideAuthority(toolName: string, tool: Grant, caps: Grant[]): Verdict {
  for (const cap of caps) {
    const excess = exceeds(tool, cap);
    if (excess) {
      const message = `The tool "${toolName}" can use ${excess}, and ${cap.principal}, which started this run, cannot`;
      return deny("BEYOND_AUTHORITY", message, `See \`claw grants list ${cap.principal}\``);
    }
  }
  return ALLOW;
}
