import { wallClock } from "claw/sdk";
import { parseQuery } from "./query.ts";
import { freshness, scoreOf, snippetOf, varied } from "./ranking.ts";
import { closeReader, roughBest, type Weighed, weigh } from "./relevance.ts";
import { DEFAULT_MIN_SCORE, MAX_RESULTS, type Settings } from "./settings.ts";
import { type Store, titleOf } from "./store.ts";

export interface Search {
  query: string;
  maxResults?: number | undefined;
  minScore?: number | undefined;
}

export interface Result {
  path: string;
  startLine: number;
  endLine: number;
  score: number;
  snippet: string;
  source: "memory" | "sessions";
  citation?: string | undefined;
}

/** The cosines of the nearest chunks and of these, by id and the greatest first. Empty with no embeddings. */
export type Near = (also: number[]) => Promise<Map<number, number>>;

/** Enough that what has lapsed or faded leaves plenty. */
const ROUGH_CANDIDATES = 300;
const FADING_CANDIDATES = 1000;
/** A word that is in more chunks than this tells little, and listing them all would be most of a search's cost. */
const MOST_HOLDERS = 1000;
const LEAST_CANDIDATES = 24;
const MOST_CANDIDATES = 300;

/** Only the latest holders of a common word are listed, so an old chunk that has every word is looked for apart. */
async function together(store: Store, clues: Weighed[]): Promise<Weighed[]> {
  const present = clues.filter(({ isHint, holders }) => !isHint && holders.length > 0);
  const common = present.filter(({ isCommon }) => isCommon);
  if (common.length === 0 || present.length < 2) return [];
  const terms = present.flatMap((clue) => clue.terms);
  const [all] = await store.holders([{ terms, most: ROUGH_CANDIDATES }]);
  const weight = common.reduce((sum, clue) => sum + clue.weight, 0);
  return [{ terms, weight, holders: all?.ids ?? [], isHint: false, isCommon: false }];
}

export async function search(store: Store, settings: Settings, request: Search, near: Near): Promise<Result[]> {
  const { ranking, timeZone, hasCitations } = settings;
  const limit = Math.min(Math.max(1, Math.floor(request.maxResults ?? settings.maxResults)), MAX_RESULTS);
  const wanted = Math.min(Math.max(limit * ranking.candidateMultiplier, LEAST_CANDIDATES), MOST_CANDIDATES);
  const now = wallClock(Date.now(), timeZone);
  const fresh = (day: string | null): number => freshness(day, now.slice(0, 10), ranking.halfLifeDays);
  const shortlist = async (strengths: Map<number, number>): Promise<number[]> => {
    if (strengths.size === 0) return [];
    const current = await store.current([...strengths.keys()], now, ranking.halfLifeDays ? strengths.size : wanted);
    const faded = current.map(({ id, day }) => ({ id, strength: (strengths.get(id) ?? 0) * fresh(day) }));
    return faded
      .sort((one, other) => other.strength - one.strength)
      .slice(0, wanted)
      .map(({ id }) => id);
  };

  const query = parseQuery(request.query);
  const clues = weigh(
    query,
    await store.holders(
      query.clues.map(({ terms, weight }) => ({ terms, most: Math.ceil(Math.min(1, weight) * MOST_HOLDERS) })),
    ),
  );
  const read = closeReader(clues, query.isQuestion);
  const rough = roughBest(
    [...clues, ...(await together(store, clues))],
    query.isQuestion,
    ranking.halfLifeDays ? FADING_CANDIDATES : ROUGH_CANDIDATES,
  );
  const byWords = await shortlist(new Map(rough));
  const similarities = await near(byWords);
  const chunks = await store.chunks([...byWords, ...(await shortlist(similarities))]);

  const minScore = request.minScore ?? settings.minScore;
  const ranked = chunks
    .map((chunk) => {
      const reading = read(chunk, chunk.origin === "memory" ? titleOf(chunk.path) : "");
      const evidence = { ...reading, chunk, similarity: similarities.get(chunk.id) };
      const match = scoreOf(evidence, ranking);
      return { ...evidence, match, score: match * fresh(chunk.day) };
    })
    // Unless a least score was asked for, age only moves a note down.
    .filter(
      ({ match, score }) => match > 0 && (minScore === undefined ? match >= DEFAULT_MIN_SCORE : score >= minScore),
    )
    .sort((one, other) => other.score - one.score || other.chunk.id - one.chunk.id)
    .filter((found, index, all) => !all.slice(0, index).some((better) => isSameLine(better, found)));

  const chosen = ranking.mmrLambda === undefined ? ranked.slice(0, limit) : varied(ranked, ranking.mmrLambda, limit);
  return chosen.map(({ chunk, bestLine, score }) => {
    const rate = (text: string): number => read({ ...chunk, text }, "").relevance;
    // Where only the meaning matched, nothing says which lines did.
    const isBlind = rate(chunk.text.split("\n")[bestLine] ?? "") === 0;
    const { snippet, startLine, endLine } = isBlind
      ? { ...chunk, snippet: chunk.text }
      : snippetOf(chunk, bestLine, rate);
    const citation = `${chunk.path}#L${startLine}${endLine > startLine ? `-L${endLine}` : ""}`;
    const result = {
      path: chunk.path,
      startLine,
      endLine,
      score: Number(score.toPrecision(4)),
      snippet,
      source: chunk.origin,
    };
    return hasCitations ? { ...result, citation } : result;
  });
}

type Placed = { chunk: { path: string; startLine: number }; bestLine: number; relevance: number };

/** Chunks overlap, so two may have matched by the same line. */
function isSameLine(one: Placed, other: Placed): boolean {
  const lineOf = ({ chunk, bestLine }: Placed): number => chunk.startLine + bestLine;
  return other.relevance > 0 && one.chunk.path === other.chunk.path && lineOf(one) === lineOf(other);
}
