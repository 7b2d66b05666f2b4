// Many files under one reading of the rules. Each step is short, so that other sessions go on meanwhile.
import type { Stats } from "node:fs";
import { basename, dirname, join } from "node:path";
import { ClawError } from "../../../sdk/protocol/error.ts";
import { MAX_FILE_TRANSFER_BYTES } from "../../../sdk/protocol/limits.ts";
import type { Walked, WalkedFile } from "../../../sdk/protocol/trees.ts";
import { decideWorkspacePath, type WorkspaceRules } from "../../policy/workspace.ts";
import { MAX_LISTED_ENTRIES } from "./errors.ts";
import { type Folder, ignoring } from "./folder.ts";
import { isPlaceholder } from "./pins.ts";
import { isHiddenTwin } from "./rules.ts";
import type { Found, WorkspaceView } from "./view.ts";

export type BulkFiles = Pick<WorkspaceView, "survey" | "read">;

export interface Walking {
  suffix?: string | undefined;
  followLastLink?: boolean;
  /** Sees each folder before it is listed. */
  onFolder?(path: string, folder: Folder): void;
}

const MAX_DEPTH = 32;
const FILES_AT_ONCE = 100;
/** Larger files are read one by one. */
const SMALL_FILE_BYTES = 256 * 1024;
const skipping = ignoring("ENOENT", "ESTALE", "EACCES", "EPERM");

export const isWalked = (name: string): boolean => !name.startsWith(".") && name !== "node_modules";
export const pathBelow = (folder: string, name: string): string => `${folder.replace(/\/$/, "")}/${name}`;
export const stampOfFile = ({ ino, size, mtimeMs, ctimeMs }: Stats): string => `${ino}:${size}:${mtimeMs}:${ctimeMs}`;

const mayRead = (rules: WorkspaceRules, folder: Folder, name: string): boolean =>
  decideWorkspacePath(rules, "ro", join(folder.path, name), name).kind === "allow";

function* inGroups<Item>(items: Item[]): Generator<Item[]> {
  for (let start = 0; start < items.length; start += FILES_AT_ONCE) yield items.slice(start, start + FILES_AT_ONCE);
}

/** The files at and below these paths. Below them it follows no link, and leaves out what the caller may not read. */
export async function walkFiles(view: BulkFiles, paths: string[], walking: Walking): Promise<Walked> {
  const { followLastLink = true, onFolder } = walking;
  const suffix = walking.suffix?.toLowerCase() ?? "";
  const isWanted = (name: string): boolean => name.toLowerCase().endsWith(suffix);
  const files = new Map<string, WalkedFile>();
  let seen = 0;

  function take(rules: WorkspaceRules, path: string, stats: Stats | undefined): void {
    if (!stats?.isFile() || isPlaceholder(stats) || isHiddenTwin(rules, stats)) return;
    files.set(path, { path, size: stats.size, modifiedAt: stats.mtimeMs, stamp: stampOfFile(stats) });
  }

  async function descend(rules: WorkspaceRules, path: string, folder: Folder | undefined, depth = 0): Promise<void> {
    if (!folder) return;
    try {
      onFolder?.(path, folder);
      const entries = (await folder.entries(MAX_LISTED_ENTRIES).catch(skipping)) ?? [];
      seen += entries.length;
      if (seen > MAX_LISTED_ENTRIES) {
        const message = `There are over ${MAX_LISTED_ENTRIES} entries to walk at ${JSON.stringify(path)}`;
        throw new ClawError("FOLDER_TOO_LARGE", message, "Name smaller folders");
      }
      const walked = entries.filter(({ name }) => isWalked(name));
      for (const group of inGroups(walked.filter((entry) => entry.isFile() && isWanted(entry.name)))) {
        const names = group.map(({ name }) => name).filter((name) => mayRead(rules, folder, name));
        const found = await folder.lstatEach(names);
        for (const [index, name] of names.entries()) take(rules, pathBelow(path, name), found[index]);
      }
      for (const { name } of walked.filter((entry) => entry.isDirectory() && depth < MAX_DEPTH)) {
        if (!mayRead(rules, folder, name)) continue;
        await descend(rules, pathBelow(path, name), await folder.enter(name).catch(skipping), depth + 1);
      }
    } finally {
      await folder.close();
    }
  }

  const visit = async (path: string, { folder, name, stats, rules }: Found): Promise<void> => {
    if (stats?.isDirectory()) await descend(rules, path, await folder.enter(name));
    else if (isWanted(path)) take(rules, path, stats);
  };
  const refused = await view.survey({ verb: "walk", paths, followLastLink }, visit);
  return { files: [...files.values()], refused };
}

/** The contents of as many of these files as fit in one message, from the first on. Null for one that cannot be read. */
export async function readMany(view: BulkFiles, paths: string[]): Promise<(Uint8Array | null)[]> {
  const byFolder = Map.groupBy(paths, dirname);
  const small = new Map<string, Uint8Array | undefined>();
  let held = 0;
  const visit = async (parent: string, { rules, ...place }: Found): Promise<void> => {
    if (!place.stats?.isDirectory()) return;
    const accepts = (stats: Stats): boolean => {
      if (stats.size > SMALL_FILE_BYTES || held >= MAX_FILE_TRANSFER_BYTES || isHiddenTwin(rules, stats)) return false;
      held += stats.size;
      return true;
    };
    const folder = await place.folder.enter(place.name);
    const allowed = (byFolder.get(parent) ?? []).filter((path) => mayRead(rules, folder, basename(path)));
    const names = allowed.map((path) => basename(path));
    const contents = await folder.readEach(names, accepts).finally(() => folder.close());
    for (const [index, path] of allowed.entries()) small.set(path, contents[index]);
  };
  await view.survey({ verb: "read", paths: [...byFolder.keys()], inPlaceOf: paths }, visit);

  const contents: (Uint8Array | null)[] = [];
  let room = MAX_FILE_TRANSFER_BYTES;
  for (const path of paths) {
    // Whatever needs a closer look, such as a link, is read the usual way.
    const bytes = small.get(path) ?? (await view.read(path).catch(() => null));
    room -= bytes?.length ?? 0;
    if (room < 0) break;
    contents.push(bytes);
  }
  return contents;
}
