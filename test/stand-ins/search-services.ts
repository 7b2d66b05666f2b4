// The search services, as sites for the pretend internet. Each refuses what its real one would.
import { text as readText } from "node:stream/consumers";

export const SEARCH_KEYS = {
  BRAVE_API_KEY: "brave-stand-in-key",
  TAVILY_API_KEY: "tvly-stand-in-key",
  PERPLEXITY_API_KEY: "pplx-stand-in-key",
};

const url = "https://tides.example/brest?a=1&b=2";
const json = (status, body) => ({ status, type: "application/json", body: JSON.stringify(body) });
const RANGES = [undefined, "day", "week", "month", "year"];

const site = (answer) => async (request, response) => {
  const { pathname: path, searchParams } = new URL(request.url, "https://site");
  const sent = await readText(request);
  const { status, type, body } = answer({
    ...request,
    headers: request.headers,
    path,
    query: Object.fromEntries(searchParams),
    body: sent && JSON.parse(sent),
  });
  response.writeHead(status, { "content-type": type }).end(body);
};

export function searchSites() {
  let braveCalls = 0;
  return {
    "api.search.brave.com": site(({ path, headers, query }) => {
      const refused = (status, code) => json(status, { type: "ErrorResponse", error: { status, code } });
      if (headers["x-subscription-token"] !== SEARCH_KEYS.BRAVE_API_KEY)
        return refused(422, "SUBSCRIPTION_TOKEN_INVALID");
      if (braveCalls++ === 0) return refused(429, "RATE_LIMITED");
      const isFresh = /^(p[dwmy]|\d{4}-\d\d-\d\dto\d{4}-\d\d-\d\d)$/.test(query.freshness ?? "pd");
      const isListed =
        /^([a-z]{2}|en-gb|pt-(br|pt)|zh-han[st])$/.test(query.search_lang ?? "en") && query.country !== "UK";
      if (path !== "/res/v1/web/search" || !isFresh || !isListed || query.count > 20) return refused(422, "VALIDATION");
      return json(200, {
        web: { results: [{ title: query.q, url, description: "High <strong>water</strong> &amp; low" }] },
      });
    }),
    "api.tavily.com": site(({ method, path, headers, body }) => {
      if (headers.authorization !== `Bearer ${SEARCH_KEYS.TAVILY_API_KEY}`)
        return json(401, { detail: { error: "Unauthorized" } });
      if (method !== "POST" || path !== "/search" || !RANGES.includes(body.time_range))
        return json(400, { detail: { error: "Invalid" } });
      return json(200, {
        query: body.query,
        results: [{ title: body.query, url, content: "High water & low", score: 0.9 }],
      });
    }),
    "api.perplexity.ai": site(({ path, headers, body }) => {
      if (headers.authorization !== `Bearer ${SEARCH_KEYS.PERPLEXITY_API_KEY}`)
        return json(401, { error: { code: 401 } });
      const isDate = /^\d\d?\/\d\d?\/\d{4}$/.test(body.search_after_date_filter ?? "1/1/2000");
      const isLanguage = (body.search_language_filter ?? []).every((code) => code.length === 2);
      if (path !== "/search" || !isDate || !isLanguage || !RANGES.includes(body.search_recency_filter))
        return json(422, { detail: [] });
      return json(200, { id: "1", results: [{ title: body.query, url, snippet: "High water & low", date: null }] });
    }),
    "searx.example": site(({ path, query }) =>
      path === "/search" && query.format === "json"
        ? json(200, {
            query: query.q,
            results: [{ title: query.q, url, content: "High water & low", publishedDate: null }],
          })
        : { status: 403, type: "text/html", body: "Forbidden" },
    ),
    "html.duckduckgo.com": site(({ query }) => {
      const result = (kind, title, target) => `<div class="result results_links ${kind}"><div class="result__body">
        <h2><a class="result__a" href="//duckduckgo.com/l/?uddg=${encodeURIComponent(target)}&amp;rut=1">${title}</a></h2>
        <a class="result__snippet" href="#">High <b>water</b> &amp; low</a></div></div>`;
      if (query.q === "robot") return { status: 202, type: "text/html", body: '<form id="challenge-form"></form>' };
      const body =
        result("result--ad", "An advertisement", "https://ads.example/") +
        result("web-result", query.q.replaceAll("&", "&amp;"), url);
      return { status: 200, type: "text/html", body };
    }),
  };
}
