import { wallClock } from "claw/sdk";
import { type Candidate, candidatesFor, holdersOf, type Meaning } from "./candidates.ts";
import { parseQuery } from "./query.ts";
import { scoreOf, snippetOf, varied } from "./ranking.ts";
import { closeReader, type Reading, roughBest, type Weighed, weigh } from "./relevance.ts";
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

type Found = Reading & { chunk: Candidate };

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
  const [all] = await holdersOf(store, [{ terms, most: ROUGH_CANDIDATES }]);
  const weight = common.reduce((sum, clue) => sum + clue.weight, 0);
  return [{ terms, weight, holders: all?.ids ?? [], isHint: false, isCommon: false }];
}

/** Chunks overlap, so two may have matched by the same line. */
function isSameLine(one: Found, other: Found): boolean {
  const lineOf = ({ chunk, bestLine }: Found): number => chunk.startLine + bestLine;
  return other.relevance > 0 && one.chunk.path === other.chunk.path && lineOf(one) === lineOf(other);
}

function resultOf({ chunk, bestLine }: Found, score: number, rate: (text: string) => number): Result {
  // Where only the meaning matched, nothing says which lines did.
  const isBlind = rate(chunk.text.split("\n")[bestLine] ?? "") === 0;
  const { snippet, startLine, endLine } = isBlind
    ? { ...chunk, snippet: chunk.text }
    : snippetOf(chunk, bestLine, rate);
  const { path, origin: source } = chunk;
  const citation = `${path}#L${startLine}${endLine > startLine ? `-L${endLine}` : ""}`;
  return { path, startLine, endLine, score: Number(score.toPrecision(4)), snippet, source, citation };
}

export async function search(store: Store, settings: Settings, request: Search, meaning?: Meaning): Promise<Result[]> {
  const { ranking, timeZone, hasCitations } = settings;
  const { halfLifeDays, mmrLambda, candidateMultiplier } = ranking;
  const limit = Math.min(Math.max(1, Math.floor(request.maxResults ?? settings.maxResults)), MAX_RESULTS);

  const query = parseQuery(request.query);
  const wanted = query.clues.map(({ terms, weight }) => ({
    terms,
    most: Math.ceil(Math.min(1, weight) * MOST_HOLDERS),
  }));
  const clues = weigh(query, await holdersOf(store, wanted));
  const roughClues = [...clues, ...(await together(store, clues))];
  const candidates = await candidatesFor(store, {
    now: wallClock(Date.now(), timeZone),
    halfLifeDays,
    limit: Math.min(Math.max(limit * candidateMultiplier, LEAST_CANDIDATES), MOST_CANDIDATES),
    byWords: roughBest(roughClues, query.isQuestion, halfLifeDays ? FADING_CANDIDATES : ROUGH_CANDIDATES),
    meaning,
  });

  const read = closeReader(clues, query.isQuestion);
  const minScore = request.minScore ?? settings.minScore;
  const ranked = candidates
    .flatMap((chunk) => {
      const reading = read(chunk, chunk.origin === "memory" ? titleOf(chunk.path) : "");
      const evidence = { ...reading, chunk, similarity: chunk.similarity ?? undefined };
      const match = scoreOf(evidence, ranking);
      const score = match * chunk.freshness;
      // Unless a least score was asked for, age only moves a note down.
      const isEnough = minScore === undefined ? match >= DEFAULT_MIN_SCORE : score >= minScore;
      return match > 0 && isEnough ? { ...evidence, score } : [];
    })
    .sort((one, other) => other.score - one.score || other.chunk.id - one.chunk.id)
    .filter((found, index, all) => !all.slice(0, index).some((better) => isSameLine(better, found)));

  const chosen = mmrLambda === undefined ? ranked.slice(0, limit) : varied(ranked, mmrLambda, limit);
  return chosen.map((found) => {
    const result = resultOf(found, found.score, (text) => read({ ...found.chunk, text }, "").relevance);
    return hasCitations ? result : { ...result, citation: undefined };
  });
}
