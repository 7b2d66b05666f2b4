import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { isBlank, normalize, serversIn } from "../../../clients/cli/commands/mcp-paste.ts";
import { buildToolset } from "../../../core/context/toolset.ts";
import { placeFolders } from "../../../core/host/container/folders.ts";
import { prefixOf, saveList, toolIds } from "../../../core/host/found/store.ts";
import { Home } from "../../../core/host/home.ts";
import { readEntry, replaceSecrets } from "../../../core/host/instances/entry.ts";
import { ownFolders } from "../../../core/host/instances/own-folders.ts";
import { resolveAgent } from "../../../core/state/agents.ts";
import { createHome } from "../../support/gateway.ts";
import { onEnd } from "../../support/lifetime.ts";
import { tempFolder } from "../../support/temp.ts";

const KEY = "sk-planted-0123456789abcdef";
const TIME = '{"command": "uvx", "args": ["mcp-server-time"]}';

function opened(config = {}) {
  const home = new Home(createHome({ config }).env);
  onEnd(() => home.db.close());
  return home;
}

describe("what people paste", () => {
  test.each([
    `{"mcpServers": {"time": ${TIME}}}`,
    `\ufeff{\r\n  // Claude Desktop\r\n  "mcpServers": {\r\n    ...\r\n    "time": ${TIME},\r\n  },\r\n}\r\n`,
    `Add this:\n\`\`\`json\n{"mcp": {"inputs": [], "servers": {"time": ${TIME}}}}\n\`\`\`\n`,
    `"mcpServers": {"time": ${TIME}}`,
    `"time": ${TIME},`,
    '{"time": {"command": "uvx mcp-server-time", "autoApprove": []}}',
    '{"time": {"type": "stdio", "command": "cmd", "args": ["/c", "uvx", "mcp-server-time"]}}',
    '{"mcp": {"time": {"type": "local", "command": ["uvx", "mcp-server-time"]}}}',
  ])("%j is the same server", (text) => {
    const servers = serversIn(text).map(([name, given]) => [name, normalize(given, () => false).entry]);
    expect(servers).toEqual([["time", JSON.parse(TIME)]]);
  });

  test.each([
    ["{“time”: {}}", /typographic quotes/],
    ['{"mcpServers": {}}', /names no server/],
    ['{"time": {"args": []}}', /neither/],
    [TIME, /no name/],
    ['{"a": {"command": "a | b"}}', /shell script/],
    ['{"a": {"command": "a", "args": "b"}}', /list of texts/],
  ])("%j is refused with the cause", (text, cause) => {
    expect(() => serversIn(text).map(([, given]) => normalize(given, () => false))).toThrow(cause);
  });

  test("a README's stand-in for a key is not taken for one", () => {
    expect(
      ["<YOUR_TOKEN>", "your-api-key", "API_KEY_HERE", "xoxb-...", "ghp_xxxxxxxx"].filter((each) => !isBlank(each)),
    ).toEqual([]);
    expect(isBlank(KEY)).toBe(false);
  });

  test("with no gateway, from standard input, it is saved without its keys, and folders wait for consent", async () => {
    const [home, folder] = [createHome(), tempFolder()];
    const env = { API_KEY: KEY, OTHER_TOKEN: "<YOUR_TOKEN>", MODE: "on" };
    const input = JSON.stringify({
      mcpServers: { "My Files": { command: "npx", args: ["-y", "files", folder], env } },
    });
    const { code, stdout, stderr } = await home.warm(["mcp", "add"], { input });
    expect(code, stderr).toBe(0);
    expect(stdout).toContain("claw secrets set OTHER_TOKEN --for mcp:my-files");
    expect(stderr).toContain(`claw grants add mcp:my-files --folder ${folder}:rw`);
    expect(home.query("SELECT * FROM grants")).toEqual([]);
    expect(home.read("credentials/secrets/mcp+my-files+API_KEY")).toBe(KEY);
    const shown = JSON.parse((await home.warm(["mcp", "show", "My Files", "--json"])).stdout);
    expect(shown).toMatchObject({ status: "unlisted", entry: { env: { API_KEY: "{{API_KEY}}", MODE: "on" } } });
    expect(home.read("openclaw.json")).not.toContain(KEY);
  });
});

