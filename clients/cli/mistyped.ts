// Finds a word that is no command, before commander takes it for an argument of the command above or of a default one.
import type { Command } from "commander";
import { ClawError } from "../../sdk/protocol/error.ts";

const MAX_SUGGESTIONS = 4;

const namesOf = (command: Command): string[] => [command.name(), ...command.aliases()];
const pathOf = (command: Command): string =>
  command.parent ? `${pathOf(command.parent)} ${command.name()}` : command.name();
const allBelow = ({ commands }: Command): Command[] => commands.flatMap((command) => [command, ...allBelow(command)]);

/** Whether a word that names no command below it could be an argument. */
function takesArguments(command: Command): boolean {
  const { _defaultCommandName: usual } = command as Command & { _defaultCommandName?: string };
  return (command.commands.find((each) => each.name() === usual) ?? command).registeredArguments.length > 0;
}

export async function refuseMistyped(program: Command, words: string[]): Promise<void> {
  let command = program;
  for (const [index, word] of words.entries()) {
    if (word.startsWith("-") || command.commands.length === 0) return;
    if (word === "help") continue;
    const next = command.commands.find((each) => namesOf(each).includes(word));
    if (next) {
      command = next;
      continue;
    }
    const here = (await import("./nearest.ts")).nearest(word, command.commands);
    if (takesArguments(command) && here.length === 0) return;
    // `claw restart` for `claw gateway restart`, or `claw list skills` for `claw skills list`.
    const deeper = allBelow(command).filter((each) => each.name() === word);
    const swapped = deeper.filter(({ parent }) => parent?.name() === words[index + 1]);
    const meant = [swapped, deeper, here].find(({ length }) => length > 0)?.slice(0, MAX_SUGGESTIONS) ?? [];
    const suggestions = meant.map((each) => `\`${pathOf(each)}\``).join(" or ");
    const remedy = suggestions ? `Did you mean ${suggestions}?` : `See \`${pathOf(command)} --help\``;
    throw new ClawError("USAGE", `Unknown command "${pathOf(command)} ${word}"`, remedy);
  }
}
