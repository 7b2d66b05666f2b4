// Embeddings: kept by model and text, so that no text is paid for twice, and tied to chunks through their sketches.
import type { SqlStatement } from "claw/sdk";
import { type Sketches, sketchOf } from "./sketch.ts";
import type { Store } from "./store.ts";

const TEXTS_AT_ONCE = 64;
const SKETCHES_AT_ONCE = 50_000;

export async function hashOf(text: string): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return btoa(String.fromCharCode(...new Uint8Array(digest, 0, 18)));
}

/** How far one model has got. */
interface Progress {
  model: string;
  /** Chunks up to this id have an embedding. */
  chunk: number;
  /** Numbers in each, once that has been checked against those that are kept. */
  size?: number;
  /** The store's revision when none was found lacking. */
  filledAt?: number;
}

export class Vectors {
  readonly #store: Store;
  #progress: Progress | undefined;
  #isClosed = false;
  #held: { state: string; pages: Sketches[] } | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  /** The index is being made again, so the ids that work under way has in hand will be other chunks'. */
  close(): void {
    this.#isClosed = true;
  }

  isFilled(model: string): boolean {
    return this.#progress?.model === model && this.#progress.filledAt === this.#store.revision;
  }

  /** Unties those of any other model. A server that now gives another size for the same name has another model too. */
  async switchTo(model: string, size?: number): Promise<Progress> {
    const { db, tables } = this.#store;
    const untie = { sql: `DELETE FROM ${tables.sketches}` };
    if (this.#progress?.model !== model) {
      if ((await this.#store.fact("model")) !== model) await db.batch([untie, this.#store.setting("model", model)]);
      this.#progress = { model, chunk: 0 };
    }
    const progress = this.#progress;
    if (size === undefined || size === progress.size) return progress;
    const [kept] = await db.all("SELECT length(vector) / 4 AS size FROM vectors WHERE model = ? LIMIT 1", [model]);
    if (!kept || kept.size === size) return Object.assign(progress, { size });
    await db.batch([untie, { sql: "DELETE FROM vectors WHERE model = ?", params: [model] }]);
    this.#progress = { model, chunk: 0, size };
    return this.#progress;
  }

  /** Embeds some of the chunks that have no embedding yet. `embed` gives undefined when it fails. */
  async fillSome(
    model: string,
    embed: (texts: string[]) => Promise<Float32Array[] | undefined>,
  ): Promise<"done" | "more" | "failed"> {
    const { db, tables } = this.#store;
    const progress = await this.switchTo(model);
    const { revision } = this.#store;
    const rows = await db.all<{ id: number; heading: string; text: string }>(
      `SELECT id, heading, text FROM ${tables.chunks} WHERE id > ? AND id NOT IN (SELECT chunk FROM ${tables.sketches})
        ORDER BY id LIMIT ${TEXTS_AT_ONCE}`,
      [progress.chunk],
    );
    if (rows.length === 0) {
      progress.filledAt = revision;
      return "done";
    }
    const chunks = await Promise.all(
      rows.map(async ({ id, heading, text }) => {
        const whole = heading ? `${heading}\n${text}` : text;
        return { id, text: whole, hash: await hashOf(whole) };
      }),
    );
    const kept = await db.all<{ hash: string; vector: Uint8Array }>(
      "SELECT hash, vector FROM vectors WHERE model = ? AND hash IN (SELECT value FROM json_each(?))",
      [model, JSON.stringify(chunks.map(({ hash }) => hash))],
    );
    const byHash = new Map<string, Float32Array>(
      kept.map(({ hash, vector }) => [hash, new Float32Array(vector.buffer)]),
    );
    const missing = new Map(chunks.filter(({ hash }) => !byHash.has(hash)).map(({ hash, text }) => [hash, text]));
    const made = missing.size > 0 ? await embed([...missing.values()]) : [];
    if (!made) return "failed";
    if (this.#progress === progress) await this.switchTo(model, made[0]?.length);
    const statements: SqlStatement[] = [...missing.keys()].map((hash, index) => {
      byHash.set(hash, made[index] as Float32Array);
      return { sql: "INSERT OR IGNORE INTO vectors VALUES (NULL, ?, ?, ?)", params: [model, hash, made[index]] };
    });
    // While the provider worked, a chunk may have gone or the model changed.
    const tie = `INSERT OR REPLACE INTO ${tables.sketches} SELECT chunk.id, vectors.id, ? FROM ${tables.chunks} AS chunk, vectors
      WHERE chunk.id = ? AND model = ? AND hash = ?`;
    for (const { id, hash } of this.#progress === progress && !this.#isClosed ? chunks : []) {
      statements.push({ sql: tie, params: [sketchOf(byHash.get(hash) as Float32Array), id, model, hash] });
    }
    if (statements.length > 0) await db.batch(statements);
    progress.chunk = rows.at(-1)?.id ?? 0;
    return "more";
  }

  /** Held here until they change, as SQLite takes ten times as long to compare them all. */
  async sketches(): Promise<Sketches[]> {
    const { db, tables, revision } = this.#store;
    const state = JSON.stringify([revision, this.#progress]);
    if (this.#held?.state === state) return this.#held.pages;
    const sql = `SELECT json_group_array(chunk) AS ids, CAST(group_concat(bits, '') AS BLOB) AS bits
      FROM (SELECT chunk, bits FROM ${tables.sketches} WHERE chunk > ? ORDER BY chunk LIMIT ${SKETCHES_AT_ONCE})`;
    const pages: Sketches[] = [];
    for (let after: number | undefined = 0; after !== undefined; after = pages.at(-1)?.ids[SKETCHES_AT_ONCE - 1]) {
      const [row] = await db.all<{ ids: string; bits: Uint8Array | null }>(sql, [after]);
      if (!row?.bits) break;
      pages.push({ ids: JSON.parse(row.ids), bits: new Uint32Array(row.bits.buffer) });
    }
    this.#held = { state, pages };
    return pages;
  }

  /** Of the embeddings that no agent's chunk uses, keeps the newest `spare`. */
  async prune(spare: number): Promise<void> {
    const { db } = this.#store;
    const all = await db.all<{ name: string }>("SELECT name FROM sqlite_schema WHERE name LIKE '%:sketches'");
    const used = all.map(({ name }) => `SELECT vector FROM "${name}"`).join(" UNION ALL ");
    const unused = `SELECT id FROM vectors WHERE id NOT IN (${used}) ORDER BY +id DESC LIMIT -1 OFFSET ?`;
    await db.run(`DELETE FROM vectors WHERE id IN (${unused})`, [spare]);
  }
}
