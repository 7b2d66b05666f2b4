// Embeddings: kept by model and text, so that no text is paid for twice, and tied to chunks through their sketches.
import type { SqlStatement } from "claw/sdk";
import { sketchOf } from "./sketch.ts";
import type { Store } from "./store.ts";

const TEXTS_AT_ONCE = 64;
/** So many of the nearest sketches have their real distance worked out. */
const SHORTLIST = 200;

export async function hashOf(text: string): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return btoa(String.fromCharCode(...new Uint8Array(digest, 0, 18)));
}

export class Vectors {
  readonly #store: Store;
  /** Chunks up to this id have an embedding by this model. */
  #reached = { model: "", chunk: 0 };

  constructor(store: Store) {
    this.#store = store;
  }

  /** Unties those of any other model. A server that now gives another size for the same name has another model too. */
  async switchTo(model: string, size?: number): Promise<void> {
    const { db, tables } = this.#store;
    const untie = { sql: `DELETE FROM ${tables.sketches}` };
    if (this.#reached.model !== model) {
      if ((await this.#store.fact("model")) !== model) await db.batch([untie, this.#store.setting("model", model)]);
      this.#reached = { model, chunk: 0 };
    }
    if (size === undefined) return;
    const [kept] = await db.all("SELECT length(vector) / 4 AS size FROM vectors WHERE model = ? LIMIT 1", [model]);
    if (kept && kept.size !== size) await this.discard(model);
  }

  async discard(model: string): Promise<void> {
    const { db, tables } = this.#store;
    await db.batch([
      { sql: `DELETE FROM ${tables.sketches}` },
      { sql: "DELETE FROM vectors WHERE model = ?", params: [model] },
    ]);
    this.#reached = { model, chunk: 0 };
  }

  /** Embeds some of the chunks that have no embedding yet. `embed` gives undefined when it fails. */
  async fillSome(
    model: string,
    embed: (texts: string[]) => Promise<Float32Array[] | undefined>,
  ): Promise<"done" | "more" | "failed"> {
    const { db, tables } = this.#store;
    await this.switchTo(model);
    const reached = this.#reached;
    const rows = await db.all<{ id: number; heading: string; text: string }>(
      `SELECT id, heading, text FROM ${tables.chunks} WHERE id > ? AND id NOT IN (SELECT chunk FROM ${tables.sketches})
        ORDER BY id LIMIT ${TEXTS_AT_ONCE}`,
      [reached.chunk],
    );
    if (rows.length === 0) return "done";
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
    if (this.#reached.model === model) await this.switchTo(model, made[0]?.length);
    const statements: SqlStatement[] = [...missing.keys()].map((hash, index) => {
      byHash.set(hash, made[index] as Float32Array);
      return { sql: "INSERT OR IGNORE INTO vectors VALUES (NULL, ?, ?, ?)", params: [model, hash, made[index]] };
    });
    // While the provider worked, a chunk may have gone or the model changed.
    const tie = `INSERT OR REPLACE INTO ${tables.sketches} SELECT chunk.id, vectors.id, ? FROM ${tables.chunks} AS chunk, vectors
      WHERE chunk.id = ? AND model = ? AND hash = ?`;
    for (const { id, hash } of this.#reached.model === model ? chunks : []) {
      statements.push({ sql: tie, params: [sketchOf(byHash.get(hash) as Float32Array), id, model, hash] });
    }
    if (statements.length > 0) await db.batch(statements);
    reached.chunk = rows.at(-1)?.id ?? 0;
    return "more";
  }

  /** The cosine with the query of the nearest chunks and of those in `also`, by id, the greatest first. */
  async near(model: string, query: Float32Array, also: number[]): Promise<Map<number, number>> {
    const { db, tables } = this.#store;
    const rows = await db.all<{ id: number; similarity: number | null }>(
      `SELECT chunk AS id, 1 - vec_distance_cosine(vectors.vector, ?1) AS similarity
        FROM ${tables.sketches} AS sketch CROSS JOIN vectors ON vectors.id = sketch.vector
        WHERE +model = ?2 AND length(vectors.vector) = length(?1) AND chunk IN (
          SELECT value FROM json_each(?3) UNION ALL SELECT chunk FROM (
            SELECT chunk FROM ${tables.sketches} ORDER BY vec_distance_hamming(vec_bit(bits), vec_bit(?4)) LIMIT ${SHORTLIST}))`,
      [query, model, JSON.stringify(also), sketchOf(query)],
    );
    const pairs = rows.map(({ id, similarity }): [number, number] => [id, similarity ?? 0]);
    return new Map(pairs.sort((one, other) => other[1] - one[1]));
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
