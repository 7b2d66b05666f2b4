// Puts a bundle's skills and commands into claw's words, in the installer's own copy of it.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { SKILL_FILE } from "../../core/context/skills/skill-file.ts";
import { findSkillFile } from "../package/skill-folder.ts";

/** Holds a skill for each command. */
export const COMMANDS_FOLDER = ".commands";
export const ROOT_VARIABLES = ["PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT", "CURSOR_PLUGIN_ROOT"];

const ROOT = new RegExp(String.raw`\$\{(${ROOT_VARIABLES.join("|")})\}|\$(${ROOT_VARIABLES.join("|")})\b`, "g");
const NOTES: [usage: RegExp, note: string][] = [
  [/\$ARGUMENTS/, "$ARGUMENTS stands for what the user wrote after the command."],
  [/(^|\s)!`[^`\n]+`/, "Where ! comes before a command in backticks, run that command first and use its output."],
];

/** A kept version is installed again, so this changes nothing in its own result. */
function inOwnWords(text: string, toRoot: string): string {
  const notes = NOTES.flatMap(([usage, note]) => (usage.test(text) && !text.includes(note) ? note : []));
  const filled = text.replace(ROOT, () => (toRoot ? `{baseDir}/${toRoot}` : "{baseDir}"));
  return [filled.replaceAll(/\$\{CLAUDE_SKILL_DIR\}/g, "{baseDir}"), ...notes].join("\n\n");
}

/** Byte for byte but for those words, so that the skill's own reader judges its encoding. */
function rewrite(root: string, from: string, folder: string, to: string): void {
  const text = readFileSync(from, "latin1");
  const next = inOwnWords(text, relative(folder, root));
  if (next === text && from === to) return;
  // It may be a link to a file that others share.
  rmSync(to, { force: true });
  writeFileSync(to, next, { encoding: "latin1", mode: 0o600 });
}

export function adaptSkill(root: string, path: string): void {
  const file = findSkillFile(join(root, path));
  if (file) rewrite(root, file, join(root, path), file);
}

/** Makes the skill that stands for a command's file. */
export function adaptCommand(root: string, file: string, path: string): void {
  const folder = join(root, path);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  rewrite(root, join(root, file), folder, join(folder, SKILL_FILE));
}
