import { once } from "node:events";
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { pdf } from "../extensions/media-files.ts";
import { startInternet } from "../stand-ins/internet.ts";
import { SEARCH_KEYS, searchSites } from "../stand-ins/search-services.ts";
import { onEnd, shared } from "../support/lifetime.ts";
import { call, sharedChats } from "../support/scenario.ts";

const LONG = Array.from({ length: 60 }, (_, index) => `line ${index} 😀`).join("\n");
const ARTICLE = `<nav>A menu</nav><article>${`<p>${"A sentence about the tide, long enough to count. ".repeat(9)}</p>`.repeat(3)}</article>`;

function pages(request, response) {
  const { pathname, searchParams } = new URL(request.url, "https://site");
  const send = (type, body, headers = {}) => response.writeHead(200, { "content-type": type, ...headers }).end(body);
  const routes = {
    "/": () => send("text/html", ARTICLE),
    "/chinese": () => send("text/html; charset=gbk", Buffer.from("babcd6dd", "hex")),
    "/long": () => send("text/plain", LONG),
    "/paper": () => send("application/pdf", pdf(["The first page", "The second page"])),
    "/bomb": () => send("text/plain", gzipSync(Buffer.alloc(50_000_000, "a")), { "content-encoding": "gzip" }),
    "/stall": () => response.writeHead(200).write("<p>"),
    "/to": () => response.writeHead(302, { location: searchParams.get("url") ?? "/to" }).end(),
  };
  (routes[pathname] ?? (() => response.writeHead(404).end("<p>No such tide</p>")))();
}

const internet = shared(async () => {
  const started = await startInternet({
    "news.example": pages,
    "www.news.example": pages,
    "other.example": pages,
    ...searchSites(),
  });
  onEnd(() => started.close());
  return started;
});
const parts = sharedChats(async () => ({ env: (await internet()).env }));

async function tools() {
  const { client, home } = await parts();
  const use = async (name, args) => (await client.say(call(name, args))).text;
  const set = (key, value) => home.arrange(["config", "set", key, JSON.stringify(value)]);
  return {
    home,
    set,
    fetched: (url, args = {}) => use("web_fetch", { url, ...args }),
    search: (args) => use("web_search", args),
  };
}

