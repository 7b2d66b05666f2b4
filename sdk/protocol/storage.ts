// What the `storage` permission gives: a key-value store and a database, both private to one package from one source.
import * as Type from "typebox";
import { Bytes, trusted } from "./parts.ts";

export const STORE_LIMITS = {
  keyLength: 512,
  valueBytes: 1024 * 1024,
  /** In one `update`, and on one page of `list`. */
  keysAtOnce: 1000,
  bytesAtOnce: 4 * 1024 * 1024,
  totalBytes: 32 * 1024 * 1024,
} as const;

export interface StoredPage<Value> {
  entries: { key: string; value: Value }[];
  /** Pass it as `after` for the next page. Absent on the last. */
  next?: string | undefined;
}

/** JSON values by key. A change survives power loss once it returns. It starts no process. */
export interface KeyValueStore {
  get<Value = unknown>(key: string): Promise<Value | undefined>;
  set(key: string, value: unknown): Promise<void>;
  delete(key: string): Promise<void>;
  /** In the order of the keys' UTF-8 bytes. A page holds at most 1,000 entries, and fewer if they are large. */
  list<Value = unknown>(options?: {
    prefix?: string | undefined;
    after?: string | undefined;
    limit?: number | undefined;
  }): Promise<StoredPage<Value>>;
  /**
   * Sets all of these keys or none; `undefined` deletes one. With `expect`, it changes nothing and gives false unless
   * each key there holds the same JSON text (`undefined`: is absent).
   */
  update(changes: Record<string, unknown>, options?: { expect?: Record<string, unknown> }): Promise<boolean>;
}

/** A typed array, such as a `Float32Array`, is a blob. A whole number is an integer, and a boolean is 0 or 1. */
export type SqlParameter = string | number | boolean | null | undefined | ArrayBufferView;
/** A blob has a buffer of its own, so `new Float32Array(blob.buffer)` reads a vector. */
export type SqlValue = string | number | null | Uint8Array;
export type SqlRow = Record<string, SqlValue>;

export interface SqlStatement {
  /** With `?` or `?1` for each parameter. Without parameters it may hold several statements. */
  sql: string;
  params?: SqlParameter[] | undefined;
}

export interface SqlResult<Row = SqlRow> {
  rows: Row[];
  changes: number;
  lastInsertRowid: number;
}

/**
 * SQLite with FTS5 and sqlite-vec, in a process that starts at first use. Each call is one transaction, and calls run
 * in order. BEGIN, ATTACH, VACUUM and pragmas that change a setting, but for `user_version`, are refused.
 */
export interface SqlDatabase {
  all<Row = SqlRow>(sql: string, params?: SqlParameter[]): Promise<Row[]>;
  run(sql: string, params?: SqlParameter[]): Promise<SqlResult>;
  /** All take effect or none does. */
  batch(statements: SqlStatement[]): Promise<SqlResult[]>;
  /** Deletes the whole database, even a damaged one. */
  reset(): Promise<void>;
}

const Key = Type.String({ minLength: 1, maxLength: STORE_LIMITS.keyLength });
/** Values travel as JSON text, which the core never parses. Null stands for none. */
const Entries = Type.Array(Type.Tuple([Key, Type.Union([Type.String(), Type.Null()])]), {
  maxItems: STORE_LIMITS.keysAtOnce,
});

export const STORAGE_METHODS = {
  "storage.get": { params: Type.Object({ key: Key }), result: trusted<{ json: string | null }>() },
  "storage.list": {
    params: Type.Object({
      prefix: Type.Optional(Type.String({ maxLength: STORE_LIMITS.keyLength })),
      after: Type.Optional(Key),
      limit: Type.Optional(Type.Integer({ minimum: 1 })),
    }),
    result: trusted<{ entries: [key: string, json: string][]; hasMore: boolean }>(),
  },
  "storage.update": {
    params: Type.Object({ changes: Entries, expect: Entries }),
    result: trusted<{ isDone: boolean }>(),
  },
  /** Both ways in the form of `sql-wire.ts`. The core passes it on unread. */
  "database.batch": {
    params: Type.Object({ json: Type.String(), bytes: Type.Optional(Bytes) }),
    result: trusted<{ json: string; bytes?: Uint8Array | undefined }>(),
  },
  "database.reset": { params: Type.Object({}), result: Type.Null() },
} as const;
