// How well a chunk's words answer a query, in two steps: a rough one over the index, and a close look at the best.
import type { Chunk } from "./chunks.ts";
import type { Clue, Query } from "./query.ts";
import { normalized, spacedTermsOf } from "./terms.ts";

export interface Weighed extends Clue {
  /** The ids of the chunks that hold its terms. */
  holders: number[];
}

export interface Reading {
  /** From 0, for no match, to 1. */
  relevance: number;
  /** The line of the chunk that matches best, from 0. */
  bestLine: number;
}

/** A clue weighs more the rarer it is, as in BM25. One that is nowhere weighs as one that is in a single chunk. */
export function weigh({ clues }: Query, holders: number[][], chunkCount: number): Weighed[] {
  return clues.map((clue, index) => {
    const ids = holders[index] ?? [];
    const count = Math.max(1, ids.length);
    const rarity = Math.log(1 + (Math.max(0, chunkCount - count) + 0.5) / (count + 0.5));
    return { ...clue, holders: ids, weight: clue.weight * rarity };
  });
}

/** The `limit` chunks with the most weight of clues, as [id, weight]. Of equals, the one indexed last. */
export function roughBest(clues: Weighed[], isQuestion: boolean, limit: number): [number, number][] {
  const sums = new Map<number, number>();
  for (const { holders, weight, isHint } of clues.toSorted((one, other) => Number(one.isHint) - Number(other.isHint))) {
    for (const id of holders) {
      const sum = sums.get(id);
      if (sum !== undefined || !isHint || isQuestion) sums.set(id, (sum ?? 0) + weight);
    }
  }
  const least = Float64Array.from(sums.values()).sort().at(-limit) ?? 0;
  const best: [number, number][] = [];
  sums.forEach((sum, id) => {
    if (sum >= least) best.push([id, sum]);
  });
  return best.sort((one, other) => other[1] - one[1] || other[0] - one[0]).slice(0, limit);
}

function cluesIn(text: string, clues: Weighed[]): Weighed[] {
  const plain = normalized(text);
  const terms = clues.some(({ letters }) => !letters) ? spacedTermsOf(plain) : undefined;
  return clues.filter((clue) => (clue.letters ? plain.includes(clue.letters) : terms?.has(clue.terms[0] ?? "")));
}

const weightOf = (clues: Iterable<Weighed>): number => [...clues].reduce((sum, { weight }) => sum + weight, 0);

/** A note is many facts, a line each, so clues on one line count for more than clues that are spread over it. */
export function readClosely({ text, heading }: Chunk, title: string, clues: Weighed[], isQuestion: boolean): Reading {
  const above = cluesIn(`${title}\n${heading}`, clues);
  const lines = text.split("\n").map((line) => cluesIn(line, clues));
  const found = new Set([...above, ...lines.flat()]);
  if (![...found].some(({ isHint }) => isQuestion || !isHint)) return { relevance: 0, bestLine: 0 };
  const weights = lines.map((line) => weightOf(new Set([...above, ...line])));
  const best = Math.max(...weights);
  const repeats = 1 - 1 / Math.max(1, lines.filter((line) => line.length > 0).length);
  const brevity = 1 / (1 + text.length / 1000);
  const share = (0.6 * weightOf(found) + 0.4 * best) / weightOf(clues);
  return { relevance: share * (0.9 + 0.05 * repeats + 0.05 * brevity), bestLine: weights.indexOf(best) };
}
