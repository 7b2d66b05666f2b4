// From the evidence for each chunk to a list of results.
import type { Chunk } from "./chunks.ts";
import { DEFAULT_MIN_SCORE, type Ranking } from "./settings.ts";
import { termsOf } from "./terms.ts";

export interface Evidence {
  chunk: Chunk;
  relevance: number;
  /** The cosine with the query, where both have an embedding. */
  similarity: number | undefined;
}

export type Scored<Found> = Found & { score: number };

const SNIPPET_CHARS = 700;

/** Any keyword hit reaches the default `minScore`, so embeddings reorder such hits and add others but hide none. */
export function scoreOf({ relevance, similarity }: Evidence, { isHybrid, vectorShare }: Ranking): number {
  const lifted = (strength: number): number => DEFAULT_MIN_SCORE + (1 - DEFAULT_MIN_SCORE) * strength;
  if (similarity === undefined) return relevance > 0 ? lifted(relevance) : 0;
  const meaning = Math.min(1, Math.max(0, similarity));
  if (!isHybrid) return meaning;
  const blend = vectorShare * meaning + (1 - vectorShare) * relevance;
  // Embeddings blur names and numbers, so a chunk with all of the query's words stays near the top.
  if (relevance > 0 && vectorShare < 1)
    return lifted(Math.max(blend, relevance ** 2 * Math.min(1, 2.5 * (1 - vectorShare))));
  return meaning >= DEFAULT_MIN_SCORE && vectorShare > 0 ? lifted(blend) : blend;
}

function likeness(one: Set<string>, other: Set<string>): number {
  let shared = 0;
  for (const term of one) if (other.has(term)) shared++;
  return shared / Math.max(1, one.size + other.size - shared);
}

/** Maximal marginal relevance: each next result is the best once its likeness to the earlier ones is taken off. */
export function varied<Found extends Scored<Evidence>>(ranked: Found[], lambda: number, limit: number): Found[] {
  const top = ranked[0]?.score || 1;
  const waiting = new Set(ranked.map((found) => ({ found, terms: termsOf(found.chunk.text), likeness: 0 })));
  const chosen: Found[] = [];
  const worth = (each: { found: Found; likeness: number }): number =>
    (lambda * each.found.score) / top - (1 - lambda) * each.likeness;
  while (chosen.length < limit && waiting.size > 0) {
    const next = [...waiting].reduce((best, each) => (worth(each) > worth(best) ? each : best));
    waiting.delete(next);
    chosen.push(next.found);
    for (const each of waiting) each.likeness = Math.max(each.likeness, likeness(each.terms, next.terms));
  }
  return chosen;
}

/** The lines around the best one. Of a very long line, the part that `rate` likes most. */
export function snippetOf(
  { text, startLine }: Chunk,
  bestLine: number,
  rate: (part: string) => number,
): { snippet: string; startLine: number; endLine: number } {
  const lines = text.split("\n");
  let [from, to] = [bestLine, bestLine + 1];
  const fits = (start: number, end: number): boolean =>
    start >= 0 && end <= lines.length && lines.slice(start, end).join("\n").length <= SNIPPET_CHARS;
  for (let size = 0; size !== to - from; ) {
    size = to - from;
    if (fits(from, to + 1)) to++;
    if (fits(from - 1, to)) from--;
  }
  const shown = lines.slice(from, to).join("\n");
  const step = SNIPPET_CHARS / 2;
  const windows = Array.from({ length: Math.max(1, Math.ceil(shown.length / step) - 1) }, (_, index) =>
    shown.slice(index * step, index * step + SNIPPET_CHARS),
  );
  const snippet = windows.reduce((best, window) => (rate(window) > rate(best) ? window : best));
  return { snippet: snippet.toWellFormed(), startLine: startLine + from, endLine: startLine + to - 1 };
}
