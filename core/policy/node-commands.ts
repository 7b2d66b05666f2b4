// Which of the commands that a node declares may be sent to it.
import { defaultAgentId } from "../state/agents.ts";
import type { Config } from "../state/config/schema.ts";
import { execSettings } from "./exec/settings.ts";
import { ALLOW, deny, type Verdict } from "./verdict.ts";

/** They record, write or send in the owner's name. */
const SENSITIVE = /^(camera\.(?!list$)|screen\.|sms\.|health\.|(contacts|calendar|reminders)\.add$)/i;
/** They drive the machine or its programs, which is as good as a shell. */
const CONTROLLING =
  /^(browser|computer|desktop|mobile|terminal|shell|exec|agent|mcp|file|dir|fs|logbook|worker|workspace)\.|\.(terminal|cli)\./i;

/** Those that start programs, or change what a node lets run. Exec policy is the way to them. */
const isShellCommand = (command: string): boolean => /^system\.(?!(notify|which)$)/i.test(command);

export function decideNodeCommand({ gateway: { nodes } }: Config, command: string): Verdict {
  // `system.run` stands for its steps too, such as `system.run.prepare`.
  const names = [command.toLowerCase(), ...(/^system\.run\./i.test(command) ? ["system.run"] : [])];
  const isIn = (...lists: string[][]): boolean =>
    lists.flat().some((each) => names.includes(each.trim().toLowerCase()));
  if (isIn(nodes.denyCommands, nodes.commands.deny)) {
    return deny("NODE_COMMAND_DENIED", `${command} is not allowed: gateway.nodes denies it`);
  }
  const needsNaming = SENSITIVE.test(command) || CONTROLLING.test(command);
  if (!needsNaming || isIn(nodes.allowCommands, nodes.commands.allow)) return ALLOW;
  const list = JSON.stringify([...nodes.allowCommands, command]);
  const remedy = `To allow it, run \`claw config set gateway.nodes.allowCommands '${list}'\``;
  return deny("NODE_COMMAND_DENIED", `${command} is not allowed until the owner names it`, remedy);
}

/** For a call that does not come through `exec`. An admin's is their approval, which cannot overrule `deny`. */
export function decideInvocation(config: Config, command: string, isAdmin: boolean): Verdict {
  if (isShellCommand(command) && !isAdmin)
    return deny("NODE_COMMAND_DENIED", `${command} is not allowed this way`, 'Use the exec tool with host: "node"');
  if (isShellCommand(command) && execSettings(config, defaultAgentId(config), "node").security === "deny")
    return deny("EXEC_DENIED", "Commands are switched off: security is deny", "See tools.exec in `claw config get`");
  return decideNodeCommand(config, command);
}
