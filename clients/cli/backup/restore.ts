// Puts a backup in a home. It is unpacked and checked apart first, and what it replaces is moved aside.
import * as fs from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { lockHome } from "../../../core/state/home-lock.ts";
import { type Environment, homePaths } from "../../../core/state/paths.ts";
import { ClawError, describeError, errorCode } from "../../../sdk/protocol/error.ts";
import { isOwnState } from "../home-contents.ts";
import { DATABASE, type Manifest, movedPlace, PASSING, timeStamp } from "./format.ts";
import { type Contents, checkDatabaseCopy, readBackup, takeDatabaseCopy } from "./read.ts";
import { relocate, relocateInstances } from "./relocate.ts";

export interface Restored {
  home: string;
  /** Undefined for the copy of a database that a migration left. */
  contents: Contents | undefined;
  /** Where what was in the way now lies. */
  movedAside: string | undefined;
  warnings: string[];
}

const SQLITE_HEADER = "SQLite format 3\0";

export async function isDatabaseCopy(file: string): Promise<boolean> {
  const head = await buffer(fs.createReadStream(file, { end: SQLITE_HEADER.length - 1 }));
  return head.toString("latin1") === SQLITE_HEADER;
}

const lastingNames = (folder: string): string[] => fs.readdirSync(folder).filter((name) => !PASSING.test(name));

function requireRoomIn(root: string, force: boolean): void {
  const names = fs.existsSync(root) ? lastingNames(root) : [];
  if (names.length === 0) return;
  const other = "Name an empty folder with --target";
  const isHome = names.includes(DATABASE) || names.every((name) => isOwnState(name) || name.startsWith("workspace"));
  if (!isHome) throw new ClawError("HOME_NOT_EMPTY", `${root} is not empty, and is no home of claw's`, other);
  const remedy = `${other}, or add --force to move what is there into ${join(root, "backups")}`;
  if (!force) throw new ClawError("HOME_NOT_EMPTY", `${root} is in use, so nothing was restored`, remedy);
}

function makeLinks({ links, manifest }: Contents, staging: string, root: string): void {
  for (const [name, target] of links) {
    const to = movedPlace(manifest.moves, target);
    fs.symlinkSync(to === undefined ? target : join(root, to), join(staging, name));
  }
}

/** Gives the folder that now holds what was in the way, if anything was. */
function swapIn(staging: string, root: string, scope: Manifest["scope"] | "database"): string | undefined {
  const incoming = lastingNames(staging);
  const isReplaced = (name: string): boolean => {
    if (scope === "database") return name.startsWith(DATABASE);
    return incoming.includes(name) || (scope !== "config" && isOwnState(name));
  };
  const outgoing = lastingNames(root).filter(isReplaced);
  const aside = join(root, "backups", `replaced-${timeStamp()}`);
  if (outgoing.length > 0) fs.mkdirSync(aside, { recursive: true, mode: 0o700 });
  const moves = [
    ...outgoing.map((name) => [join(root, name), join(aside, name)] as const),
    ...incoming.map((name) => [join(staging, name), join(root, name)] as const),
  ];
  let done = 0;
  try {
    for (const [from, to] of moves) {
      fs.renameSync(from, to);
      done++;
    }
  } catch (error) {
    // As when a folder of the home is a mount point. Half of each home would be worse than the old one.
    for (const [from, to] of moves.slice(0, done).reverse()) fs.renameSync(to, from);
    throw new ClawError("RESTORE_FAILED", `Nothing was restored: ${describeError(error)}`, "Name an empty --target");
  }
  return outgoing.length > 0 ? aside : undefined;
}

async function restoreInto(root: string, staging: string, file: string, env: Environment): Promise<Restored> {
  const database = join(staging, DATABASE);
  if (await isDatabaseCopy(file)) {
    takeDatabaseCopy(file, database);
    return { home: root, contents: undefined, movedAside: swapIn(staging, root, "database"), warnings: [] };
  }
  const contents = await readBackup(file, staging, () => true);
  const { manifest } = contents;
  checkDatabaseCopy(database);
  makeLinks(contents, staging, root);
  const warnings = relocate(staging, root, manifest, env);
  const movedAside = swapIn(staging, root, manifest.scope);
  try {
    relocateInstances(root, manifest, env);
  } catch (error) {
    warnings.push(`MCP servers and outside agents may need their grants again: ${describeError(error)}`);
  }
  return { home: root, contents, movedAside, warnings };
}

export async function restoreBackup(file: string, target: string, force: boolean, env: Environment): Promise<Restored> {
  requireRoomIn(target, force);
  const isNew = !fs.existsSync(target);
  let lock: ReturnType<typeof lockHome>;
  try {
    lock = lockHome(homePaths({ CLAW_HOME: target }));
  } catch (error) {
    if (errorCode(error) !== "HOME_IN_USE") throw error;
    throw new ClawError("HOME_IN_USE", `A gateway is running on ${target}`, "Run `claw gateway stop` first");
  }
  const root = fs.realpathSync(target);
  for (const name of fs.readdirSync(root).filter((each) => each.startsWith(".restoring-")))
    fs.rmSync(join(root, name), { recursive: true, force: true });
  const staging = fs.mkdtempSync(join(root, ".restoring-"));
  try {
    const restored = await restoreInto(root, staging, file, env);
    fs.chmodSync(root, 0o700);
    return restored;
  } finally {
    fs.rmSync(staging, { recursive: true, force: true });
    lock.release();
    if (isNew && lastingNames(root).length === 0) fs.rmSync(root, { recursive: true });
  }
}
