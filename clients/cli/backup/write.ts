// Writes a backup while the gateway and its containers go on changing the files.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import Sqlite from "better-sqlite3";
import { create, WriteEntry } from "tar";
import { isPlaceholder } from "../../../core/host/workspace/pins.ts";
import { ClawError, describeError, errorCode } from "../../../sdk/protocol/error.ts";
import { DIGEST, HOME, MANIFEST, Tally, type Totals } from "./format.ts";
import type { Plan } from "./plan.ts";

/** Claw's own databases. Any other is copied as the file that it is. */
const OWN_DATABASE = /^home\/(claw|(storage|registry)\/.*)\.sqlite(-wal|-shm|-journal)?$/;
const CHUNK_BYTES = 8 * 1024 * 1024;
const ALL_PAGES = 0x7fff_ffff;
/** What opening gives for a file that was removed or replaced since its folder was listed. */
const GONE = ["ENOENT", "ENOTDIR", "ELOOP"];

export interface Written extends Totals {
  /** Each file that is missing or incomplete, with the reason. */
  problems: string[];
}

class Packer {
  readonly tally = new Tally();
  readonly problems: string[] = [];
  readonly #plan: Plan;
  readonly #scratch: string;

  constructor(plan: Plan, scratch: string) {
    this.#plan = plan;
    this.#scratch = scratch;
  }

  async *entries(): AsyncGenerator<WriteEntry> {
    const { manifest, sources } = this.#plan;
    const text = Buffer.from(JSON.stringify(manifest, null, 2));
    yield this.#entry({ path: MANIFEST, mode: 0o600, size: text.length }, [text]);
    yield this.#entry({ path: `${HOME}/`, type: "Directory", mode: 0o700 });
    // The database first, so that every file that it knows of is there to be found.
    const isDatabase = ({ name }: { name: string }): number => Number(OWN_DATABASE.test(`${HOME}/${name}`));
    for (const { path, name } of sources.toSorted((a, b) => isDatabase(b) - isDatabase(a)))
      yield* this.#walk(path, `${HOME}/${name}`);
    yield new WriteEntry({ path: DIGEST, mode: 0o600, mtime: new Date() }, this.tally.digest());
  }

  #entry(data: ConstructorParameters<typeof WriteEntry>[0], chunks?: Iterable<Uint8Array>): WriteEntry {
    const { tally } = this;
    function* counted(body: Iterable<Uint8Array>): Generator<Uint8Array> {
      for (const chunk of body) {
        tally.add(chunk);
        yield chunk;
      }
    }
    const entry = new WriteEntry({ mtime: new Date(), ...data }, chunks && data.size ? counted(chunks) : undefined);
    tally.begin(entry);
    return entry;
  }

  async *#walk(path: string, name: string): AsyncGenerator<WriteEntry> {
    if (path === this.#scratch || this.#plan.skipped.includes(path)) return;
    if (OWN_DATABASE.test(name)) return yield* this.#database(path, name);
    let inside: string[] = [];
    try {
      const stats = fs.lstatSync(path);
      const { mtime } = stats;
      if (stats.isSymbolicLink()) {
        yield this.#entry({ path: name, type: "SymbolicLink", linkpath: fs.readlinkSync(path), mode: 0o777, mtime });
      } else if (stats.isDirectory()) {
        inside = fs.readdirSync(path).sort();
        if (inside.length === 0 && isPlaceholder(stats)) return;
        yield this.#entry({ path: `${name}/`, type: "Directory", mode: stats.mode & 0o777, mtime });
      } else if (stats.isFile() && !isPlaceholder(stats)) yield* this.#file(path, name);
    } catch (error) {
      const hasOddName = path.includes("\ufffd");
      if (hasOddName || !GONE.includes(errorCode(error) ?? ""))
        this.problems.push(`${path}: ${hasOddName ? "its name is not UTF-8" : describeError(error)}`);
    }
    for (const child of inside) yield* this.#walk(join(path, child), `${name}/${child}`);
  }

  *#file(path: string, name: string): Generator<WriteEntry> {
    const descriptor = fs.openSync(path, fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);
    try {
      // A container may have swapped a folder above it for a link to one that it cannot read itself.
      const opened =
        process.platform === "linux" ? fs.readlinkSync(`/proc/self/fd/${descriptor}`) : fs.realpathSync(path);
      const stats = fs.fstatSync(descriptor);
      if (![path, `${path} (deleted)`].includes(opened) || !stats.isFile()) throw new Error("it moved as it was read");
      const data = { path: name, mode: stats.mode & 0o777, mtime: stats.mtime };
      if (stats.size > CHUNK_BYTES)
        yield this.#entry({ ...data, size: stats.size }, this.#chunks(descriptor, stats.size, path));
      else {
        const bytes = fs.readFileSync(descriptor);
        yield this.#entry({ ...data, size: bytes.length }, [bytes]);
      }
    } finally {
      fs.closeSync(descriptor);
    }
  }

  /** Exactly `size` bytes, which the entry's header has promised. */
  *#chunks(descriptor: number, size: number, path: string): Generator<Uint8Array> {
    let isShort = false;
    for (let done = 0; done < size; done += CHUNK_BYTES) {
      const chunk = Buffer.alloc(Math.min(CHUNK_BYTES, size - done));
      if (fs.readSync(descriptor, chunk, 0, chunk.length, done) < chunk.length) isShort = true;
      yield chunk;
    }
    if (isShort) this.problems.push(`${path}: it shrank as it was read`);
  }

  /** All its pages in one step, and so as of one moment, with what its journal holds. */
  async *#database(path: string, name: string): AsyncGenerator<WriteEntry> {
    if (!name.endsWith(".sqlite") || !fs.existsSync(path)) return;
    const copy = join(this.#scratch, "database");
    let db: Sqlite.Database | undefined;
    try {
      db = new Sqlite(path, { fileMustExist: true, timeout: 40_000 });
      await db.backup(copy, { progress: () => ALL_PAGES });
    } catch (error) {
      throw new ClawError("BACKUP_FAILED", `Cannot copy ${path}: ${describeError(error)}`, "See `claw doctor`");
    } finally {
      db?.close();
    }
    fs.chmodSync(copy, 0o600);
    yield* this.#file(copy, name);
    fs.rmSync(copy);
  }
}

/** `file` appears whole or not at all, and only its owner can read it. */
export async function writeBackup(plan: Plan, file: string): Promise<Written> {
  fs.mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  const scratch = fs.realpathSync(fs.mkdtempSync(join(dirname(file), ".claw-backup-")));
  const draft = join(scratch, "archive");
  const packer = new Packer(plan, scratch);
  const clearAway = (): void => fs.rmSync(scratch, { recursive: true, force: true });
  process.once("exit", clearAway);
  try {
    const tar = Readable.from(create({ portable: false }, [packer.entries()]));
    await pipeline(tar, createGzip(), fs.createWriteStream(draft, { mode: 0o600, flush: true }));
    // Claims the name, as a rename would replace a file that has come since.
    fs.writeFileSync(file, "", { flag: "wx", mode: 0o600 });
    fs.renameSync(draft, file);
  } finally {
    process.off("exit", clearAway);
    clearAway();
  }
  return { files: packer.tally.files, bytes: packer.tally.bytes, problems: packer.problems };
}
