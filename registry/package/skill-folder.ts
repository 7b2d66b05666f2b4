// A folder that may be a skill, before it is installed or published.

import { readdirSync, realpathSync } from "node:fs";
import { basename, join } from "node:path";
import type { SkillFile } from "../../core/context/skills/skill.ts";
import { readSkillAt, SKILL_FILE, skillFileAmong } from "../../core/context/skills/skill-file.ts";
import { ClawError } from "../../sdk/protocol/error.ts";

/** The path of a folder's `SKILL.md`, in any letter case. */
export function findSkillFile(folder: string): string | undefined {
  try {
    const name = skillFileAmong(readdirSync(folder).sort());
    return name && join(folder, name);
  } catch {
    return undefined;
  }
}

/** Reads and checks a folder's `SKILL.md`. `folderName` is the name of a skill that gives none. */
export function readSkillFile(folder: string, folderName: string = basename(folder)): SkillFile {
  const file = findSkillFile(folder);
  if (!file)
    throw new ClawError(
      "INVALID_SKILL",
      `There is no ${SKILL_FILE} in ${folder}`,
      "Name the folder that holds that file",
    );
  return readSkillAt(join(realpathSync.native(folder), basename(file)), folderName);
}
