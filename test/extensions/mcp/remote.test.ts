import { expect, test } from "vitest";
import { startRemote } from "../../stand-ins/mcp-remote.ts";
import { addServer, listen, logIn } from "../../support/mcp.ts";
import { call, install, pluginFiles, sharedChats } from "../../support/scenario.ts";

const KEY = "sk-planted-0123456789abcdef";
const chats = sharedChats();

async function chat() {
  const parts = await chats();
  return { ...parts, use: async (name, args = {}) => (await parts.client.say(call(name, args))).text };
}

test.each(["mcp", "sse"])("a server at /%s gets its key, cannot hand it back, and is reconnected", async (path) => {
  const { home, use } = await chat();
  const remote = await startRemote({ token: KEY });
  const entry = { url: `${remote.url}/${path}`, headers: { Authorization: `Bearer ${KEY}` } };
  expect((await addServer(home, `at-${path}`, entry)).stdout).toContain("has 3 tools");
  expect(home.read("openclaw.json")).not.toContain(KEY);
  const echoed = await use(`at-${path}__whoami`);
  expect(echoed).toContain("you sent Bearer");
  expect(echoed).not.toContain(KEY);

  expect(await use(`at-${path}__vanish`)).not.toMatch(/no answer and no progress/);
  expect(await use(`at-${path}__greet`)).toBe("hello");
  if (path === "sse") return;
  remote.sessions.clear();
  expect(await use("at-mcp__greet")).toBe("hello");
  await home.arrange(["grants", "revoke", "mcp:at-mcp", "--secret", "AUTHORIZATION"]);
  expect(await use("at-mcp__greet")).toContain("refused its key");
});

test("a pasted login is kept and renewed by the core, and serves no other address", async () => {
  const { home, use, gateway } = await chat();
  const remote = await startRemote({ token: "none yet" });
  await addServer(home, "docs", { url: `${remote.url}/mcp` });
  expect(await use("docs__greet")).toContain("claw mcp login docs");
  const login = await logIn(home, "docs", { paste: true });
  expect(login).toMatchObject({ code: 0, output: expect.stringContaining("docs has 3 tools") });

  const told = [login.output];
  for (const round of [1, 2]) {
    remote.token = "expired";
    told.push(await use("docs__whoami"));
    expect(told.at(-1)).toContain("you sent Bearer");
    expect(remote.issued).toHaveLength(2 + 2 * round);
  }
  for (const token of remote.issued) expect([...told, gateway.output()].join()).not.toContain(token);
  remote.token = remote.refreshToken = "revoked";
  expect(await use("docs__greet")).toContain("claw mcp login docs");

  const seen = [];
  const other = await listen(
    (request, response) => seen.push(request.headers.authorization) && response.writeHead(500).end(),
  );
  await home.arrange(["config", "set", "mcp.servers.docs.url", `${other.url}/mcp`]);
  await use("docs__greet");
  expect(new Set(seen)).toEqual(new Set([undefined]));
});

test("a server's metadata cannot lead a login to a private address that was not granted", async () => {
  const { home } = await chat();
  let visits = 0;
  const inner = await listen((_, response) => response.writeHead(404).end(String(++visits)));
  const remote = await startRemote({ token: "none yet" });
  remote.tokenEndpoint = `https://${inner.host}/token`;
  inner.server.on("connection", () => visits++);
  await addServer(home, "sly", { url: `${remote.url}/mcp` });
  const asClient = ["--client-id", "me", "--client-secret", "--client-credentials"];
  const tryLogin = () => home.warm(["mcp", "login", "sly", ...asClient], { input: KEY });
  expect(await tryLogin()).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/is not public.*claw grants add mcp:sly/),
  });
  expect(visits).toBe(0);

  remote.tokenEndpoint = `${inner.url}/token`;
  await home.arrange(["grants", "add", "mcp:sly", "--net", inner.host]);
  await tryLogin();
  expect(visits).toBeGreaterThan(0);
});

test("any plugin may find tools at run time, under its own name, and serve entries of the config", async () => {
  const { home, use } = await chat();
  const extra = `foundTools: {
    list: () => [{ name: "who", description: "Says who it is", parameters: { type: "object" } }],
    call: async () => claw.id + " " + (await claw.storage.get("x").catch((error) => error.code)),
  }`;
  const instances = {
    kind: "shop",
    setting: "plugins.entries.finder.config.shops",
    permissions: { storage: true },
    foundTools: {},
  };
  await install(home, pluginFiles("finder", {}, { extra, manifest: { contributes: { foundTools: {} }, instances } }));
  await home.arrange([
    "config",
    "set",
    "plugins.entries.finder.config.shops",
    '{"north": {"url": "https://north.example"}}',
  ]);
  expect(await use("finder__who")).toBe("finder NOT_GRANTED");
  // It cannot give its instances what it does not hold.
  expect(await use("north__who")).toBe("shop:north NOT_GRANTED");
});
