// What the installer has put in a home. The core only reads these rows.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Database } from "./database.ts";
import type { HomePaths } from "./paths.ts";

export type PackageKind = "plugin" | "skill" | "hook";

/** What the owner accepted of a plugin in another agent's layout. Only the installer writes it, and no package can. */
export interface Bundle {
  format: string;
  version?: string;
  description?: string;
  /** `from` is its file or folder in the bundle, and `path` the folder that is loaded. */
  skills: { id: string; name: string; from: string; path: string }[];
  /** Entries as under `mcp.servers`, with `BUNDLE_ROOT` for the bundle's folder. `from` is the bundle's own name for one. */
  servers: { id: string; from: string; entry: Record<string, unknown> }[];
  /** The variables in which its programs expect that folder. */
  rootVariables: string[];
  /** What it has and claw does not use, each with the reason. */
  leftOut: string[];
}

export const BUNDLE_ROOT = "{bundleRoot}";
export const SERVERS_SETTING = "mcp.servers";

export interface Install {
  kind: PackageKind;
  id: string;
  /** Where the package came from, such as `folder:/home/me/tides`. Its grant is tied to this. */
  source: string;
  /** Its folder's name on its kind's shelf. */
  folder: string;
  installedAt: number;
  /** Why its registry withdrew this version. Such a package does not load. */
  revoked: string | null;
  bundle?: Bundle;
}

export function listInstalls(db: Database, kind?: PackageKind): Install[] {
  const sql = `SELECT kind, id, source, folder, installed_at AS installedAt, revoked, details -> '$.current.bundle' AS bundle
    FROM installs WHERE kind = coalesce(?, kind) ORDER BY installed_at`;
  const rows = db.all<Omit<Install, "bundle"> & { bundle: string | null }>(sql, kind);
  return rows.map(({ bundle, ...install }) => (bundle ? { ...install, bundle: JSON.parse(bundle) } : install));
}

/** The folder that holds the installed packages of a kind. */
export function shelfOf(paths: HomePaths, kind: PackageKind): string {
  return { plugin: paths.extensions, skill: paths.skills, hook: paths.hooks }[kind];
}

/** The installer renames a package to or from `<id>` in a step apart from changing its row, so it is at either. */
export function folderOn(shelf: string, { id, folder }: Install): string {
  return join(shelf, existsSync(join(shelf, folder)) ? folder : id);
}

export function installedFolder(paths: HomePaths, install: Install): string {
  return folderOn(shelfOf(paths, install.kind), install);
}
