// One agent's tables. All of it can be made again from the notes.
import type { SqlDatabase, SqlStatement } from "claw/sdk";
import type { Chunk } from "./chunks.ts";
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

export type Counts = Record<"files" | "sessions" | "chunks" | "embedded", number>;
export type Tables = Record<"facts" | "documents" | "chunks" | "terms" | "sketches", string>;

const CHUNKS_AT_ONCE = 200;
const PAGE = 5000;

export const titleOf = (path: string): string => path.replace(/^.*\/|\.md$/gi, "");

export class Store {
  readonly db: SqlDatabase;
  readonly tables: Tables;
  /** Grows whenever chunks are added or removed. */
  revision = 0;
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

  #removing(paths: string[], fromLine = 0): SqlStatement[] {
    const { documents, chunks, terms, sketches } = this.tables;
    const named = "path IN (SELECT value FROM json_each(?))";
    const own = `FROM ${chunks} WHERE ${named} AND startLine >= ?`;
    const params = [JSON.stringify(paths), fromLine];
    return [
      { sql: `DELETE FROM ${terms} WHERE rowid IN (SELECT id ${own})`, params },
      { sql: `DELETE FROM ${sketches} WHERE chunk IN (SELECT id ${own})`, params },
      { sql: `DELETE ${own}`, params },
      { sql: `DELETE FROM ${documents} WHERE ${named}`, params: params.slice(0, 1) },
    ];
  }

  async remove(paths: string[]): Promise<void> {
    for (let done = 0; done < paths.length; done += CHUNKS_AT_ONCE) {
      await this.db.batch(this.#removing(paths.slice(done, done + CHUNKS_AT_ONCE)));
      this.revision++;
    }
  }

  /** All the terms go in one statement, since FTS5 writes a segment for each. */
  #adding(some: { document: Document; chunk: Chunk }[]): SqlStatement[] {
    const { chunks, terms } = this.tables;
    const words = some.map(({ document: { origin, path }, chunk: { heading, text } }) =>
      [...termsOf(`${origin === "memory" ? titleOf(path) : ""}\n${heading}\n${text}`)].join(" "),
    );
    const firstId = `(SELECT max(id) + 1 - ?1 FROM ${chunks})`;
    return [
      ...some.map(({ document: { path, origin, day }, chunk }) => ({
        sql: `INSERT INTO ${chunks} VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
        params: [
          path,
          origin,
          day,
          chunk.source,
          chunk.date,
          chunk.expires,
          chunk.startLine,
          chunk.endLine,
          chunk.heading,
          chunk.text,
        ],
      })),
      {
        sql: `INSERT INTO ${terms} (rowid, terms) SELECT ${firstId} + key, value FROM json_each(?2)`,
        params: [words.length, JSON.stringify(words)],
      },
    ];
  }

  /** Replaces what each has from `fromLine` on. Stamps are written last, so work that is cut short is done again. */
  async put(all: Document[], fromLine = 0): Promise<void> {
    const stamping = (isDone: boolean): SqlStatement => ({
      sql: `REPLACE INTO ${this.tables.documents} SELECT value ->> 0, value ->> 1, value ->> 2 FROM json_each(?)`,
      params: [JSON.stringify(all.map(({ path, origin, stamp }) => [path, origin, isDone ? stamp : ""]))],
    });
    const chunks = all.flatMap((document) => document.chunks.map((chunk) => ({ document, chunk })));
    const paths = all.map(({ path }) => path);
    for (let done = 0; done === 0 || done < chunks.length; done += CHUNKS_AT_ONCE) {
      await this.db.batch([
        ...(done === 0 ? this.#removing(paths, fromLine) : []),
        ...this.#adding(chunks.slice(done, done + CHUNKS_AT_ONCE)),
        stamping(done + CHUNKS_AT_ONCE >= chunks.length),
      ]);
      this.revision++;
    }
  }

  /** Joins the segments that FTS5 wrote, each of which a search must look in. It rewrites them all. */
  async compact(): Promise<void> {
    await this.db.run(`INSERT INTO ${this.tables.terms} (${this.tables.terms}) VALUES ('optimize')`);
  }

  async counts(): Promise<Counts> {
    const { documents, chunks, sketches } = this.tables;
    const [row] = await this.db.all<Counts>(`SELECT
      (SELECT count(*) FROM ${documents} WHERE origin = 'memory') AS files,
      (SELECT count(*) FROM ${documents} WHERE origin = 'sessions') AS sessions,
      (SELECT count(*) FROM ${chunks}) AS chunks, (SELECT count(*) FROM ${sketches}) AS embedded`);
    return row ?? { files: 0, sessions: 0, chunks: 0, embedded: 0 };
  }
}
