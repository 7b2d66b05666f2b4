// A hook, or a pack of them, as one package to install or publish.

import { realpathSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { readPackage } from "../../core/host/catalogue/manifest.ts";
import { type FolderHook, hookFoldersOf, hookNameOf, readHook } from "../../core/host/hook-folders/folder.ts";
import { textOf } from "../../core/state/frontmatter.ts";
import { ClawError, describeError } from "../../sdk/protocol/error.ts";

const invalid = (message: string): ClawError => new ClawError("INVALID_HOOK", message);

export interface HookPackage {
  id: string;
  version?: string;
  description?: string;
  hooks: FolderHook[];
}

/** Reads one hook or a pack, and throws if any of them is unsound. `folderName` stands in for a staging folder's. */
export function readHookPackage(folder: string, folderName = basename(folder)): HookPackage {
  let place = folder;
  try {
    const root = realpathSync(folder);
    const folders = hookFoldersOf(root);
    const hooks = folders.map((each) => {
      place = join(folder, relative(root, each));
      return readHook(root, each, each === root ? folderName : basename(each));
    });
    if (new Set(hooks.map(({ name }) => name)).size < hooks.length) throw invalid("two of its hooks share a name");
    const { name, version, description } = readPackage(root);
    const only = folders.includes(root) && hooks.length === 1 ? hooks[0] : undefined;
    return {
      id: only?.name ?? (hookNameOf(textOf(name)?.replace(/^@.*\//, "") ?? folderName) || "hooks"),
      version: textOf(version) ?? only?.manifest.version,
      description: only?.manifest.description ?? textOf(description),
      hooks,
    };
  } catch (error) {
    throw invalid(`Cannot read the hook in ${place}: ${describeError(error)}`);
  }
}
