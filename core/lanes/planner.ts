import type { ThinkingLevel } from "../../sdk/protocol/conversation.ts";
import type { Assembler, Prefix } from "../context/assembler.ts";
import { agentIdOf } from "../context/session-key.ts";
import type { Sessions } from "../context/sessions.ts";
import type { ExtensionHost } from "../host/extension-host.ts";
import { type Agent, resolveAgent } from "../state/agents.ts";
import type { HomePaths } from "../state/paths.ts";
import { isPrivateRun } from "./call-context.ts";
import { editedBootstrap, type PromptAdditions } from "./hook-changes.ts";
import type { Hooks, Occasion } from "./hooks.ts";
import { modelChain } from "./model-chain.ts";
import type { ModelChoice } from "./model-choice.ts";
import type { Models } from "./models.ts";
import type { Run } from "./run.ts";

export type Circumstances = Pick<Run, "sessionKey" | "lane" | "isOwner" | "authority" | "options">;

export interface PlanServices {
  paths: HomePaths;
  host: ExtensionHost;
  assembler: Assembler;
  hooks: Hooks;
  sessions: Sessions;
  models: Models;
}

export interface Planned {
  agent: Agent;
  choice: ModelChoice;
  /** Tried in order when `choice` fails. */
  fallbacks: ModelChoice[];
  prefix: Prefix;
  /** The prompt names its model, and `tools.byProvider` may keep tools from a fallback. */
  prefixOf(choice: ModelChoice): Promise<Prefix>;
  thinking: ThinkingLevel;
}

/** Settles the agent, model, prompt and tools for a run, from the config and grants as they are now. */
export async function planRun(
  run: Circumstances,
  services: PlanServices,
  hooked?: { run: Occasion; additions: PromptAdditions },
): Promise<Planned> {
  const { paths, host, assembler, hooks, sessions } = services;
  const { sessionKey, lane, authority, options } = run;
  const catalogue = host.catalogue();
  const { config } = catalogue.loaded;
  const agent = resolveAgent(config, paths, agentIdOf(sessionKey));
  const settings = sessions.settingsOf(sessionKey);
  const [choice, ...fallbacks] = modelChain(catalogue, agent, options.model ?? settings.model, options.fallbacks);
  const limits = { workspace: agent.workspace, maxChars: config.agents.defaults.bootstrapMaxChars };
  const isBackground = lane !== "main";
  const prefixOf = ({ ref }: ModelChoice): Promise<Prefix> =>
    assembler.prefixFor(catalogue, {
      agent,
      modelRef: ref,
      mode: options.promptMode ?? (isBackground && agent.promptMode === "full" ? "minimal" : agent.promptMode),
      isPrivate: isPrivateRun(run),
      denyTools: options.denyTools,
      onlyFiles: options.files,
      caps: authority.map(host.grantOf),
      onlySkills: options.skills,
      around: [hooked?.additions.prependSystemContext ?? "", hooked?.additions.appendSystemContext ?? ""],
      editFiles: async (files) => (hooked ? editedBootstrap(hooks, hooked.run, limits, files) : files),
    });
  const thinking = options.thinking ?? settings.thinking ?? config.agents.defaults.thinkingDefault;
  return { agent, choice, fallbacks, prefix: await prefixOf(choice), prefixOf, thinking };
}
