// One agent's tables. All of it can be made again from the notes.
import type { SqlDatabase, SqlStatement } from "claw/sdk";
import type { Chunk } from "./chunks.ts";
import type { Clue } from "./query.ts";
import { TERM_MARKS, termsOf } from "./terms.ts";

export interface Document {
  path: string;
  origin: "memory" | "sessions";
  /** Says whether it has changed since. */
  stamp: string;
  /** The day that it is about, if any. */
  day?: string | undefined;
  chunks: Chunk[];
}

export interface StoredChunk extends Chunk {
  id: number;
  path: string;
  origin: Document["origin"];
  day: string | null;
}

export type Tables = Record<"facts" | "documents" | "chunks" | "terms" | "sketches", string>;

const CHUNKS_AT_ONCE = 200;
const PAGE = 5000;

export const titleOf = (path: string): string => path.replace(/^.*\/|\.md$/gi, "");

export class Store {
  readonly db: SqlDatabase;
  readonly tables: Tables;
  readonly #agentId: string;

  constructor(db: SqlDatabase, agentId: string) {
    this.db = db;
    this.#agentId = agentId;
    const names = ["facts", "documents", "chunks", "terms", "sketches"];
    this.tables = Object.fromEntries(names.map((name) => [name, this.#named(name)])) as Tables;
  }

  /** An agent's id is only letters, digits, - and _. */
  #named(name: string): string {
    return `"${this.#agentId}:${name}"`;
  }

  /** Empties the tables unless they were made by the same `recipe`. Embeddings are kept by their text, and so survive. */
  async prepare(recipe: string, isForced: boolean): Promise<void> {
    const { facts, documents, chunks, terms, sketches } = this.tables;
    await this.db.run(`CREATE TABLE IF NOT EXISTS ${facts} (name TEXT PRIMARY KEY, value TEXT)`);
    if (!isForced && (await this.fact("recipe")) === recipe) return;
    const sql = `
      ${[documents, chunks, terms, sketches].map((table) => `DROP TABLE IF EXISTS ${table};`).join("")}
      CREATE TABLE ${documents} (path TEXT PRIMARY KEY, origin TEXT, stamp TEXT) WITHOUT ROWID;
      CREATE TABLE ${chunks} (id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT, origin TEXT, day TEXT, source TEXT,
        date TEXT, expires TEXT, startLine INTEGER, endLine INTEGER, heading TEXT, text TEXT);
      CREATE INDEX ${this.#named("by path")} ON ${chunks} (path);
      CREATE INDEX ${this.#named("by source")} ON ${chunks} (source, date) WHERE source IS NOT NULL;
      CREATE VIRTUAL TABLE ${terms} USING fts5(terms, content='', contentless_delete=1, detail=none,
        tokenize="ascii tokenchars '${TERM_MARKS}'");
      CREATE TABLE ${sketches} (chunk INTEGER PRIMARY KEY, vector INTEGER, bits BLOB);
      CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY AUTOINCREMENT, model TEXT, hash TEXT, vector BLOB,
        UNIQUE (model, hash))`;
    await this.db.batch([{ sql }, this.setting("recipe", recipe)]);
  }

  async fact(name: string): Promise<string | undefined> {
    const [row] = await this.db.all<{ value: string }>(`SELECT value FROM ${this.tables.facts} WHERE name = ?`, [name]);
    return row?.value;
  }

  setting(name: string, value: string): SqlStatement {
    return { sql: `INSERT OR REPLACE INTO ${this.tables.facts} VALUES (?, ?)`, params: [name, value] };
  }

  /** By path. */
  async stamps(origin: Document["origin"]): Promise<Map<string, string>> {
    const sql = `SELECT path, stamp FROM ${this.tables.documents} WHERE origin = ? AND path > ? ORDER BY path LIMIT ${PAGE}`;
    const stamps = new Map<string, string>();
    for (let after: string | undefined = ""; after !== undefined; ) {
      const rows: { path: string; stamp: string }[] = await this.db.all(sql, [origin, after]);
      for (const { path, stamp } of rows) stamps.set(path, stamp);
      after = rows[PAGE - 1]?.path;
    }
    return stamps;
  }

  #removing(path: string, fromLine = 0): SqlStatement[] {
    const { documents, chunks, terms, sketches } = this.tables;
    const own = `FROM ${chunks} WHERE path = ? AND startLine >= ?`;
    const params = [path, fromLine];
    return [
      { sql: `DELETE FROM ${terms} WHERE rowid IN (SELECT id ${own})`, params },
      { sql: `DELETE FROM ${sketches} WHERE chunk IN (SELECT id ${own})`, params },
      { sql: `DELETE ${own}`, params },
      { sql: `DELETE FROM ${documents} WHERE path = ?`, params: [path] },
    ];
  }

  async remove(paths: string[]): Promise<void> {
    for (let done = 0; done < paths.length; done += CHUNKS_AT_ONCE) {
      await this.db.batch(paths.slice(done, done + CHUNKS_AT_ONCE).flatMap((path) => this.#removing(path)));
    }
  }

  /** Replaces what each has from `fromLine` on. A stamp is written last, so a document that is cut short is done again. */
  async put(all: Document[], fromLine = 0): Promise<void> {
    const { documents, chunks, terms } = this.tables;
    let statements: SqlStatement[] = [];
    let count = 0;
    for (const { path, origin, stamp, day, chunks: own } of all) {
      statements.push(...this.#removing(path, fromLine));
      statements.push({ sql: `INSERT INTO ${documents} VALUES (?, ?, '')`, params: [path, origin] });
      const title = origin === "memory" ? titleOf(path) : "";
      for (const { source, date, expires, startLine, endLine, heading, text } of own) {
        const params = [path, origin, day, source, date, expires, startLine, endLine, heading, text];
        const words = [...termsOf(`${title}\n${heading}\n${text}`)].join(" ");
        statements.push({ sql: `INSERT INTO ${chunks} VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, params });
        statements.push({
          sql: `INSERT INTO ${terms} (rowid, terms) VALUES (last_insert_rowid(), ?)`,
          params: [words],
        });
        if (++count % CHUNKS_AT_ONCE > 0) continue;
        await this.db.batch(statements);
        statements = [];
      }
      statements.push({ sql: `UPDATE ${documents} SET stamp = ? WHERE path = ?`, params: [stamp, path] });
    }
    if (statements.length > 0) await this.db.batch(statements);
  }

  /** For each clue, the ids of the chunks that hold it. */
  async holders(clues: Clue[]): Promise<{ holders: number[][]; chunkCount: number }> {
    const { terms, chunks } = this.tables;
    const sql = `SELECT json_group_array(rowid) AS value FROM ${terms}(?)`;
    const [count, ...lists] = await this.db.batch([
      { sql: `SELECT count(*) AS value FROM ${chunks}` },
      // No term has a quotation mark in it.
      ...clues.map((clue) => ({ sql, params: [clue.terms.map((term) => `"${term}"`).join(" ")] })),
    ]);
    const holders = lists.map(({ rows }) => JSON.parse(String(rows[0]?.value)) as number[]);
    return { holders, chunkCount: Number(count?.rows[0]?.value) };
  }

  /** Of these chunks, in their order, the first `limit` that have neither expired nor been superseded. */
  current(ids: number[], now: string, limit: number): Promise<{ id: number; day: string | null }[]> {
    const { chunks } = this.tables;
    const sql = `SELECT own.id, own.day FROM json_each(?1) AS wanted CROSS JOIN ${chunks} AS own ON own.id = wanted.value
      WHERE coalesce(own.expires, ?2) >= ?2
      AND NOT EXISTS (SELECT 1 FROM ${chunks} AS later WHERE later.source = own.source AND later.date > own.date)
      LIMIT ?3`;
    return this.db.all(sql, [JSON.stringify(ids), now, limit]);
  }

  chunks(ids: number[]): Promise<StoredChunk[]> {
    const sql = `SELECT id, path, origin, day, startLine, endLine, heading, text FROM ${this.tables.chunks}
      WHERE id IN (SELECT value FROM json_each(?))`;
    return this.db.all(sql, [JSON.stringify(ids)]);
  }

  async counts(): Promise<{ files: number; sessions: number; chunks: number; embedded: number }> {
    const { documents, chunks, sketches } = this.tables;
    const [row] = await this.db.all<{ files: number; sessions: number; chunks: number; embedded: number }>(`SELECT
      (SELECT count(*) FROM ${documents} WHERE origin = 'memory') AS files,
      (SELECT count(*) FROM ${documents} WHERE origin = 'sessions') AS sessions,
      (SELECT count(*) FROM ${chunks}) AS chunks, (SELECT count(*) FROM ${sketches}) AS embedded`);
    return row ?? { files: 0, sessions: 0, chunks: 0, embedded: 0 };
  }
}
