import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Grantee } from "../../policy/grant-store.ts";
import type { HomePaths } from "../../state/paths.ts";
import { safeName } from "../container/home-folder.ts";
import type { Home } from "../home.ts";

const folderOf = (paths: HomePaths, principal: string): string => join(paths.root, "storage", safeName(principal));

/** Holds one database and its journals, and is all that its process can write. */
export const databaseFolder = (paths: HomePaths, { principal, source }: Grantee): string =>
  join(folderOf(paths, principal), safeName(source).slice(-16));

/** Deletes what a principal has stored, from any source. */
export function forgetStorage({ db, paths }: Pick<Home, "db" | "paths">, principal: string): void {
  db.run("DELETE FROM stored WHERE store IN (SELECT id FROM stores WHERE principal = ?)", principal);
  db.run("DELETE FROM stores WHERE principal = ?", principal);
  rmSync(folderOf(paths, principal), { recursive: true, force: true });
}
