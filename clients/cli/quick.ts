// The few commands that people and scripts run again and again, built apart so that they load a tenth of the code.
// loader.ts lists them.
import type { Command } from "commander";
import { registerConfig } from "./commands/config.ts";
import { emptyProgram, run } from "./run.ts";
import { registerInspection } from "./verbs/inspect.ts";
import { registerPlugins } from "./verbs/plugins.ts";
import { registerSkills } from "./verbs/skills.ts";

const GROUPS: Record<string, (program: Command) => void> = {
  config: registerConfig,
  plugins: registerPlugins,
  skills: registerSkills,
  status: registerInspection,
};

export function main(): Promise<void> {
  const program = emptyProgram();
  GROUPS[process.argv[2] ?? ""]?.(program);
  return run(program);
}
