// Each search service's request and answer.
import { ClawError } from "claw/sdk";
import { DomUtils, parseDocument } from "htmlparser2";

export interface Search {
  query: string;
  count: number;
  country?: string | undefined;
  language?: string | undefined;
  freshness?: "day" | "week" | "month" | "year" | undefined;
  /** YYYY-MM-DD. */
  date_after?: string | undefined;
  date_before?: string | undefined;
}

export interface Hit {
  title: string;
  url: string;
  description: string;
  published?: string | undefined;
}

export interface Service {
  /** Absent for one that the owner hosts. */
  baseUrl?: string;
  secret?: string;
  /** The arguments that it cannot filter by. */
  lacks: (keyof Search)[];
  request(
    search: Search,
    key: string,
  ): { path: string; query?: object; headers?: Record<string, string>; body?: string };
  /** By status. */
  remedies?: Record<number, string>;
  read(body: string): Hit[];
}

type Row = Record<string, string | undefined>;

const plain = (html: string | undefined): string => DomUtils.textContent(parseDocument(html ?? ""));

function parsed(body: string): { results?: unknown; web?: { results?: unknown } } {
  try {
    return Object(JSON.parse(body));
  } catch {
    throw new ClawError("SEARCH_FAILED", "The search service's answer is not JSON", "Check its baseUrl in the config");
  }
}

function rowsIn(list: unknown): Row[] {
  return Array.isArray(list) ? list.filter((row) => typeof row?.url === "string") : [];
}

function posting(key: string, body: object): ReturnType<Service["request"]> {
  return {
    path: "/search",
    headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
    body: JSON.stringify(body),
  };
}

/** A model may say "en-US" where a service takes only "en". */
const withoutRegion = (language: string): string => language.replace(/[-_].*/, "");

/** Brave refuses any country or language that is not on its lists, in its own spelling. */
const BRAVE_LANGUAGES = new Map(
  Object.entries({ zh: "zh-hans", "zh-tw": "zh-hant", "zh-hk": "zh-hant", ja: "jp", pt: "pt-br", no: "nb" }),
);

function braveLanguage(language: string): string {
  if (["en-gb", "pt-pt", "zh-hant"].includes(language)) return language;
  return BRAVE_LANGUAGES.get(language) ?? BRAVE_LANGUAGES.get(withoutRegion(language)) ?? withoutRegion(language);
}

const brave: Service = {
  baseUrl: "https://api.search.brave.com",
  secret: "BRAVE_API_KEY",
  lacks: [],
  request({ query: q, count, country, language = "", freshness, date_after: after, date_before: before }, key) {
    const span = (after || before) && `${after ?? "1970-01-01"}to${before ?? new Date().toISOString().slice(0, 10)}`;
    const query = {
      q,
      count,
      country,
      search_lang: braveLanguage(language),
      freshness: span || (freshness && `p${freshness[0]}`),
    };
    return { path: "/res/v1/web/search", query, headers: { "x-subscription-token": key, accept: "application/json" } };
  },
  remedies: { 422: "Try without country and language, and with at most 50 words" },
  read: (body) =>
    rowsIn(parsed(body).web?.results).map(({ title, url = "", description, age }) => ({
      title: plain(title),
      url,
      description: plain(description),
      published: age,
    })),
};

const tavily: Service = {
  baseUrl: "https://api.tavily.com",
  secret: "TAVILY_API_KEY",
  // It takes a country only by a name from its own list.
  lacks: ["country", "language"],
  request: ({ query, count, freshness, date_after, date_before }, key) =>
    posting(key, { query, max_results: count, time_range: freshness, start_date: date_after, end_date: date_before }),
  remedies: { 432: "The plan's limit is reached", 433: "The spending limit is reached" },
  read: (body) =>
    rowsIn(parsed(body).results).map(({ title = "", url = "", content = "", published_date }) => ({
      title,
      url,
      description: content,
      published: published_date,
    })),
};

const monthFirst = (date: string | undefined): string | undefined =>
  date?.replace(/^(\d+)-0?(\d+)-0?(\d+)$/, "$2/$3/$1");

const perplexity: Service = {
  baseUrl: "https://api.perplexity.ai",
  secret: "PERPLEXITY_API_KEY",
  lacks: [],
  request: ({ query, count, country, language, freshness, date_after, date_before }, key) =>
    posting(key, {
      query,
      country,
      max_results: count,
      max_tokens_per_page: 256,
      search_recency_filter: freshness,
      search_language_filter: language ? [withoutRegion(language)] : undefined,
      search_after_date_filter: monthFirst(date_after),
      search_before_date_filter: monthFirst(date_before),
    }),
  read: (body) =>
    rowsIn(parsed(body).results).map(({ title = "", url = "", snippet = "", date }) => ({
      title,
      url,
      description: snippet,
      published: date,
    })),
};

const searxng: Service = {
  lacks: ["country", "date_after", "date_before"],
  request: ({ query: q, language, freshness }) => ({
    path: "/search",
    query: { q, language, time_range: freshness, format: "json" },
  }),
  remedies: { 403: "Add json to search.formats in its settings.yml" },
  read: (body) =>
    rowsIn(parsed(body).results).map(({ title = "", url = "", content = "", publishedDate }) => ({
      title,
      url,
      description: content,
      published: publishedDate,
    })),
};

type FindAll = typeof DomUtils.findAll;

function classed(name: string, within: Parameters<FindAll>[1]): ReturnType<FindAll> {
  return DomUtils.findAll(({ attribs }) => attribs.class?.split(" ").includes(name) ?? false, within);
}

/** It has no API, so this reads the page that it serves to browsers without scripts. */
const duckduckgo: Service = {
  baseUrl: "https://html.duckduckgo.com",
  lacks: ["country", "language", "date_after", "date_before"],
  request: ({ query: q, freshness }) => ({
    path: "/html/",
    query: { q, df: freshness?.[0] },
    headers: { "user-agent": "Mozilla/5.0 (compatible; claw)" },
  }),
  read(body) {
    const page = parseDocument(body);
    if (DomUtils.getElementById("challenge-form", page)) {
      throw new ClawError(
        "SEARCH_FAILED",
        "DuckDuckGo takes this machine for a robot",
        "Try later, or set up a service with a key: see docs/web.md",
      );
    }
    return classed("result", page).flatMap((result) => {
      const [link] = classed("result__a", result);
      const target = URL.parse(link?.attribs.href ?? "", "https://duckduckgo.com");
      if (!link || !target || result.attribs.class?.includes("result--ad")) return [];
      const description = DomUtils.textContent(classed("result__snippet", result));
      return { title: DomUtils.textContent(link), url: target.searchParams.get("uddg") ?? target.href, description };
    });
  },
};

/** With none chosen, the first that is set up. */
export const SERVICES = new Map(Object.entries({ brave, perplexity, tavily, searxng, duckduckgo }));
