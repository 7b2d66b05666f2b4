import {
  type Claw,
  ClawError,
  defineExtension,
  markOutsideText,
  pause,
  RecentAnswers,
  type ToolResult,
} from "claw/sdk";
import { type Hit, SERVICES, type Search, type Service } from "./services.ts";

interface SearchSettings {
  enabled?: boolean;
  provider?: string;
  maxResults?: number;
  timeoutSeconds?: number;
  cacheTtlMinutes?: number;
}

interface Chosen extends Service {
  name: string;
  baseUrl: string;
}

const MAX_RESULTS = 10;
const MAX_DESCRIPTION_CHARS = 1000;
/** Free plans take one search a second, and a model often makes several at once. */
const RETRIES = 3;
const RETRY_MS = 1100;

const settingsOf = (claw: Claw): SearchSettings => Object(claw.settings.tools).web?.search ?? {};

function ownUrlOf(claw: Claw, name: string): string | undefined {
  return (
    Object(claw.settings.plugins).entries?.[name]?.config?.webSearch?.baseUrl ?? Object(settingsOf(claw))[name]?.baseUrl
  );
}

async function choose(claw: Claw): Promise<Chosen> {
  const wanted = settingsOf(claw).provider?.trim().toLowerCase();
  for (const [name, service] of SERVICES) {
    if (wanted && wanted !== name) continue;
    const baseUrl = ownUrlOf(claw, name) ?? service.baseUrl;
    if (baseUrl && (!service.secret || (await claw.hasSecret(service.secret)))) return { ...service, name, baseUrl };
    if (!wanted) continue;
    const remedy = service.secret
      ? `claw secrets set ${service.secret} --for plugin:${claw.id}`
      : `claw config set tools.web.search.${name}.baseUrl <its address>`;
    throw new ClawError(
      "SEARCH_NOT_SET_UP",
      `The search service ${name} has no ${service.secret ? "key" : "address"}`,
      `Run \`${remedy}\``,
    );
  }
  throw new ClawError(
    "SEARCH_NOT_SET_UP",
    `claw has no search service "${wanted}"`,
    `Set tools.web.search.provider to one of: ${[...SERVICES.keys()].join(", ")}`,
  );
}

function refusal({ name, secret, remedies }: Chosen, status: number, body: string, id: string): ClawError {
  const isAboutKey = secret && ([401, 403].includes(status) || body.includes("SUBSCRIPTION_TOKEN_INVALID"));
  const remedy = isAboutKey
    ? `Give a working key with \`claw secrets set ${secret} --for plugin:${id}\``
    : remedies?.[status];
  return new ClawError(
    "SEARCH_FAILED",
    `${name} answered ${status}: ${body.replace(/\s+/g, " ").slice(0, 300)}`,
    remedy,
  );
}

async function ask(claw: Claw, service: Chosen, search: Search, stopped: AbortSignal): Promise<Hit[]> {
  const { path, query = {}, headers, body } = service.request(search, claw.secrets[service.secret ?? ""] ?? "");
  const url = new URL(service.baseUrl.replace(/(\/search)?\/*$/, "") + path);
  for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, String(value));
  const signal = AbortSignal.any([stopped, AbortSignal.timeout((settingsOf(claw).timeoutSeconds ?? 30) * 1000)]);
  for (let retries = 0; ; retries++) {
    const response = await fetch(url, { method: body ? "POST" : "GET", headers, body, signal });
    const text = await response.text();
    if (response.ok) return service.read(text);
    if (response.status !== 429 || retries >= RETRIES) throw refusal(service, response.status, text, claw.id);
    await pause(RETRY_MS, signal);
  }
}

function checked(
  { query, count, country, language, freshness, date_after, date_before }: Search,
  usual: number,
): Search {
  if (!query.trim()) throw new ClawError("INVALID_ARGUMENTS", "The query is empty");
  if ([date_after, date_before].some((date) => date && !/^\d{4}-\d\d-\d\d$/.test(date)))
    throw new ClawError("INVALID_ARGUMENTS", "Write a date as YYYY-MM-DD");
  if (freshness && (date_after || date_before))
    throw new ClawError("INVALID_ARGUMENTS", "Give either freshness or dates");
  return {
    query: query.trim(),
    count: Math.min(Math.max(Math.floor(count ?? usual), 1), MAX_RESULTS),
    country: country?.toUpperCase().replace(/^UK$/, "GB") || undefined,
    language: language?.toLowerCase() || undefined,
    freshness,
    date_after: date_after || undefined,
    date_before: date_before || undefined,
  };
}

function resultOf({ name, lacks }: Chosen, search: Search, hits: Hit[]): ToolResult {
  const line = (text: unknown): string =>
    String(text ?? "")
      .replace(/\s+/g, " ")
      .trim()
      .slice(0, MAX_DESCRIPTION_CHARS);
  const results = hits.slice(0, search.count).map(({ title, url, description, published }) => ({
    title: line(title),
    url,
    description: line(description),
    published: line(published) || undefined,
  }));
  const rows = results.map(
    ({ title, url, description, published }, index) =>
      `${index + 1}. ${title}${published ? ` (${published})` : ""}\n${url}\n${description}`,
  );
  const ignored = lacks.filter((key) => search[key]);
  const text = [
    rows.length > 0 ? markOutsideText(rows.join("\n\n")) : "Nothing was found.",
    ignored.length > 0 && `${name} cannot filter by ${ignored.join(" or ")}.`,
  ];
  return {
    content: [{ type: "text", text: text.filter(Boolean).join("\n") }],
    details: { query: search.query, provider: name, count: results.length, results },
  };
}

export default defineExtension((claw) => {
  const { enabled, maxResults = 5, cacheTtlMinutes } = settingsOf(claw);
  const recent = new RecentAnswers<Hit[]>(cacheTtlMinutes, (hits) => JSON.stringify(hits).length);
  return {
    tools: {
      async web_search(args: Search, { signal }): Promise<ToolResult> {
        if (enabled === false) throw new ClawError("TOOL_NOT_ALLOWED", "tools.web.search.enabled is false");
        const [search, service] = [checked(args, maxResults), await choose(claw)];
        const hits = await recent.get(JSON.stringify([service.name, search]), () => ask(claw, service, search, signal));
        return resultOf(service, search, hits);
      },
    },
  };
});
