import { closeSync, existsSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import Sqlite from "better-sqlite3";
import { ClawError } from "../../sdk/protocol/error.ts";
import { MIGRATIONS } from "./migrations.ts";

type Parameter = string | number | null | undefined;

/** The one SQLite database, shared by the gateway and the CLI. A write survives power loss once it returns. */
export class Database {
  readonly #sqlite: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement>();
  readonly #transact: Sqlite.Transaction<(work: () => unknown) => unknown>;

  constructor(file: string, migrations: readonly string[] = MIGRATIONS) {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    // Made here for its mode, which SQLite copies to its journal files. Only when new: closing a file drops its locks.
    if (!existsSync(file)) closeSync(openSync(file, "a", 0o600));
    this.#sqlite = new Sqlite(file, { timeout: 10_000 });
    this.#sqlite.exec(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = -2000",
    );
    this.#transact = this.#sqlite.transaction((work) => work());
    if (this.#version() !== migrations.length) this.commit(() => this.#migrate(file, migrations));
  }

  get<Row>(sql: string, ...parameters: Parameter[]): Row | undefined {
    return this.#prepare(sql).get(...parameters) as Row | undefined;
  }

  all<Row>(sql: string, ...parameters: Parameter[]): Row[] {
    return this.#prepare(sql).all(...parameters) as Row[];
  }

  /** Reads rows one at a time. Do not write until the loop has ended. */
  iterate<Row>(sql: string, ...parameters: Parameter[]): IterableIterator<Row> {
    return this.#prepare(sql).iterate(...parameters) as IterableIterator<Row>;
  }

  run(sql: string, ...parameters: Parameter[]): Sqlite.RunResult {
    return this.#prepare(sql).run(...parameters);
  }

  /** Runs `work` as one transaction. */
  commit<T>(work: () => T): T {
    return this.#transact.immediate(work) as T;
  }

  /** Like `commit`, without waiting for the disk: it survives `kill -9` at once, and power loss from the next commit. */
  commitLazily<T>(work: () => T): T {
    if (this.#sqlite.inTransaction) return work();
    this.#sqlite.exec("PRAGMA synchronous = NORMAL");
    try {
      return this.commit(work);
    } finally {
      this.#sqlite.exec("PRAGMA synchronous = FULL");
    }
  }

  /** Changes whenever another process commits. */
  get foreignRevision(): number {
    return this.#prepare("PRAGMA data_version").pluck().get() as number;
  }

  get isOpen(): boolean {
    return this.#sqlite.open;
  }

  close(): void {
    this.#sqlite.close();
  }

  #prepare(sql: string): Sqlite.Statement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      // SQLite plans again at each call whose bare parameter it could look at. A plus sign changes no value, and hides it.
      statement = this.#sqlite.prepare(sql.replace(/(?<=[=<>] |LIMIT )\?/g, "+?"));
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  #version(): number {
    return this.#sqlite.pragma("user_version", { simple: true }) as number;
  }

  #migrate(file: string, migrations: readonly string[]): void {
    const version = this.#version();
    if (version > migrations.length) {
      throw new ClawError(
        "DATABASE_TOO_NEW",
        `${file} has format ${version}, and this claw reads up to ${migrations.length}`,
        "Update claw",
      );
    }
    for (const step of migrations.slice(version)) this.#sqlite.exec(step);
    this.#sqlite.pragma(`user_version = ${migrations.length}`);
  }
}
