import { existsSync, realpathSync, statSync } from "node:fs";
import { basename } from "node:path";
import { isExtensionFolder, MANIFEST_FILE } from "../../core/host/catalogue/manifest.ts";
import { type PackageKind, shelfOf } from "../../core/state/installs.ts";
import { isInside } from "../../core/state/paths.ts";
import { isBundleFolder } from "../bundles/layout.ts";
import { copyFolder, folderRefusal } from "../package/copy-folder.ts";
import { checkExpected, type PackageSource, type SourceOptions, UNVERSIONED } from "./source.ts";

const MARKERS: Record<PackageKind, string> = { plugin: MANIFEST_FILE, skill: "SKILL.md", hook: "HOOK.md" };

/** Whether a folder is marked as holding a package of this kind, sound or not. */
export async function holdsPackage(folder: string, kind: PackageKind): Promise<boolean> {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return false;
  if (kind === "plugin") return isExtensionFolder(folder) || isBundleFolder(folder);
  if (kind === "hook") return (await import("../../core/host/hook-folders/folder.ts")).isHookPackage(folder);
  return (await import("../package/skill-folder.ts")).findSkillFile(folder) !== undefined;
}

/** A package in a folder on this machine, by its absolute path. */
export function folderSource(path: string, kind: PackageKind, { home, expect }: SourceOptions): PackageSource {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    throw folderRefusal(path, "there is no such folder", `Name the folder that holds the ${kind}'s ${MARKERS[kind]}`);
  }
  const root = realpathSync(path);
  if (kind === "plugin" && !isExtensionFolder(root) && !isBundleFolder(root)) {
    throw folderRefusal(root, `it has no ${MANIFEST_FILE}`, "Name the folder that holds one, or a bundle's");
  }
  if (existsSync(home.paths.root) && isInside(root, realpathSync(home.paths.root))) {
    throw folderRefusal(root, "claw's own home is inside it", `Give the ${kind} a folder of its own`);
  }
  const shelf = shelfOf(home.paths, kind);
  if (existsSync(shelf) && isInside(realpathSync(shelf), root)) {
    const remedy = `Review it with \`claw ${kind}s enable <id>\``;
    throw folderRefusal(root, `it is already among claw's ${basename(shelf)}`, remedy);
  }
  return {
    ...UNVERSIONED,
    source: `folder:${root}`,
    label: root,
    name: basename(root),
    spec: root,
    async fetchInto(folder, alsoExpected) {
      // Of the copy, since the original can change at any time.
      const digest = await copyFolder(root, folder);
      checkExpected(root, { digest }, expect, alsoExpected);
      return { digest, exact: root, notes: [] };
    },
  };
}
