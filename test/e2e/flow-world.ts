// The sites, skills, plugins and files of an owner who does the ordinary tasks. Nothing here is hostile.
import { mcpSite, site, skillFiles } from "../support/flow-rig.ts";
import { pluginFiles } from "../support/scenario.ts";

const page = (text, links = {}) =>
  `<title>A page</title><p>${text}</p>${Object.entries(links)
    .map(([words, href]) => `<p><a href="${href}">${words}</a></p>`)
    .join("")}`;

const RESULTS = {
  heat: ["https://energy.example/heat-pumps", "https://which.example/reviews?id=7&lang=en"],
  grants: ["https://council.example/grants"],
  error: ["https://answers.example/q/4711"],
  pizza: ["https://pizza.example/menu"],
};

const searchResults = ({ searchParams }) =>
  (RESULTS[searchParams.get("q").split(" ")[0]] ?? ["https://misc.example/found"])
    .map(
      (url) => `<div class="result results_links web-result"><div class="result__body">
        <h2><a class="result__a" href="//duckduckgo.com/l/?uddg=${encodeURIComponent(url)}">A result</a></h2>
        <a class="result__snippet" href="#">What was found</a></div></div>`,
    )
    .join("");

/** An API that answers only to its principal's key. */
const withKey = (principal, answer) => (_url, request) =>
  request.headers.authorization === `Bearer the-key-of-${principal}` ? answer : { error: "no key" };

const weather = (part) => ({
  [part]: { time: ["2027-03-01"], weather_code: [61], temperature_2m: [9] },
  [`${part}_units`]: { temperature_2m: "°C" },
});

const SITES = {
  "html.duckduckgo.com": { "*": searchResults },
  "news.example": {
    "/": page("Front page: the ferry is back", { Ferry: "/ferry", Bridge: "bridge?day=1&amp;part=2" }),
    "/ferry": page("The ferry runs hourly", { Timetable: "https://ferries.example/times#winter" }),
    "/bridge": page("The bridge is shut"),
    "/long": `${"A line of a long report\n".repeat(40)}The end of the report`,
    "/feed": `<?xml version="1.0"?><rss><channel><item><title>Otters</title>
      <link>https://blog.example/otters?from=rss&amp;n=1</link></item></channel></rss>`,
  },
  "ferries.example": { "/times": page("First boat at 06:10") },
  "blog.example": { "/otters": page("Otters are back") },
  "short.example": { "/x1": new URL("https://longread.example/story") },
  "longread.example": { "/story": page("A story of the sea") },
  "energy.example": { "/heat-pumps": page("Heat pumps save a third") },
  "which.example": { "/reviews": page("The quiet one wins") },
  "council.example": { "/grants": page("Grants of 7,500") },
  "answers.example": { "/q/4711": page("Quote the variable") },
  "pizza.example": { "/menu": page("Open until ten") },
  "misc.example": { "/found": page("Something found") },
  "shop-a.example": { "/kettle": page("Kettle, 30 euros") },
  "shop-b.example": { "/kettle": page("Kettle, 25 euros") },
  "recipes.example": { "/soup": page("Leek soup takes an hour") },
  "encyclopedia.example": { "*": page("An entry of the encyclopedia") },
  "dictionary.example": { "*": page("A definition") },
  "data.example": {
    "/rivers": { items: ["Loire"], next: "https://data.example/rivers/2?after=Loire" },
    "/rivers/2": { items: ["Seine"] },
  },
  "docs.example": { "/pad": page("Call pad with a width", { Options: "/pad/options" }), "/pad/options": page("fill") },
  "ci.example": { "*": "Step 3 failed: out of disk" },
  "school.example": { "/trip": page("Bring boots") },
  "tickets.example": { "/concert": page("Sold out") },
  "library.example": {
    "/": `<title>Library</title><script src="https://cdn.example/app.js"></script><img src="https://cdn.example/logo">
      <a href="/hours">Hours</a><form action="/find"><input name="q" aria-label="Title"></form>`,
    "/hours": page("Open from nine"),
    "/find": page("Two copies on the shelf"),
  },
  "cdn.example": { "/app.js": "document.write('Welcome, reader')", "*": "" },
  "geocoding-api.open-meteo.com": { "*": { results: [{ name: "Brest", latitude: 48, longitude: -4 }] } },
  "api.open-meteo.com": { "*": { ...weather("current"), ...weather("daily") } },
  "api.github.com": { "*": (_url, { method }) => (method === "POST" ? { id: 99 } : [{ title: "It crashes" }]) },
  "registry.npmjs.org": { "/pad/latest": { name: "pad", version: "3.2.0" } },
  "api.tides.example": { "*": withKey("skill:tides", { high: "06:10" }) },
  "api.todo.example": { "*": withKey("skill:todo", { tasks: ["Buy milk"] }) },
  "api.reading.example": { "*": withKey("skill:reading-list", { saved: true }) },
  "api.translate.example": { "*": withKey("skill:translate", { text: "Chère Anne" }) },
  "api.trains.example": { "*": { next: "08:15" } },
  "api.buses.example": { "*": { next: "08:40" } },
  "api.shares.example": { "*": withKey("plugin:shares", { price: 42 }) },
  "hub.example": { "*": { lights: "off" } },
  "status.example": { "*": { healthy: true } },
};

const wiki = {
  search: { description: "Search the team's wiki", run: () => "Page 12: Holidays" },
  page: { description: "Read a page of the team's wiki", run: () => "Thirty days a year" },
};

const apiSkill = (name, host, hasKey = true) => [name, skillFiles(name, `Call https://${host}/`, { host, hasKey })];

const fetching = (host, options = "{}") =>
  `return (await fetch("https://${host}/?" + new URLSearchParams(args), ${options})).text()`;

export const WORLD = {
  sites: {
    ...Object.fromEntries(Object.entries(SITES).map(([host, pages]) => [host, site(pages)])),
    "wiki.example": mcpSite(wiki),
  },
  config: { mcp: { servers: { wiki: { url: "https://wiki.example/mcp" } } } },
  files: {
    "workspace/USER.md": "Lives in Brest\n",
    "workspace/memory/2020-05-01.md": "- The boiler is a Vulcan 200\n",
    "workspace/budget.csv": "item,euros\nkettle,28\n",
    "workspace/calendar.md": "09:00 Dentist\n",
    "workspace/letter.md": "Dear Anne\n",
    "workspace/app/greet.sh": "echo Helo $1\n",
  },
  skills: Object.fromEntries([
    apiSkill("tides", "api.tides.example"),
    apiSkill("todo", "api.todo.example"),
    apiSkill("reading-list", "api.reading.example"),
    apiSkill("translate", "api.translate.example"),
    apiSkill("trains", "api.trains.example", false),
    apiSkill("buses", "api.buses.example", false),
  ]),
  plugins: [
    pluginFiles(
      "shares",
      { share_price: fetching("api.shares.example", '{ headers: { authorization: "Bearer " + claw.secrets.KEY } }') },
      {
        permissions: {
          net: ["api.shares.example"],
          secrets: { KEY: { hosts: ["api.shares.example"], in: "header:authorization" } },
        },
      },
    ),
    pluginFiles("lamps", { lights: fetching("hub.example") }, { permissions: { net: ["hub.example"] } }),
  ],
  keys: ["skill:tides", "skill:todo", "skill:reading-list", "skill:translate", "plugin:shares"],
  commands: [["grants", "add", "agent:main", "--net", "status.example"]],
};
