// One agent's memory settings, from both of OpenClaw's spellings, with the defaults filled in.
import type { Chunking } from "./chunks.ts";

export const DEFAULT_MIN_SCORE = 0.35;
export const MAX_RESULTS = 100;

export interface Ranking {
  isHybrid: boolean;
  /** The part of a score that comes from meaning. */
  vectorShare: number;
  candidateMultiplier: number;
  /** Absent while they are off. */
  mmrLambda: number | undefined;
  halfLifeDays: number | undefined;
}

export interface ExtraPath {
  path: string;
  pattern?: string | undefined;
}

export interface Settings {
  isEnabled: boolean;
  timeZone: string | undefined;
  hasCitations: boolean;
  sources: ("memory" | "sessions")[];
  extraPaths: ExtraPath[];
  usesVectors: boolean;
  /** Undefined leaves the choice to claw. */
  provider: string | undefined;
  fallback: string | undefined;
  dimensions: number | undefined;
  /** Another server may give other vectors for a model of the same name. */
  server: string | undefined;
  spareVectors: number;
  chunking: Chunking;
  isWatched: boolean;
  debounceMs: number;
  maxResults: number;
  minScore: number | undefined;
  ranking: Ranking;
}

function valueAt(tree: unknown, path: string): unknown {
  return path.split(".").reduce((value, key) => (value as Record<string, unknown> | undefined)?.[key], tree);
}

const agentsIn = (config: unknown): { id: string }[] => (valueAt(config, "agents.list") ?? []) as { id: string }[];

export function agentIds(config: unknown): string[] {
  const ids = agentsIn(config).map(({ id }) => id.toLowerCase());
  return ids.length > 0 ? ids : ["main"];
}

export function settingsOf(config: unknown, agentId: string): Settings {
  const agent = agentsIn(config).find(({ id }) => id.toLowerCase() === agentId);
  const layers = [
    valueAt(agent, "memory.search"),
    valueAt(agent, "memorySearch"),
    valueAt(config, "memory.search"),
    valueAt(config, "agents.defaults.memorySearch"),
  ];
  // The config's schema has checked each value's type.
  const read = <Value>(key: string): Value | undefined =>
    layers.map((layer) => valueAt(layer, key) as Value | undefined).find((value) => value !== undefined);
  const whileOn = (key: string, setting: string, usual: number): number | undefined =>
    read(`query.hybrid.${key}.enabled`) ? (read<number>(`query.hybrid.${key}.${setting}`) ?? usual) : undefined;

  const tokens = Math.min(Math.max(read<number>("chunking.tokens") ?? 400, 16), 8000);
  const vectorWeight = read<number>("query.hybrid.vectorWeight") ?? 0.7;
  const bothWeights = vectorWeight + (read<number>("query.hybrid.textWeight") ?? 0.3);
  const sources =
    read<Settings["sources"]>("sources") ?? (read("experimental.sessionMemory") ? ["memory", "sessions"] : []);
  const fallback = read<string>("fallback");
  return {
    isEnabled: read("enabled") ?? true,
    timeZone: valueAt(config, "agents.defaults.userTimezone") as string | undefined,
    hasCitations: valueAt(config, "memory.citations") !== "off",
    sources: sources.length > 0 ? sources : ["memory"],
    extraPaths: layers
      .flatMap((layer) => (valueAt(layer, "extraPaths") ?? []) as (string | ExtraPath)[])
      .map((extra) => (typeof extra === "string" ? { path: extra } : extra))
      .filter(({ path }) => path.trim() !== ""),
    usesVectors: read("provider") !== "none" && read("store.vector.enabled") !== false,
    provider: read("provider") === "auto" ? undefined : read("provider"),
    fallback: fallback === "none" ? undefined : fallback,
    dimensions: read("outputDimensionality"),
    server: read("remote.baseUrl"),
    spareVectors: read("cache.enabled") === false ? 0 : (read("cache.maxEntries") ?? 5000),
    chunking: { tokens, overlap: Math.min(read<number>("chunking.overlap") ?? 80, Math.floor(tokens / 2)) },
    isWatched: read("sync.watch") ?? true,
    debounceMs: read("sync.watchDebounceMs") ?? 250,
    maxResults: read("query.maxResults") ?? 6,
    minScore: read("query.minScore"),
    ranking: {
      isHybrid: read("query.hybrid.enabled") ?? true,
      vectorShare: bothWeights > 0 ? vectorWeight / bothWeights : 0.7,
      candidateMultiplier: read("query.hybrid.candidateMultiplier") ?? 4,
      mmrLambda: whileOn("mmr", "lambda", 0.7),
      halfLifeDays: whileOn("temporalDecay", "halfLifeDays", 30),
    },
  };
}
