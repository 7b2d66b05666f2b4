// Every command of claw's own. verbs/ only declares commands; the code of each is imported when it runs.
import { Command } from "commander";
import metadata from "../../package.json" with { type: "json" };
import { registerConfig } from "./commands/config.ts";
import { registerAcp } from "./verbs/acp.ts";
import { registerAgents } from "./verbs/agents.ts";
import { addAuthorVerbs } from "./verbs/author.ts";
import { registerChannels } from "./verbs/channels.ts";
import { registerGateway } from "./verbs/gateway.ts";
import { registerGrants, registerSecrets } from "./verbs/grants.ts";
import { registerHooks } from "./verbs/hooks.ts";
import { registerImport } from "./verbs/import.ts";
import { registerApprovals, registerInspection } from "./verbs/inspect.ts";
import { registerMcp } from "./verbs/mcp.ts";
import { registerModels } from "./verbs/models.ts";
import { registerNodes } from "./verbs/nodes.ts";
import { registerOnboarding } from "./verbs/onboard.ts";
import { addPackageVerbs } from "./verbs/packages.ts";
import { registerPlugins } from "./verbs/plugins.ts";
import { addAccountVerbs, addPublishVerbs } from "./verbs/publish.ts";
import { registerRegistry } from "./verbs/registry.ts";
import { registerSandbox } from "./verbs/sandbox.ts";
import { registerSecurity } from "./verbs/security.ts";
import { registerShim } from "./verbs/shim.ts";
import { registerSkillProposals } from "./verbs/skill-proposals.ts";
import { registerSkillSetup } from "./verbs/skill-setup.ts";
import { registerSkills } from "./verbs/skills.ts";
import { registerTalk } from "./verbs/talk.ts";
import { registerUpkeep } from "./verbs/upkeep.ts";

export const program = new Command("claw")
  .description(metadata.description)
  .version(metadata.version, "-V, --version", "print claw's version")
  .enablePositionalOptions()
  .showHelpAfterError("Add --help to see how it is used")
  .addHelpText(
    "after",
    '\nExample:\n  claw onboard\n  claw gateway run\n  claw agent --message "What is in my workspace?"',
  );

registerOnboarding(program);
registerTalk(program);
registerChannels(program);
registerAgents(program);
registerModels(program);
registerGateway(program);
registerConfig(program);
addPublishVerbs(addAuthorVerbs(registerPlugins(program)), "plugin");
const skills = registerSkills(program);
addPackageVerbs(skills, "skill");
addPublishVerbs(skills, "skill");
registerSkillSetup(skills);
registerSkillProposals(skills);
const hooks = registerHooks(program);
addPackageVerbs(hooks, "hook");
addPublishVerbs(hooks, "hook");
registerMcp(program);
registerAcp(program);
registerNodes(program);
registerGrants(program);
registerSecrets(program);
registerApprovals(program);
addAccountVerbs(registerRegistry(program));
registerSandbox(program);
registerImport(program);
registerShim(program);
registerInspection(program);
registerSecurity(program);
registerUpkeep(program);