describe("web_fetch", () => {
  test("reads any public page, in its charset, and a PDF, with no question asked", async () => {
    const { fetched } = await tools();
    expect(await fetched("https://news.example/")).toMatch(/<outside-\w+ [^>]*>\nA sentence about the tide/);
    expect(await fetched("https://news.example/to?url=/chinese")).toContain("杭州");
    expect(await fetched("https://news.example/paper")).toContain("[Page 2]\nThe second page");
    expect(await fetched("https://news.example/gone")).toMatch(/answered 404.*No such tide/s);
  });

  test("runs in a process that no other extension shares", async () => {
    const { client } = await parts();
    await (await tools()).fetched("https://news.example/");
    const { sandboxes } = await client.request("status", {});
    const { pid } = sandboxes.find(({ id }) => id === "web");
    expect(sandboxes.length).toBeGreaterThan(1);
    expect(sandboxes.filter((each) => each.pid === pid)).toMatchObject([{ id: "web", state: "running" }]);
  });

  test("gives a long text in pages that add up, from one download", async () => {
    const { fetched } = await tools();
    let [whole, offset] = ["", 0];
    while (!Number.isNaN(offset)) {
      const page = await fetched("https://news.example/long#top", { maxChars: 203, offset });
      whole += /<outside-[^>]*>\n(.*)\n<\/outside/s.exec(page)[1];
      offset = Number(/with offset (\d+)/.exec(page)?.[1]);
    }
    expect(whole).toBe(LONG);
    expect((await internet()).requests.filter(({ url }) => url === "/long")).toHaveLength(1);
  });

  test("reaches a loopback address, directly or by a redirect, only once the owner names it", async () => {
    const { fetched, home } = await tools();
    let visits = 0;
    const server = createServer((_, response) => response.end(`Visit ${++visits}`));
    await once(server.listen(0, "127.0.0.1"), "listening");
    onEnd(() => server.close().closeAllConnections());
    const host = `127.0.0.1:${server.address().port}`;
    const ways = [`http://${host}/`, `https://news.example/to?url=http://${host}/`];
    for (const url of ways) expect(await fetched(url)).toContain(`claw grants add plugin:web --net ${host}`);
    expect(await fetched(`http://localhost:${server.address().port}/`)).toContain("claw grants add");
    expect(await fetched("file:///etc/passwd")).toContain("not a web address");
    expect(visits).toBe(0);
    await home.arrange(["grants", "add", "plugin:web", "--net", host]);
    for (const url of ways) expect(await fetched(url)).toContain("Visit");
  });

  test("keeps to its limits on redirects, size and time", async () => {
    const { fetched, set } = await tools();
    expect(await fetched("https://news.example/to")).toContain("redirects more than 3 times");
    expect(await fetched("https://news.example/bomb", { offset: 1_999_990 })).toMatch(
      /2000000 characters.*past the limit on size/s,
    );
    await set("tools.web.fetch.timeoutSeconds", 1);
    expect(await fetched("https://news.example/stall")).toContain("did not finish within 1 s");
    await set("tools.web.fetch.timeoutSeconds", 30);
  });

  test("the owner's list of domains holds for subdomains, redirects and what was cached", async () => {
    const { fetched, set } = await tools();
    expect(await fetched("https://other.example/")).toContain("about the tide");
    await set("tools.web.allowedDomains", ["https://News.example/"]);
    expect(await fetched("https://www.news.example/")).toContain("about the tide");
    for (const url of ["https://other.example/", "https://news.example/to?url=https://other.example/"])
      expect(await fetched(url)).toContain("--net other.example");
  });
});

describe("web_search", () => {
  const query = "tides & times?";
  const found = `1. ${query}\nhttps://tides.example/brest?a=1&b=2\nHigh water & low\n</outside`;

  test("works with no key, leaves out advertisements, and says what it cannot do", async () => {
    const { search } = await tools();
    expect(await search({ query })).toContain(found);
    expect(await search({ query, country: "fr" })).toContain("duckduckgo cannot filter by country");
    expect(await search({ query: "robot" })).toContain("for a robot");
  });

  test("a chosen service with no key, or a wrong one, names the command that mends it", async () => {
    const { search, set } = await tools();
    await set("tools.web.search.provider", "Brave");
    const remedy = "claw secrets set BRAVE_API_KEY --for plugin:web-search";
    expect(await search({ query })).toContain(remedy);
    await set("tools.web.search.apiKey", "a-wrong-key-for-brave");
    expect(await search({ query })).toContain(remedy);
  });

  test.each([
    ["brave", "plugins.entries.brave.config.webSearch.apiKey", SEARCH_KEYS.BRAVE_API_KEY],
    ["tavily", "tools.web.search.tavily.apiKey", SEARCH_KEYS.TAVILY_API_KEY],
    ["perplexity", "tools.web.search.perplexity.apiKey", SEARCH_KEYS.PERPLEXITY_API_KEY],
    ["searxng", "plugins.entries.searxng.config.webSearch.baseUrl", "https://searx.example/"],
  ])("%s takes its filters, set up by %s", async (provider, key, value) => {
    const { search, set } = await tools();
    await set(key, value);
    await set("tools.web.search.provider", provider);
    for (const filters of [
      { freshness: "week", count: 50 },
      { date_after: "2027-01-05", language: "en-US", country: "uk" },
    ])
      expect(await search({ query, ...filters })).toContain(found);
    expect((await internet()).requests.at(-1).host).toContain(provider.slice(0, 5));
  });
});
