// Runs a holder's SQL, inside its own process. It uses Node's SQLite, since only that one can have statements vetted.
import { constants, DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import type { DatabaseSettings } from "../protocol/database-host.ts";
import { ClawError } from "../protocol/error.ts";
import type { Packet } from "../protocol/packet.ts";
import { BlobWriter, fromWire, type WireRequest, type WireResult } from "../protocol/sql-wire.ts";
import type { SqlValue } from "../protocol/storage.ts";

const MIB = 1024 * 1024;
const PAGE_BYTES = 4096;
const MAX_ROWS = 100_000;
/** Under half a packet, as its JSON is quoted once more on the way. */
const MAX_RESULT_BYTES = 15 * MIB;
const MAX_KEPT_STATEMENTS = 200;
const SQLITE_BUSY = 5;

const PRAGMAS = /^(user_version|(table|index)_(x?info|list)|foreign_key_(list|check)|(integrity|quick)_check)$/i;
const PRAGMAS_TO_READ = /^(data_version|page_(count|size)|freelist_count)$/i;
const FUNCTIONS_THAT_REACH_OUT = /^(load_extension|fts3_tokenizer|vec_npy_file)$/i;
const ONLY_COMMENTS = /^(?:[\s;]|--[^\n]*(?:\n|$))*$/;

function isAllowed(action: number, first: string | null, second: string | null): boolean {
  switch (action) {
    // VACUUM, with INTO or without, attaches its target.
    case constants.SQLITE_ATTACH:
    case constants.SQLITE_DETACH:
    case constants.SQLITE_TRANSACTION:
      return false;
    case constants.SQLITE_PRAGMA:
      return PRAGMAS.test(first ?? "") || (second === null && PRAGMAS_TO_READ.test(first ?? ""));
    case constants.SQLITE_FUNCTION:
      return !FUNCTIONS_THAT_REACH_OUT.test(second ?? "");
    default:
      return true;
  }
}

const tooLarge = (): ClawError =>
  new ClawError(
    "RESULT_TOO_LARGE",
    `One call may give at most ${MAX_ROWS} rows and ${MAX_RESULT_BYTES / MIB} MiB`,
    "Read it in pages, with LIMIT",
  );

/** Node binds every number as a real, which a virtual table does not take for a rowid. */
const toParameter = (value: SqlValue): SQLInputValue => (Number.isSafeInteger(value) ? BigInt(Number(value)) : value);

/** SQLite does not wait its turn for this change, which two processes may both try on a new file. */
function switchToWal(db: DatabaseSync): void {
  for (;;) {
    try {
      db.exec("PRAGMA journal_mode = WAL");
      return;
    } catch (error) {
      if ((error as { errcode?: number }).errcode !== SQLITE_BUSY) throw error;
    }
  }
}

export class Connection {
  readonly #db: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();
  #isOwnStatement = false;

  constructor({ file, vectors, quotaMb, deadlineMs }: DatabaseSettings) {
    if (!("enableDefensive" in DatabaseSync.prototype)) {
      throw new ClawError("NODE_TOO_OLD", "An extension's database needs Node 24.12 or later", "Update Node");
    }
    const db = new DatabaseSync(file, { allowExtension: true, timeout: deadlineMs });
    this.#db = db;
    try {
      db.loadExtension(vectors);
      db.enableLoadExtension(false);
      db.enableDefensive(true);
      db.exec(`PRAGMA page_size = ${PAGE_BYTES}`);
      switchToWal(db);
      db.exec(`
        PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16000;
        PRAGMA journal_size_limit = ${8 * MIB}; PRAGMA max_page_count = ${(quotaMb * MIB) / PAGE_BYTES}`);
    } catch (error) {
      db.close();
      throw error;
    }
    db.setAuthorizer((action, first, second) =>
      this.#isOwnStatement || isAllowed(action, first, second) ? constants.SQLITE_OK : constants.SQLITE_DENY,
    );
  }

  /** Runs one request as one transaction. */
  answer({ json, bytes }: Packet): Packet {
    const { texts, steps } = JSON.parse(json) as WireRequest;
    const blobs = new BlobWriter();
    const room = { rows: MAX_ROWS, bytes: MAX_RESULT_BYTES };
    const toWire = (row: SqlValue[]): WireResult["rows"][number] => {
      for (const value of row) room.bytes -= typeof value === "number" ? 1 : (value?.length ?? 1);
      if (--room.rows < 0 || room.bytes < 0) throw tooLarge();
      return row.map((value) => blobs.toWire(value));
    };
    // A reader that turned writer would fail, and not wait, if another process wrote meanwhile.
    this.#control(texts.every((sql) => /^\s*select\b[^;]*$/i.test(sql)) ? "BEGIN" : "BEGIN IMMEDIATE");
    try {
      const results = steps.map(([text, params]) => {
        const values = params.map((value) => toParameter(fromWire(value, bytes)));
        return this.#run(texts[text] as string, values, toWire);
      });
      const answer = { json: JSON.stringify(results), bytes: blobs.join() };
      if (Buffer.byteLength(answer.json) + answer.bytes.length > MAX_RESULT_BYTES) throw tooLarge();
      this.#control("COMMIT");
      return answer;
    } catch (error) {
      // A statement that failed would report that failure again at its next use.
      this.#statements.clear();
      if (this.#db.isTransaction) this.#control("ROLLBACK");
      throw error;
    }
  }

  #run(sql: string, values: SQLInputValue[], toWire: (row: SqlValue[]) => WireResult["rows"][number]): WireResult {
    const statement = this.#prepare(sql);
    const rest = sql.slice(statement.sourceSQL.length);
    const hasMore = !ONLY_COMMENTS.test(rest);
    if (hasMore && values.length > 0) {
      throw new ClawError("INVALID_SQL", "SQL with parameters must be one statement", "Use `batch` for several");
    }
    const rows = Array.from(statement.iterate(...values), (row) => toWire(row as unknown as SqlValue[]));
    const columns = rows.length > 0 ? statement.columns().map(({ name }) => name) : [];
    if (hasMore) this.#db.exec(rest);
    const counts = this.#prepare("SELECT changes(), CAST(last_insert_rowid() AS REAL)").get();
    const [changes, lastInsertRowid] = counts as unknown as [number, number];
    return { columns, rows, changes, lastInsertRowid };
  }

  #prepare(sql: string): StatementSync {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#db.prepare(sql);
      statement.setReturnArrays(true);
      if (this.#statements.size >= MAX_KEPT_STATEMENTS) this.#statements.clear();
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  #control(sql: string): void {
    this.#isOwnStatement = true;
    try {
      this.#db.exec(sql);
    } finally {
      this.#isOwnStatement = false;
    }
  }
}
