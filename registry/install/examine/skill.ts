import type { Skill } from "../../../core/context/skills/skill.ts";
import { skillId } from "../../../core/context/skills/skill-id.ts";
import type { Home } from "../../../core/host/home.ts";
import { analyseSkill } from "../../analysis/index.ts";
import { readSkillFile } from "../../package/skill-folder.ts";
import type { Contents } from "../contents.ts";
import type { Staged } from "../staging.ts";

const hasBelongings = ({ grants, secrets }: Home, skill: Skill): boolean =>
  grants.held(skill).length > 0 || secrets.list().some(({ principal }) => principal === skill.principal);

/** The source of the skill that last had this id, if it has left a stored secret behind. */
function formerHolder({ db, secrets }: Home, id: string): string | undefined {
  if (!secrets.list().some(({ principal }) => principal === `skill:${id}`)) return undefined;
  const claim = db.get<{ holder: string }>("SELECT holder FROM skill_claims WHERE name = ?", `id ${id}`);
  return claim?.holder.slice(claim.holder.indexOf(" ") + 1);
}

export async function examineSkill(home: Home, staged: Staged, knownId?: string): Promise<Contents> {
  // An archive's name is often whatever a browser made of it.
  const isArchive = staged.source.startsWith("archive:");
  const id = skillId(knownId ?? (isArchive ? readSkillFile(staged.folder, staged.name).name : staged.name));
  const principal = `skill:${id}`;
  const isItself = ({ install, root, source, id: own }: Skill): boolean =>
    install
      ? install.id === id
      : staged.source.replace(/^(folder|link):/, "") === root || (source === staged.source && own === id);
  const others = home.skills.list().filter((other) => !isItself(other));
  const skill = await analyseSkill(staged.folder, { folderName: id, knownNames: others.map(({ name }) => name) });
  const { file, warnings } = skill;
  const isAgents = staged.source === "bundled" && !skill.isDeclared;
  const wanted = isAgents ? [] : skill.permissions;
  const namesake = others.find(({ name }) => name.toLowerCase() === file.name.toLowerCase());
  const holder = others.find((other) => other.principal === principal && hasBelongings(home, other));
  return {
    id,
    version: file.version,
    requests: [
      { principal, settingsKey: file.key, description: file.description, wanted, leftBy: formerHolder(home, id) },
    ],
    occupant: holder?.source,
    powers: namesake ? [`go by the name ${file.name}, which another skill has, and so may take its place`] : [],
    warnings,
    facts: [
      ...(namesake ? [`Another skill has the same name: ${namesake.file}`] : []),
      ...(file.warning ? [file.warning] : []),
      ...(isAgents ? ["Its commands run as the agent, with the agent's grant"] : []),
    ],
    skill: isAgents ? { ...skill, programs: [], unplacedSecrets: [] } : skill,
  };
}
