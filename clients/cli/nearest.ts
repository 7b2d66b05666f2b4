import type { Command } from "commander";
import { distance } from "fastest-levenshtein";

/** The commands whose names are nearest to the word, if any is near. */
export function nearest(typed: string, commands: readonly Command[]): Command[] {
  const word = typed.toLowerCase().slice(0, 64);
  const letters = (text: string): string => [...text].sort().join("");
  const slips = (name: string): number => {
    const edits = distance(word, name);
    const isOneSlip = (edits === 2 && letters(name) === letters(word)) || (word.length > 2 && name.startsWith(word));
    return isOneSlip ? Math.min(edits, 1) : edits;
  };
  const scores = commands.map((command) => Math.min(...[command.name(), ...command.aliases()].map(slips)));
  const limit = Math.min(...scores, word.length > 5 ? 2 : 1);
  return commands.filter((_, index) => scores[index] === limit);
}
