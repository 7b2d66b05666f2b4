import { ClawError } from "../../sdk/protocol/error.ts";
import type { Assembler } from "../context/assembler.ts";
import { agentIdOf } from "../context/session-key.ts";
import type { Catalogue } from "../host/catalogue.ts";
import type { ExtensionHost } from "../host/extension-host.ts";

import { type Agent, resolveAgent } from "../state/agents.ts";
import type { HomePaths } from "../state/paths.ts";
import { isPrivateRun } from "./call-context.ts";
import { editedBootstrap, type PromptAdditions } from "./hook-changes.ts";
import type { Hooks, Occasion } from "./hooks.ts";
import type { Plan } from "./loop.ts";
import { chooseModel, type ModelChoice } from "./model-choice.ts";
import type { Run } from "./run.ts";

export type Circumstances = Pick<Run, "sessionKey" | "lane" | "isOwner" | "authority" | "options">;

export interface PlanServices {
  paths: HomePaths;
  host: ExtensionHost;
  assembler: Assembler;
  hooks: Hooks;
}

/** Once the owner has listed models, a client may ask only for one of them, or for the agent's own. */
function allowedModel(catalogue: Catalogue, agent: Agent, asked: string | undefined): ModelChoice {
  const choice = chooseModel(catalogue, asked ?? agent.model, agent.id);
  const listed = Object.keys(catalogue.loaded.config.agents.defaults.models ?? {});
  if (!asked || listed.length === 0) return choice;
  const names = [choice.ref, asked].map((name) => name.toLowerCase());
  if ([...listed, agent.model ?? ""].some((name) => names.includes(name.toLowerCase()))) return choice;
  const message = `The model ${choice.ref} is not among agents.defaults.models`;
  throw new ClawError("NO_MODEL", message, `Add it there, or choose from: ${listed.join(", ")}`);
}

/** Settles the agent, model, prompt and tools for a run, from the config and grants as they are now. */
export async function planRun(
  run: Circumstances,
  services: PlanServices,
  hooked?: { run: Occasion; additions: PromptAdditions },
): Promise<Omit<Plan, "run" | "sessionId">> {
  const { paths, host, assembler, hooks } = services;
  const { sessionKey, lane, authority, options } = run;
  const catalogue = host.catalogue();
  const { config } = catalogue.loaded;
  const agent = resolveAgent(config, paths, agentIdOf(sessionKey));
  const choice = allowedModel(catalogue, agent, options.model);
  const limits = { workspace: agent.workspace, maxChars: config.agents.defaults.bootstrapMaxChars };
  const isBackground = lane !== "main";
  const prefix = await assembler.prefixFor(catalogue, {
    agent,
    modelRef: choice.ref,
    mode: options.promptMode ?? (isBackground && agent.promptMode === "full" ? "minimal" : agent.promptMode),
    isPrivate: isPrivateRun(run),
    denyTools: options.denyTools,
    onlyFiles: options.files,
    caps: authority.map(host.grantOf),
    onlySkills: options.skills,
    around: [hooked?.additions.prependSystemContext ?? "", hooked?.additions.appendSystemContext ?? ""],
    editFiles: async (files) => (hooked ? editedBootstrap(hooks, hooked.run, limits, files) : files),
  });
  return { agent, choice, prefix, thinking: options.thinking ?? config.agents.defaults.thinkingDefault };
}
