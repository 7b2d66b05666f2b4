// Who may touch which path of a workspace. Paths here are text; core/host/workspace/ resolves links and asks at each step.
import { relative, sep } from "node:path";
import { isInside } from "../state/paths.ts";
import type { Access, Grant } from "./grant.ts";
import { ALLOW, deny, type Refusal, type Verdict } from "./verdict.ts";

export type WorkspaceGrant = Pick<Grant, "principal" | "workspace" | "protectedFiles">;

/** Every path is absolute. */
export interface WorkspaceRules {
  root: string;
  /** All must allow an access. */
  grants: WorkspaceGrant[];
  /** Files and folders that no grant reaches. */
  hidden: string[];
  /** Files and folders that no grant changes. */
  readOnly: string[];
  /** Where protected names lead, when they are links. */
  protectedTargets: string[];
  /** Files and folders that are closed to this caller, whatever it was granted. */
  closed?: Closure[] | undefined;
  /** If given, nothing but this file or folder is in reach, and no dot entry below it. */
  only?: string | undefined;
}

export interface Closure {
  paths: string[];
  code: string;
  cause: string;
  remedy: string;
}

/** At the top of a workspace: what the agent knows of its owner, and where old copies of that are kept. */
export const PRIVATE_NAMES = ["MEMORY.md", "USER.md", "memory", ".claw", ".claw-replaced"];

const BOOTSTRAP_FILES = ["agents", "soul", "tools", "identity", "user", "heartbeat", "bootstrap", "boot", "memory"];
const PROTECTED_NAMES = new Set([...BOOTSTRAP_FILES.map((name) => `${name}.md`), "memory", "skills", "hooks"]);

/** Joins the spellings that some file system takes for one name: "SOUL.md", "soul.md" and "ſoul.md". */
function fold(path: string): string {
  return path
    .replace(/[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g, "") // HFS+ ignores these
    .toLowerCase()
    .toUpperCase()
    .toLowerCase()
    .normalize("NFC");
}

/** A listing asks about every entry, so each list of places is folded once. */
const foldedPlaces = new WeakMap<string[], string[]>();

function isWithinAny(places: string[], path: string): boolean {
  if (places.length === 0) return false;
  const prefixes = foldedPlaces.get(places) ?? places.map((place) => (place === sep ? sep : fold(place) + sep));
  foldedPlaces.set(places, prefixes);
  const folded = fold(path) + sep;
  return prefixes.some((prefix) => folded.startsWith(prefix));
}

/** Whether an entry of this name, at the top of a workspace, steers the agent. */
export function isProtectedName(name: string): boolean {
  const folded = fold(name);
  return folded.startsWith(".") || PROTECTED_NAMES.has(folded);
}

/** Git runs what its hooks and its config name, outside any sandbox. */
export const isInRepositoryFolder = (path: string): boolean => fold(path).split(sep).includes(".git");

export const isPrivateName = (name: string): boolean => PRIVATE_NAMES.some((each) => fold(each) === fold(name));

export const closeMemory = (paths: string[]): Closure => ({
  paths,
  code: "PRIVATE_FILE",
  cause: "the owner's memory is private, and this is a group, a guest's chat or a sub-agent",
  remedy: "Use another file. The owner can reach this one in a direct chat",
});

/** The first grant that does not give `access` under `key`. */
export function findLacking(
  grants: WorkspaceGrant[],
  key: "workspace" | "protectedFiles",
  access: Access,
): WorkspaceGrant | undefined {
  return grants.find((grant) => grant[key] !== "rw" && grant[key] !== access);
}

const cannot = (access: Access, asked: string): string =>
  `Cannot ${access === "ro" ? "read" : "change"} ${JSON.stringify(asked)}`;

/** Decides whether the workspace may be used at all, before anything is looked up. */
export function decideWorkspaceUse(grants: WorkspaceGrant[], access: Access, asked: string): Verdict {
  if (grants.length === 0) return deny("WORKSPACE_NOT_GRANTED", `${cannot(access, asked)}: no grant applies`);
  const lacking = findLacking(grants, "workspace", access);
  if (lacking) {
    return deny(
      "WORKSPACE_NOT_GRANTED",
      `${cannot(access, asked)}: ${lacking.principal} has ${lacking.workspace ? "read-only" : "no"} access to the workspace`,
      `The owner can allow it with: claw grants add ${lacking.principal} --workspace ${access}`,
    );
  }
  if (!asked.includes("\0")) return ALLOW;
  return deny("INVALID_PATH", `${cannot(access, asked)}: a path cannot hold a NUL character`, "Leave it out");
}

export function refuseHidden(access: Access, asked: string): Refusal {
  return deny(
    "OUT_OF_REACH",
    `${cannot(access, asked)}: claw's own state and secrets are never in reach`,
    "No grant allows this. Keep working files in a workspace folder of their own",
  );
}

/** Decides one access to `path`. Messages name only `asked`, the caller's own words, and so never a link's target. */
export function decideWorkspacePath(rules: WorkspaceRules, access: Access, path: string, asked: string): Verdict {
  const use = decideWorkspaceUse(rules.grants, access, asked);
  if (use.kind === "deny") return use;
  if (!isInside(rules.only ?? rules.root, path)) {
    return deny(
      "OUTSIDE_WORKSPACE",
      `${cannot(access, asked)}: it leads outside the workspace`,
      `Use a path inside ${rules.only ?? rules.root}, or have the owner copy the file there`,
    );
  }
  if (isWithinAny(rules.hidden, path)) return refuseHidden(access, asked);
  const closure = rules.closed?.find(({ paths }) => isWithinAny(paths, path));
  if (closure) return deny(closure.code, `${cannot(access, asked)}: ${closure.cause}`, closure.remedy);
  if (rules.only && /(^|\/)\./.test(relative(rules.only, path))) {
    const message = `${cannot(access, asked)}: a folder is lent without its dot entries`;
    return deny("PROTECTED_FILE", message, "The owner can name it in the config too");
  }
  if (access === "rw" && isWithinAny(rules.readOnly, path)) {
    return deny(
      "READ_ONLY_FOLDER",
      `${cannot(access, asked)}: it is code that claw runs`,
      "No grant allows this. Work on a copy in another folder",
    );
  }
  const names = relative(rules.root, path).split(sep);
  const isProtected =
    isProtectedName(names[0] ?? "") ||
    isWithinAny(rules.protectedTargets, path) ||
    (access === "rw" && isInRepositoryFolder(names.join(sep)));
  const lacking = isProtected && findLacking(rules.grants, "protectedFiles", access);
  if (!lacking) return ALLOW;
  return deny(
    "PROTECTED_FILE",
    `${cannot(access, asked)}: ${lacking.principal} has ${lacking.protectedFiles ? "read-only" : "no"} access to protected files`,
    `The owner can allow it with: claw grants add ${lacking.principal} --protected-files ${access}`,
  );
}
