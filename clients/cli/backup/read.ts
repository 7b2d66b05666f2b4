// Reads a backup, which may be damaged or a stranger's. Nothing is written outside the given folder.
import * as fs from "node:fs";
import { join, posix } from "node:path";
import { pipeline, type Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import Sqlite from "better-sqlite3";
import { entries, type ReadEntry } from "tar";
import { MIGRATIONS } from "../../../core/state/migrations.ts";
import { validate } from "../../../core/state/validate.ts";
import { ClawError, describeError, errorCode } from "../../../sdk/protocol/error.ts";
import { DIGEST, FORMAT, formatBytes, HOME, isReserved, MANIFEST, Manifest, Tally, type Totals } from "./format.ts";

export interface Contents extends Totals {
  manifest: Manifest;
  /** By name below the home. They are left for the caller to make, once nothing more is to be written. */
  links: Map<string, string>;
}

const MAX_TEXT_BYTES = 4 * 1024 * 1024;
const SPARE_BYTES = 64 * 1024 * 1024;

export const refusal = (why: string, remedy = "Use another backup"): ClawError =>
  new ClawError("BACKUP_REFUSED", `This backup cannot be used: ${why}`, remedy);

const isPlain = (path: string): boolean =>
  !path.includes("\0") && path.split("/").every((part) => !["", ".", ".."].includes(part));

async function textOf(entry: ReadEntry): Promise<Buffer> {
  if (entry.type !== "File" || entry.size > MAX_TEXT_BYTES) throw refusal(`its ${entry.path} is not as claw writes it`);
  return Buffer.from(await entry.bytes());
}

async function readManifest(entry: ReadEntry, tally: Tally): Promise<Manifest> {
  const notOurs = refusal("claw did not make it", "For OpenClaw's, unpack it and run `claw import` on that folder");
  if (entry.path !== MANIFEST) throw notOurs;
  const bytes = await textOf(entry);
  tally.add(bytes);
  const written = JSON.parse(bytes.toString());
  if (written?.clawBackup === undefined) throw notOurs;
  if (written.clawBackup > FORMAT) throw refusal("it is from a newer claw", "Update claw");
  const manifest = validate(Manifest, written, "BACKUP_REFUSED", `This backup's ${MANIFEST} is not as claw writes it`);
  const odd = [...manifest.moves, ...manifest.settings].find(({ to }) => to !== "" && !isPlain(to));
  if (odd) throw refusal(`its manifest names ${JSON.stringify(odd.to)}, which is outside the home`);
  return manifest;
}

/** Gives its name below the home. Each entry must lie in a folder that came before it, and so never behind a link. */
function admit({ path, type }: ReadEntry, seen: Map<string, string>): string {
  const whole = path.replace(/\/$/, "");
  const name = whole.slice(HOME.length + 1);
  const refuse = (why: string): ClawError => refusal(`${JSON.stringify(path)} ${why}`);
  if (!isPlain(whole) || !whole.startsWith(`${HOME}/`)) throw refuse("is outside the home");
  if (!["File", "Directory", "SymbolicLink"].includes(type)) throw refuse("is a hard link, device or the like");
  if (seen.has(name)) throw refuse("occurs twice");
  const isAtTop = !name.includes("/");
  if (!isAtTop && seen.get(posix.dirname(name)) !== "Directory") throw refuse("is not in a folder of the backup");
  if (isAtTop && (type === "SymbolicLink" || isReserved(name))) throw refuse("has no place in a backup");
  seen.set(name, type);
  return name;
}

function requireRoom(folder: string, size: number): void {
  const { bavail, bsize } = fs.statfsSync(folder);
  if (size + SPARE_BYTES <= bavail * bsize) return;
  throw refusal(`it unpacks to more than the ${formatBytes(bavail * bsize)} that are free at ${folder}`, "Make room");
}

async function take(entry: ReadEntry, target: string | undefined, tally: Tally): Promise<void> {
  const mode = (entry.mode ?? 0) & 0o777;
  if (entry.type === "Directory" && target) fs.mkdirSync(target, mode | 0o700);
  if (entry.type !== "File") return;
  const descriptor = target ? fs.openSync(target, "wx", mode | 0o400) : undefined;
  try {
    for await (const chunk of entry.body) {
      tally.add(chunk);
      if (descriptor !== undefined) fs.writeFileSync(descriptor, chunk);
    }
    if (descriptor !== undefined && entry.mtime) fs.futimesSync(descriptor, entry.mtime, entry.mtime);
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

async function unpack(unzipped: Readable, folder: string, isWanted: (name: string) => boolean): Promise<Contents> {
  const tally = new Tally();
  const seen = new Map<string, string>();
  const links = new Map<string, string>();
  let manifest: Manifest | undefined;
  let isWhole = false;
  for await (const entry of entries(unzipped.iterator({ destroyOnReturn: false }), { strict: true })) {
    if (isWhole) throw refusal(`${JSON.stringify(entry.path)} was added to it`);
    if (manifest && entry.path === DIGEST) {
      isWhole = (await textOf(entry)).toString() === tally.digest();
      if (isWhole) continue;
      throw refusal("its files are not those that it was made with");
    }
    tally.begin(entry);
    if (!manifest) manifest = await readManifest(entry, tally);
    else if (entry.path !== `${HOME}/`) {
      const name = admit(entry, seen);
      if (entry.type === "SymbolicLink") links.set(name, entry.linkpath ?? "");
      if (isWanted(name)) requireRoom(folder, entry.size);
      await take(entry, isWanted(name) ? join(folder, name) : undefined, tally);
    }
  }
  if (!manifest || !isWhole) throw refusal("it is cut short");
  // gzip's own checksum comes after the last entry.
  await finished(unzipped.resume());
  return { manifest, links, files: tally.files, bytes: tally.bytes };
}

/** Checks all of a backup, and writes its wanted files into an empty folder. If it throws, throw that folder away. */
export async function readBackup(file: string, folder: string, isWanted: (name: string) => boolean): Promise<Contents> {
  const unzipped = pipeline(fs.createReadStream(file), createGunzip(), () => {});
  try {
    return await unpack(unzipped, folder, isWanted);
  } catch (error) {
    const isOurDisk = /^E(NOSPC|DQUOT|ACCES|ROFS|IO)$/.test(errorCode(error) ?? "");
    if (error instanceof ClawError || isOurDisk) throw error;
    throw refusal(`it is damaged, or is no .tar.gz (${describeError(error)})`);
  } finally {
    unzipped.destroy();
  }
}

/** Copies and checks a database that stands in place of a backup. A journal beside it holds its latest changes. */
export function takeDatabaseCopy(file: string, copy: string): void {
  for (const end of ["", "-wal"].filter((each) => fs.existsSync(file + each))) {
    fs.copyFileSync(file + end, copy + end);
    fs.chmodSync(copy + end, 0o600);
  }
  checkDatabaseCopy(copy);
  const db = new Sqlite(copy);
  const { length } = db.prepare("SELECT 1 FROM sqlite_schema WHERE name IN ('sessions', 'runs', 'entries')").all();
  db.close();
  if (length < 3) throw refusal("it is a database, but not claw's", "For OpenClaw's, run `claw import`");
}

/** Throws unless this claw could use the database, if there is one. */
export function checkDatabaseCopy(file: string): void {
  if (!fs.existsSync(file)) return;
  let db: Sqlite.Database | undefined;
  try {
    db = new Sqlite(file);
    const format = db.pragma("user_version", { simple: true }) as number;
    if (format > MIGRATIONS.length) throw refusal("its database is from a newer claw", "Update claw");
    const verdict = db.pragma("integrity_check(1)", { simple: true });
    if (verdict !== "ok") throw new Error(String(verdict));
  } catch (error) {
    throw error instanceof ClawError ? error : refusal(`its database is damaged (${describeError(error)})`);
  } finally {
    db?.close();
  }
}
