import type { Claw, RunRequest } from "claw/sdk";

export interface SubagentSettings {
  model?: string | { primary?: string; fallbacks?: string[] };
  thinking?: string;
  allowAgents?: string[];
  requireAgentId?: boolean;
}

interface AgentSettings {
  promptMode?: RunRequest["promptMode"];
  sandbox?: { mode?: string };
  subagents?: SubagentSettings;
  tools?: { exec?: { host?: string } };
}

export interface Settings {
  session: { mainKey: string };
  tools: { exec: { host: string } };
  agents: {
    defaults: AgentSettings & {
      userTimezone: string;
      subagents: { maxChildrenPerAgent: number; runTimeoutSeconds: number };
    };
    list: (AgentSettings & { id: string; name?: string })[];
  };
}

export const settingsOf = (claw: Claw): Settings => claw.settings as unknown as Settings;

export interface Agent {
  promptMode: RunRequest["promptMode"];
  isSandboxed: boolean;
  subagents: Settings["agents"]["defaults"]["subagents"];
}

/** One agent's own settings over the defaults. */
export function agentOf(claw: Claw, agentId: string): Agent {
  const { agents, tools } = settingsOf(claw);
  const own = agents.list.find(({ id }) => id === agentId);
  const host = own?.tools?.exec?.host ?? tools.exec.host;
  const mode = own?.sandbox?.mode ?? agents.defaults.sandbox?.mode;
  return {
    promptMode: own?.promptMode ?? agents.defaults.promptMode,
    isSandboxed: host === "sandbox" || (host === "auto" && mode !== "off"),
    subagents: { ...agents.defaults.subagents, ...own?.subagents },
  };
}

/** The caller's own, and those that its `allowAgents` names. The core holds a spawn to the same list. */
export function spawnableAgents(claw: Claw, requester: string): object {
  const allowed = (agentOf(claw, requester).subagents.allowAgents ?? []).map((id) => id.trim().toLowerCase());
  const allowAny = allowed.includes("*");
  const { list } = settingsOf(claw).agents;
  const agents = (list.length > 0 ? list : [{ id: requester, name: undefined }])
    .filter(({ id }) => id === requester || allowAny || allowed.includes(id))
    .map(({ id, name }) => ({ id, name, configured: true }));
  return { requester, allowAny, agents };
}
