// The verbs that extensions contribute. Their help comes from manifests, and their code runs in its sandbox.
import type { Command } from "commander";
import { offeredIn } from "../../core/host/entrances.ts";
import { Home } from "../../core/host/home.ts";
import type { CliContribution, CliInput, CliOutput } from "../../sdk/protocol/entrances.ts";
import { callGateway, hasGateway } from "./link.ts";
import { oneLine, print, printJson, warn } from "./output.ts";
import { repeated, verb, withJson } from "./verbs/declare.ts";

async function run(command: string, input: CliInput): Promise<void> {
  const output: CliOutput = hasGateway()
    ? await callGateway({}, "plugins.cli", { command, ...input })
    : await (await import("./commands/gateway-run.ts")).runVerbAlone(command, input);
  for (const warning of output.warnings ?? []) warn(oneLine(warning));
  if (input.options.json) printJson(output.json ?? { text: output.text ?? "" });
  else if (output.text) print(output.text);
  process.exitCode = output.exitCode;
}

function declare(parent: Command, path: string, all: CliContribution[]): void {
  const {
    description = "",
    arguments: usage = "",
    options = [],
    aliases = [],
    examples = [],
  } = all.find(({ command }) => command === path) ?? {};
  const words = path.split(" ");
  const command = verb(
    parent,
    `${words.at(-1)} ${usage}`.trim(),
    oneLine(description),
    ...examples.map((line) => oneLine(line)),
  );
  if (words.length > 1) command.aliases(aliases);
  const below = all.filter((other) => other.command.startsWith(`${path} `));
  const next = new Set(below.map((other) => other.command.split(" ", words.length + 1).join(" ")));
  for (const child of next) declare(command, child, below);
  if (next.size > 0) return;
  for (const { flags, description: help, repeatable } of options) {
    if (repeatable) command.option(flags, oneLine(help), repeated);
    else command.option(flags, oneLine(help));
  }
  withJson(command).action(() =>
    run(path, { args: command.processedArgs.map((arg) => arg ?? null), options: command.opts() }),
  );
}

/** claw's own verbs keep their names. */
export function addContributedVerbs(program: Command): void {
  const home = new Home(process.env);
  const all = offeredIn(home.catalogue(), "cli");
  home.db.close();
  for (const name of new Set(all.map(({ command }) => command.split(" ")[0] ?? ""))) {
    if (isOwnVerb(program, name) || name === "help") continue;
    try {
      declare(program, name, all);
    } catch (error) {
      warn(`Cannot offer \`claw ${name}\`: ${(error as Error).message}`);
    }
  }
}

const isOwnVerb = ({ commands }: Command, name: string): boolean =>
  commands.some((command) => command.name() === name || command.aliases().includes(name));
