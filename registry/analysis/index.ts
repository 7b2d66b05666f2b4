// The static reading of a package that installing and publishing share. It runs nothing and grants nothing.
import { basename } from "node:path";
import type { SkillFile } from "../../core/context/skills/skill.ts";
import { ofKind, type Permission, requestedPermissions } from "../../core/policy/permission.ts";
import type { Permissions } from "../../sdk/protocol/manifest.ts";
import { readSkillFile } from "../package/skill-folder.ts";
import { findBehaviours } from "./behaviours.ts";
import { findContacts } from "./contacts.ts";
import { findInvisible } from "./invisible.ts";
import { findLookAlikes } from "./look-alike.ts";
import { readPackageText, type TextFile } from "./package-text.ts";
import { findPrograms } from "./programs.ts";
import { concernAbout, hostWarnings, propose } from "./proposal.ts";
import { summarise, type Warning } from "./warning.ts";

export type { Warning } from "./warning.ts";

export interface SkillAnalysis {
  file: SkillFile;
  /** Whether `permissions` are the author's own block. Otherwise they are proposed from the text. */
  isDeclared: boolean;
  permissions: Permission[];
  programs: string[];
  /** Credential variables that it uses and `permissions` does not cover. */
  unplacedSecrets: string[];
  /** One for each code, gravest first. */
  warnings: Warning[];
}

const USES_FILES = /["'](node:)?fs(\/promises)?["']/;
const WRITES_FILES = /\b(writeFile|appendFile|mkdir|createWriteStream|rename|copyFile|unlink|rm)(Sync)?\(/;

const asList = (permissions: Permissions): Permission[] =>
  requestedPermissions({ id: "package", runtime: "container", permissions });

const textWarnings = (files: TextFile[]): Warning[] =>
  files.flatMap((file) => [...findInvisible(file), ...findBehaviours(file)]);

function declarationWarnings(declared: Permissions, permissions: Permission[]): Warning[] {
  const hosts = ofKind(permissions, "net").map(({ name }) => name.replace(/^\*\.|:\d+$/g, ""));
  const warnings = hosts.flatMap((host) => concernAbout(host) ?? []);
  if (declared.control) {
    const message = "It asks for full control of your agent, which installing never grants";
    warnings.push({ code: "ASKS_CONTROL", severity: "warn", message });
  }
  if (hosts.length > 0 && (declared.workspace || declared.protectedFiles)) {
    const message = "It asks for both your files and the network, so it could send them out";
    warnings.push({ code: "FILES_AND_NETWORK", severity: "warn", message });
  }
  return warnings;
}

/**
 * What a skill asks for, or would if it said so. `folderName` stands in for the name of a temporary folder, and
 * `knownNames` are those that it might imitate. Throws if the `SKILL.md` or its `permissions` block is unsound.
 */
export async function analyseSkill(
  folder: string,
  { folderName, knownNames = [] }: { folderName?: string; knownNames?: Iterable<string> } = {},
): Promise<SkillAnalysis> {
  const file = readSkillFile(folder, folderName);
  const { files, warnings } = await readPackageText(folder);
  const proposal = propose(files, { env: file.requires.env, primary: file.primaryEnv });
  const { net, secrets, isOnline } = proposal;
  const permissions = asList(file.permissions ?? (isOnline ? { net, secrets } : { workspace: "rw" }));
  const placed = ofKind(permissions, "secret").map(({ name }) => name);
  return {
    file,
    isDeclared: file.permissions !== undefined,
    permissions,
    programs: findPrograms(files, file.requires.bins),
    unplacedSecrets: [...Object.keys(secrets), ...proposal.unplacedSecrets].filter((name) => !placed.includes(name)),
    warnings: summarise([
      ...findLookAlikes([file.name, folderName ?? basename(folder)], knownNames),
      ...textWarnings(files),
      ...proposal.warnings.filter(({ code }) => !file.permissions || code !== "MANY_HOSTS"),
      ...(file.permissions ? declarationWarnings(file.permissions, permissions) : []),
      ...warnings,
    ]),
  };
}

/** What a hook's handler that declares nothing seems to need: hosts, keys, and the workspace if it uses files. */
export async function proposeFromCode(folder: string): Promise<Permission[]> {
  const scripts = (await readPackageText(folder)).files.filter(({ role }) => role === "script");
  const shows = (pattern: RegExp): boolean =>
    scripts.some(({ lines }) => lines.some(({ kind, text }) => kind === "code" && pattern.test(text)));
  const { net, secrets } = propose(scripts, { env: [] });
  const workspace = shows(USES_FILES) ? (shows(WRITES_FILES) ? "rw" : "ro") : undefined;
  return asList({ net, secrets, workspace, packages: false });
}

/** The warnings about a plugin or hook: one for each code, gravest first. */
export async function findWarnings(
  folder: string,
  { name, knownNames = [] }: { name: string; knownNames?: Iterable<string> },
): Promise<Warning[]> {
  const { files, warnings } = await readPackageText(folder);
  const contacts = files.filter(({ role }) => role === "script").flatMap(findContacts);
  return summarise([
    ...findLookAlikes([name], knownNames),
    ...textWarnings(files),
    ...hostWarnings(contacts),
    ...warnings,
  ]);
}