test("a key is found in variables, headers, arguments and the query, and plain settings stay", () => {
  const hide = (entry) => replaceSecrets(readEntry(entry), ({ name, place = "" }) => `<${name} ${place}>`);
  expect(
    hide({ command: "a", args: ["--api-key", KEY, `--token=${KEY}`, "-v"], env: { pat: KEY, KEY_FILE: "/a/key" } }),
  ).toMatchObject({
    args: ["--api-key", "<API_KEY >", "--token=<TOKEN >", "-v"],
    env: { pat: "<PAT >", KEY_FILE: "/a/key" },
  });
  expect(
    hide({ url: `https://a.example/?v=2&apiKey=${KEY}`, headers: { Authorization: `Bearer ${KEY}`, "X-Team": "red" } }),
  ).toMatchObject({
    url: "https://a.example/?v=2&apiKey=<APIKEY query:apiKey>",
    headers: { Authorization: "Bearer <AUTHORIZATION header:authorization>", "X-Team": "red" },
  });
});

test("any names give distinct ids that providers take", () => {
  const name = fc.oneof(
    fc.string({ unit: fc.constantFrom(..."aA._/é"), minLength: 1 }),
    fc.string({ minLength: 50, maxLength: 90 }),
  );
  const property = fc.property(
    fc.stringMatching(/^[a-z0-9][a-z0-9_-]{0,63}$/),
    fc.uniqueArray(name),
    (server, names) => {
      const prefix = prefixOf(`mcp:${server}`);
      const ids = toolIds(prefix, names);
      expect(prefix.indexOf("__")).toBe(prefix.length - 2);
      expect(ids.filter((id) => !/^[a-z][\w-]{0,63}$/.test(id) || !id.startsWith(prefix))).toEqual([]);
      expect(new Set(ids.map((id) => id.toLowerCase())).size).toBe(names.length);
    },
  );
  fc.assert(property, { seed: 8, numRuns: 200 });
});

test.each([
  [{}, [], true],
  [{ profile: "coding" }, [], true],
  [{ allow: ["docs__find"] }, [], true],
  [{ profile: "minimal" }, [], false],
  [{ deny: ["bundle-mcp"] }, [], false],
  [{ deny: ["docs__*"] }, [], false],
  [{ allow: ["group:openclaw"] }, [], false],
  [{}, [{ principal: "guest:chat", net: [], secrets: [], abilities: [] }], false],
])("under the rules %j and the caps %j, a server's tool is offered: %s", (tools, caps, isOffered) => {
  const home = opened({ tools, mcp: { servers: { docs: { url: "https://docs.example/mcp" } } } });
  saveList(home.db, home.catalogue().enabled.get("mcp:docs"), [{ name: "find", description: "", parameters: {} }]);
  home.forgetCatalogue();
  const agent = resolveAgent(home.config.current().config, home.paths, "main");
  const toolset = buildToolset(home.catalogue(), { agent, modelRef: "a/b", caps, isPrivate: true });
  expect(toolset.allowed.some(({ name }) => name === "docs__find")).toBe(isOffered);
  expect(toolset.deferred.includes("docs__*")).toBe(isOffered);
});

test("a bad entry is listed with its reason, and costs no other", () => {
  const servers = { empty: {}, ftp: { url: "ftp://a.example" }, Good: { command: "a" }, good: { command: "b" } };
  const states = opened({ mcp: { servers } })
    .catalogue()
    .instances.filter(({ template }) => template === "mcp");
  expect(states.map(({ reason }) => reason)).toEqual([
    expect.stringContaining("neither"),
    expect.stringContaining("http://"),
    undefined,
    expect.stringContaining('too like "Good"'),
  ]);
});

test("a server's own folder is its package, never a folder among its arguments or the owner's home", () => {
  const home = opened();
  const root = tempFolder({ "app/package.json": {}, "app/dist/main.js": "", "data/a.txt": "", "me/lone.py": "" });
  const own = (...args) =>
    ownFolders(readEntry({ command: "node", args }), Object.assign(home, { env: { HOME: join(root, "me") } }));
  expect(own(join(root, "app/dist/main.js"), join(root, "data"), join(root, "data/a.txt"))).toEqual([
    join(root, "app"),
  ]);
  expect(own(join(root, "me/lone.py"))).toEqual([join(root, "me/lone.py")]);
});

test("a folder in the workspace is mounted, unless a link has taken its place or it is protected", () => {
  const home = opened();
  const inside = (name) => join(home.paths.workspace, name);
  for (const name of ["project", "memory"]) mkdirSync(inside(name), { recursive: true });
  symlinkSync(tempFolder(), inside("swapped"));
  const place = (path) =>
    placeFolders({ folders: [{ path, access: "rw" }] }, [{ path: home.paths.root, sight: "hidden" }], home);
  expect(place(inside("project"))).toMatchObject([{ path: inside("project"), sight: "rw" }]);
  expect(() => place(inside("swapped"))).toThrow(/a link leads elsewhere/);
  expect(() => place(inside("memory"))).toThrow(/protected/);
  expect(() => place(home.paths.credentials)).toThrow(/never in reach/);
});
