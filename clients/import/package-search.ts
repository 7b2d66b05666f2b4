// Finds the skills, hooks and plugins that OpenClaw would have loaded.
import { basename, dirname, join } from "node:path";
import { isExtensionFolder } from "../../core/host/catalogue/manifest.ts";
import { isHookPackage } from "../../core/host/hook-folders/folder.ts";
import { realFolder } from "../../core/state/config/files.ts";
import { valueAt } from "../../core/state/config/key-path.ts";
import type { PackageKind } from "../../core/state/installs.ts";
import { isBundleFolder } from "../../registry/bundles/layout.ts";
import { findSkillFile } from "../../registry/package/skill-folder.ts";
import { locate } from "./config/paths.ts";
import { fieldsOf, isFile, isFolder, listOf, namesIn, textOf } from "./source.ts";
import type { Task } from "./task.ts";

export interface Found {
  kind: PackageKind;
  name: string;
  /** Where OpenClaw found it. It may be a link. */
  path: string;
}

const MAX_SKILL_DEPTH = 3;
const PASSED_OVER = /^\.|^node_modules$|\.(bak|disabled)$|\.backup-/;
const MARKED: Record<PackageKind, (folder: string) => boolean> = {
  skill: (folder) => findSkillFile(folder) !== undefined,
  hook: isHookPackage,
  plugin: (folder) => isExtensionFolder(folder) || isBundleFolder(folder),
};

/** Skills may lie in folders that only group them. */
function onShelf(kind: PackageKind, shelf: string, depth = 1): { found: Found[]; others: string[] } {
  const result: { found: Found[]; others: string[] } = { found: [], others: [] };
  for (const name of namesIn(shelf).filter((each) => !PASSED_OVER.test(each))) {
    const path = join(shelf, name);
    const isPackage = isFolder(path) && MARKED[kind](path);
    const below = !isPackage && kind === "skill" && depth < MAX_SKILL_DEPTH ? onShelf(kind, path, depth + 1).found : [];
    result.found.push(...(isPackage ? [{ kind, name, path }] : below));
    if (!isPackage && below.length === 0) result.others.push(path);
  }
  return result;
}

function namedPlugins(task: Task): Found[] {
  const { source, origin, report } = task;
  const { load, installs } = fieldsOf(origin.config.plugins);
  const records = {
    ...fieldsOf(installs),
    ...fieldsOf(fieldsOf(source.machineState("plugins.installedIndex").index).installRecords),
  };
  const paths = [
    ...listOf(fieldsOf(load).paths),
    ...Object.values(records).map((record) => fieldsOf(record).installPath),
  ];
  return paths.flatMap((written) => {
    if (!textOf(written)) return [];
    const named = locate(String(written), task);
    const path = isFile(named) ? dirname(named) : named;
    const found =
      isFolder(path) && MARKED.plugin(path)
        ? [{ kind: "plugin" as const, name: basename(path), path }]
        : onShelf("plugin", named).found;
    if (found.length === 0)
      report.leave("plugin", String(written), "OpenClaw names it, but no plugin's folder is there");
    return found;
  });
}

/** Those of the default agent's workspace. Its hooks and plugins run only where the config switches them on. */
function inWorkspace({ origin: { agents, config }, report }: Task): Found[] {
  const isOn = ({ kind, name }: Found): boolean =>
    kind === "hook"
      ? valueAt(config, ["hooks", "internal", "entries", name, "enabled"]) === true
      : valueAt(config, ["plugins", "entries", name, "enabled"]) === true ||
        listOf(valueAt(config, ["plugins", "allow"])).includes(name);
  return agents.flatMap(({ id, isDefault, workspace }) => {
    if (!workspace) return [];
    const skills = onShelf("skill", join(workspace.from, "skills")).found;
    const code = [
      ...onShelf("hook", join(workspace.from, "hooks")).found,
      ...onShelf("plugin", join(workspace.from, ".openclaw", "extensions")).found,
    ];
    const moved = isDefault && workspace.from !== workspace.to ? [...skills, ...code.filter(isOn)] : [];
    for (const { kind, name } of [...skills, ...code].filter((each) => !moved.includes(each))) {
      const state =
        kind === "skill"
          ? "You are asked when it first needs a host or a key"
          : `Review it with \`claw ${kind}s install\``;
      report.note(kind, name, `It stays in the workspace of ${id}, with no grant. ${state}`);
    }
    return moved;
  });
}

/** The strongest first, as OpenClaw ranks them. */
export function findPackages(task: Task): Found[] {
  const { source, report } = task;
  const shelved = Object.entries({ skill: "skills", hook: "hooks", plugin: "extensions" }).flatMap(([key, name]) => {
    const kind = key as PackageKind;
    const { found, others } = onShelf(kind, source.path(name));
    for (const path of others) report.leave(kind, `${name}/${basename(path)}`, `It is not the folder of a ${kind}`);
    return found;
  });
  const seen = new Set<string>();
  return [...inWorkspace(task), ...namedPlugins(task), ...shelved].filter(
    ({ path }) => !seen.has(realFolder(path)) && seen.add(realFolder(path)),
  );
}
