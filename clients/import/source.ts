// OpenClaw's folder. It is only ever read, and its databases only as copies: opening one would write beside it.
import {
  chmodSync,
  closeSync,
  constants,
  copyFileSync,
  existsSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  rmSync,
  statSync,
} from "node:fs";
import { join } from "node:path";
import { evaluate, parse } from "@humanwhocodes/momoa";
import Sqlite from "better-sqlite3";
import { Disk } from "../../core/state/config/files.ts";
import { isRecord } from "../../core/state/config/key-path.ts";
import { ClawError, describeError } from "../../sdk/protocol/error.ts";

export type Fields = Record<string, unknown>;

const COPY_ATTEMPTS = 10;
const WAL_HEADER_BYTES = 32;

export const fieldsOf = (value: unknown): Fields => (isRecord(value) ? value : {});
export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const textOf = (value: unknown): string | undefined => (typeof value === "string" && value ? value : undefined);
export const numberOf = (value: unknown): number | undefined =>
  Number.isFinite(value) ? Math.round(Number(value)) : undefined;

export const isFolder = (path: string): boolean => existsSync(path) && statSync(path).isDirectory();
export const isFile = (path: string): boolean => existsSync(path) && statSync(path).isFile();
export const namesIn = (folder: string): string[] => (isFolder(folder) ? readdirSync(folder).sort() : []);

/** A pipe would be waited on for ever. */
export function readBytes(file: string): Buffer {
  if (!statSync(file).isFile()) throw new ClawError("IMPORT_UNREADABLE", `${file} is not a regular file`);
  return readFileSync(file);
}

/** Undefined for a missing file. OpenClaw reads several of its stores as JSON5. No error quotes the text. */
export function readJson(file: string): unknown {
  if (!existsSync(file)) return undefined;
  const text = new TextDecoder().decode(readBytes(file));
  try {
    return text.trim() ? evaluate(parse(text, { mode: "json5" })) : undefined;
  } catch (error) {
    const { line } = error as { line?: number };
    throw new ClawError("IMPORT_UNREADABLE", `${file} is not valid JSON at line ${line}`, "Mend it, and import again");
  }
}

/** Changes when a checkpoint writes to the database or starts its log afresh, and not when the log only grows. */
function generationOf(file: string): string {
  const { size, mtimeNs } = statSync(file, { bigint: true });
  const header = Buffer.alloc(WAL_HEADER_BYTES);
  if (isFile(`${file}-wal`)) {
    const log = openSync(`${file}-wal`, "r");
    readSync(log, header);
    closeSync(log);
  }
  return `${size} ${mtimeNs} ${header.toString("hex")}`;
}

/** SQLite ignores a torn end of the log, so the copy holds whole transactions even while OpenClaw writes. */
function copyDatabase(file: string, copy: string): void {
  for (let attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
    const before = generationOf(file);
    for (const ending of ["", "-wal", "-journal"]) {
      rmSync(copy + ending, { force: true });
      if (!isFile(file + ending)) continue;
      copyFileSync(file + ending, copy + ending, constants.COPYFILE_FICLONE);
      chmodSync(copy + ending, 0o600);
    }
    if (generationOf(file) === before) return;
  }
  throw new ClawError("IMPORT_BUSY", `${file} changes faster than it can be copied`, "Stop OpenClaw, and import again");
}

/** A copy of one of OpenClaw's databases. Its tables differ between versions. */
export class Store {
  readonly #sqlite: Sqlite.Database;
  readonly #tables: Set<unknown>;

  constructor(copy: string) {
    this.#sqlite = new Sqlite(copy, { fileMustExist: true });
    this.#tables = new Set(this.#sqlite.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").pluck().all());
  }

  has(table: string): boolean {
    return this.#tables.has(table);
  }

  /** None if there is no such table. `rest` follows the table's name. */
  rows(table: string, rest = "", ...parameters: string[]): Fields[] {
    return this.has(table)
      ? (this.#sqlite.prepare(`SELECT * FROM ${table} ${rest}`).all(...parameters) as Fields[])
      : [];
  }

  close(): void {
    this.#sqlite.close();
  }
}

/** A column that holds JSON. The parser's own error would quote it. */
export function jsonIn(row: Fields | undefined, column: string): Fields {
  try {
    return fieldsOf(JSON.parse(textOf(row?.[column]) ?? "{}"));
  } catch {
    throw new ClawError("IMPORT_UNREADABLE", `Its ${column} is not valid JSON`);
  }
}

export class Source {
  /** With its links resolved. */
  readonly root: string;
  /** For copies. Only the owner can read it, and it goes when the import ends. */
  readonly scratch: string;
  /** Keeps the text of the config's files. */
  readonly disk = new Disk();
  readonly #stores = new Map<string, Store>();
  readonly #values = new Map<string, unknown>();

  constructor(root: string, scratch: string) {
    this.root = root;
    this.scratch = scratch;
  }

  path(...names: string[]): string {
    return join(this.root, ...names);
  }

  /** The shared database of 2026.9. */
  get state(): Store | undefined {
    return this.store(this.path("state", "openclaw.sqlite"));
  }

  /** Whether it was last used by a version with the defaults of 2026.9. */
  get isNewer(): boolean {
    return this.state?.has("config_machine_state") ?? false;
  }

  /** The same copy every time, so that what was reviewed is what is imported. */
  store(file: string): Store | undefined {
    if (this.#stores.has(file) || !isFile(file)) return this.#stores.get(file);
    const copy = join(mkdtempSync(join(this.scratch, "store-")), "copy.sqlite");
    copyDatabase(file, copy);
    try {
      this.#stores.set(file, new Store(copy));
    } catch (error) {
      const remedy = "Mend it with `openclaw doctor --fix`, or import from a backup";
      throw new ClawError("IMPORT_UNREADABLE", `Cannot read ${file}: ${describeError(error)}`, remedy);
    }
    return this.#stores.get(file);
  }

  /** The same value every time, as with `store`. */
  json(file: string): unknown {
    if (!this.#values.has(file)) this.#values.set(file, readJson(file));
    return this.#values.get(file);
  }

  /** A value that the shared database keeps by name. */
  machineState(key: string): Fields {
    return jsonIn(this.state?.rows("config_machine_state", "WHERE state_key = ?", key)[0], "value_json");
  }

  close(): void {
    for (const store of this.#stores.values()) store.close();
  }
}
