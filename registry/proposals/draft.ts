// A proposal made into the folder that it would install, out of every sandbox's reach.
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { skillNamed } from "../../core/context/skills/commands.ts";
import type { Skill, SkillFile } from "../../core/context/skills/skill.ts";
import { skillId } from "../../core/context/skills/skill-id.ts";
import type { Home } from "../../core/host/home.ts";
import { isBundled } from "../../core/host/skills/holder.ts";
import type { Agent } from "../../core/state/agents.ts";
import { ClawError } from "../../sdk/protocol/error.ts";
import { settingsOf } from "../install/settings.ts";
import { copyFolder } from "../package/copy-folder.ts";
import { readSkillFile } from "../package/skill-folder.ts";
import { applyChanges, type FileChange } from "./changes.ts";
import { badProposal, type Proposal } from "./proposal.ts";

export interface Draft {
  proposal: Proposal;
  /** The id that it is installed under. */
  id: string;
  /** The skill that it mends or derives from. */
  base: Skill | undefined;
  /** Folders: a copy of `base`, and that with the changes. */
  before: string;
  after: string;
  changes: FileChange[];
  /** The files that it takes from `base` as they are. */
  unchanged: string[];
  file: SkillFile;
}

function baseOf(home: Home, agent: Agent, { kind, name, parent = "" }: Proposal): Skill | undefined {
  if (kind === "new") return undefined;
  const wanted = kind === "fix" ? name : parent;
  const { all } = home.skills.forAgent(agent);
  const base = skillNamed(all, wanted) ?? all.find((skill) => skillId(skill.name) === wanted);
  if (!base) throw badProposal(name, `there is no skill "${wanted}"`);
  // Installing lifts a revocation, which a change of one line must not.
  if (base.obstacle === "revoked") {
    throw badProposal(name, `its registry withdrew ${base.id}`, `Run \`claw skills update ${base.id}\` first`);
  }
  return base;
}

function checkFix({ proposal: { name }, file, changes }: Draft, base: Skill, before: SkillFile | undefined): void {
  const derive = "Ask the agent for a derived skill instead";
  if (changes.length === 0) throw badProposal(name, "it changes nothing", "Reject it");
  if (skillId(base.id) !== base.id) throw badProposal(name, `another skill holds the id of ${base.id}`, derive);
  // Those choose which skill it hides, and whose keys in the config it gets.
  if (file.name !== (before ?? base).name || file.key !== (before ?? base).key) {
    throw badProposal(name, "a fix cannot change a skill's name or skillKey", derive);
  }
  if (isBundled(base) && base.permissions && !file.permissions) {
    throw badProposal(name, "without its permissions block, one of claw's own skills would run as the agent");
  }
}

function checkNew(home: Home, { id, file }: Draft): void {
  if (skillId(file.name) !== id) throw badProposal(id, `its SKILL.md calls it "${file.name}"`);
  const rival = home.skills
    .list()
    .find((other) => other.id === id || skillId(other.name) === id || other.key === file.key);
  if (rival) {
    throw badProposal(id, `${rival.file} has that name or skillKey`, "Ask the agent for a fix, or for another name");
  }
  const principal = `skill:${id}`;
  const hasKeys =
    home.secrets.list().some((secret) => secret.principal === principal) ||
    settingsOf(home, "skill", { principal, settingsKey: file.key }).length > 0;
  if (hasKeys) {
    const remedy = "Remove those, or ask the agent for another name";
    throw badProposal(id, "it would inherit the secrets or settings that an earlier skill of that name left", remedy);
  }
}

function filesIn(folder: string): string[] {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((each) => !each.isDirectory());
  return entries.map(({ parentPath, name }) => relative(folder, join(parentPath, name))).sort();
}

/** The draft's folders last until `work` ends. */
export async function withDraft<T>(
  home: Home,
  agent: Agent,
  proposal: Proposal,
  work: (draft: Draft) => Promise<T>,
): Promise<T> {
  const base = baseOf(home, agent, proposal);
  const id = base && proposal.kind === "fix" ? base.id : proposal.name;
  mkdirSync(home.paths.cache, { recursive: true, mode: 0o700 });
  const scratch = realpathSync(mkdtempSync(join(home.paths.cache, "proposal-")));
  const [before, after] = [join(scratch, "before"), join(scratch, "after")];
  try {
    for (const folder of [before, after]) mkdirSync(folder);
    if (base) await copyFolder(base.root, before);
    await copyFolder(before, after);
    const paths = filesIn(before);
    const changes = applyChanges(proposal, { folder: after, paths, root: base?.root });
    const unchanged = paths.filter((path) => !changes.some((change) => change.path === path));
    const draft = { proposal, id, base, before, after, changes, unchanged, file: readDrafted(proposal, after, id) };
    if (!base || proposal.kind !== "fix") checkNew(home, draft);
    else checkFix(draft, base, base.obstacle === "broken" ? undefined : readSkillFile(before, id));
    return await work(draft);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function readDrafted({ name }: Proposal, folder: string, id: string): SkillFile {
  try {
    return readSkillFile(folder, id);
  } catch (error) {
    if (!(error instanceof ClawError)) throw error;
    throw badProposal(name, error.message.replace(`${folder}/`, "").replace(folder, "it"));
  }
}
