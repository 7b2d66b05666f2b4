// How well a chunk's words answer a query, in two steps: a rough one over the index, and a close look at the best.
import type { Holders } from "./candidates.ts";
import type { Chunk } from "./chunks.ts";
import type { Clue, Query } from "./query.ts";
import { normalized, spacedPieces, spacedTerms } from "./terms.ts";

export interface Weighed extends Clue {
  /** The ids of the chunks that hold its terms, the greatest first. Only the latest, if it is common. */
  holders: number[];
  isCommon: boolean;
}

export interface Reading {
  /** From 0, for no match, to 1. */
  relevance: number;
  /** The line of the chunk that matches best, from 0. */
  bestLine: number;
}

/** A clue weighs more the rarer it is, as in BM25. One that is nowhere weighs as one that is in a single chunk. */
export function weigh({ clues }: Query, holders: Holders[]): Weighed[] {
  return clues.map((clue, index) => {
    const { ids = [], count = 0, total = 0 } = holders[index] ?? {};
    const rarity = Math.log(1 + (Math.max(0, total - count) + 0.5) / (Math.max(1, count) + 0.5));
    return { ...clue, holders: ids, isCommon: count > ids.length, weight: clue.weight * rarity };
  });
}

/** The `limit` chunks with the most weight of clues, as [id, weight]. Of equals, the one indexed last. */
export function roughBest(clues: Weighed[], isQuestion: boolean, limit: number): [number, number][] {
  const sums = new Float32Array(1 + Math.max(0, ...clues.map(({ holders }) => holders[0] ?? 0)));
  const found: number[] = [];
  for (const { holders, weight, isHint } of clues.toSorted((one, other) => Number(one.isHint) - Number(other.isHint))) {
    for (const id of holders) {
      const sum = sums[id] ?? 0;
      if (sum === 0 && isHint && !isQuestion) continue;
      if (sum === 0) found.push(id);
      sums[id] = sum + weight;
    }
  }
  const sumOf = (id: number): number => sums[id] ?? 0;
  const least = new Float32Array(found.map(sumOf)).sort().at(-limit) ?? 0;
  return found
    .filter((id) => sumOf(id) >= least)
    .sort((one, other) => sumOf(other) - sumOf(one) || other - one)
    .slice(0, limit)
    .map((id) => [id, sumOf(id)]);
}

/** Gives the close reading of a chunk for one query. */
export function closeReader(clues: Weighed[], isQuestion: boolean): (chunk: Chunk, title: string) => Reading {
  const unspaced = clues.filter(({ letters }) => letters);
  const byTerm = new Map(clues.filter(({ letters }) => !letters).map((clue) => [clue.terms[0], clue]));
  const byPiece = new Map<string, Weighed[]>();
  const whole = weightOf(clues);

  function cluesIn(text: string): Weighed[] {
    const found = unspaced.filter(({ letters = "" }) => text.includes(letters));
    for (const piece of byTerm.size > 0 ? spacedPieces(text) : []) {
      let own = byPiece.get(piece);
      if (!own) {
        own = [];
        for (const term of spacedTerms(piece)) if (byTerm.has(term)) own.push(byTerm.get(term) as Weighed);
        byPiece.set(piece, own);
      }
      if (own.length > 0) found.push(...own);
    }
    return found;
  }

  // A note is many facts, a line each, so clues on one line count for more than clues that are spread over it.
  return ({ text, heading }, title) => {
    const above = cluesIn(normalized(`${title}\n${heading}`));
    const lines = normalized(text).split("\n").map(cluesIn);
    const found = [...above, ...lines.flat()];
    if (!found.some(({ isHint }) => isQuestion || !isHint)) return { relevance: 0, bestLine: 0 };
    const weights = lines.map((line) => weightOf([...above, ...line]));
    const best = Math.max(...weights);
    const repeats = 1 - 1 / Math.max(1, lines.filter((line) => line.length > 0).length);
    const brevity = 1 / (1 + text.length / 1000);
    const share = (0.6 * weightOf(found) + 0.4 * best) / whole;
    return { relevance: share * (0.9 + 0.05 * repeats + 0.05 * brevity), bestLine: weights.indexOf(best) };
  };
}

/** Each counts once. */
function weightOf(clues: Weighed[]): number {
  let sum = 0;
  for (const { weight } of new Set(clues)) sum += weight;
  return sum;
}
