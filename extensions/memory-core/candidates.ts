// What a search asks of the index. Each question crosses three processes, so there are few of them.
import type { Chunk } from "./chunks.ts";
import { nearest, type Sketches } from "./sketch.ts";
import type { Document, Store, Tables } from "./store.ts";

export interface Holders {
  ids: number[];
  count: number;
  /** Of all chunks. */
  total: number;
}

export interface Candidate extends Chunk {
  id: number;
  path: string;
  origin: Document["origin"];
  /** What a note of its day still counts. One without a day, such as MEMORY.md, never fades. */
  freshness: number;
  /** The cosine with the query, where both have an embedding. */
  similarity: number | null;
}

/** A query's embedding, the key of the model that made it, and what it is compared with. */
export interface Meaning {
  model: string;
  vector: Float32Array;
  sketches: Sketches[];
}

export interface Selection {
  /** The owner's wall clock. */
  now: string;
  halfLifeDays: number | undefined;
  /** By words, and as many again by meaning. */
  limit: number;
  /** As [id, strength], the strongest first. */
  byWords: [number, number][];
  meaning: Meaning | undefined;
}

/** For each candidate, so many of the nearest sketches have their real distance worked out. */
const SKETCHES_EACH = 3;

/** For each, the latest `most` of the chunks that hold all of its terms, and an estimate of how many do. */
export async function holdersOf(
  { db, tables }: Store,
  wanted: { terms: string[]; most: number }[],
): Promise<Holders[]> {
  const { terms, chunks } = tables;
  const extent = `SELECT (SELECT count(*) FROM ${chunks}) AS total, (SELECT min(id) FROM ${chunks}) AS first,
    (SELECT max(id) FROM ${chunks}) AS last`;
  const sql = `SELECT json_group_array(rowid) AS ids FROM (SELECT rowid FROM ${terms}(?) ORDER BY rowid DESC LIMIT ?)`;
  const [all, ...lists] = await db.batch([
    { sql: extent },
    // No term has a quotation mark in it.
    ...wanted.map((each) => ({ sql, params: [each.terms.map((term) => `"${term}"`).join(" "), each.most] })),
  ]);
  const { total, first, last } = (all?.rows[0] ?? {}) as { total: number; first: number; last: number };
  return wanted.map(({ most }, index) => {
    const ids: number[] = JSON.parse(String(lists[index]?.rows[0]?.ids));
    const shareSeen = (last + 1 - (ids[most - 1] ?? first)) / (last + 1 - first);
    return { ids, count: Math.min(total, ids.length / shareSeen), total };
  });
}

/** Its parameters are those of `candidatesFor`, in their order there. */
function candidatesSql({ chunks, sketches }: Tables, { halfLifeDays, meaning }: Selection): string {
  const freshness = "coalesce(pow(0.5, max(0, julianday(date(?1)) - julianday(own.day)) / ?2), 1)";
  const similarity = (id: string): string => `(SELECT 1 - vec_distance_cosine(vectors.vector, ?5)
    FROM ${sketches} AS sketch CROSS JOIN vectors ON vectors.id = sketch.vector
    WHERE sketch.chunk = ${id} AND +model = ?6 AND length(vectors.vector) = length(?5))`;
  const strongestFirst = `ORDER BY found.strength * ${freshness} DESC, own.id DESC`;
  const bestOf = (found: string, order: string): string => `SELECT id FROM (
    SELECT own.id FROM (${found}) AS found CROSS JOIN ${chunks} AS own ON own.id = found.id
    WHERE coalesce(own.expires, ?1) >= ?1
      AND NOT EXISTS (SELECT 1 FROM ${chunks} AS later WHERE later.source = own.source AND later.date > own.date)
    ${order} LIMIT ?3)`;

  // These come in order, so unless age counts SQLite need look at no more than it keeps.
  const byWords = bestOf(
    "SELECT value ->> 0 AS id, value ->> 1 AS strength FROM json_each(?4)",
    halfLifeDays ? strongestFirst : "",
  );
  const byMeaning = bestOf(
    `SELECT near.value AS id, ${similarity("near.value")} AS strength FROM json_each(?7) AS near`,
    strongestFirst,
  );
  return `SELECT id, path, origin, startLine, endLine, heading, text, ${freshness} AS freshness,
    ${meaning ? similarity("own.id") : "NULL"} AS similarity
    FROM ${chunks} AS own WHERE id IN (${meaning ? `${byWords} UNION ${byMeaning}` : byWords})`;
}

/** The strongest chunks, once their age is counted, of those that have neither expired nor been superseded. */
export function candidatesFor({ db, tables }: Store, selection: Selection): Promise<Candidate[]> {
  const { now, halfLifeDays, limit, byWords, meaning } = selection;
  const near = meaning && nearest(meaning.sketches, meaning.vector, SKETCHES_EACH * limit);
  const ofMeaning = meaning ? [meaning.vector, meaning.model, JSON.stringify(near)] : [];
  const params = [now, halfLifeDays, limit, JSON.stringify(byWords), ...ofMeaning];
  return db.all(candidatesSql(tables, selection), params);
}
