import { join } from "node:path";
import { expect } from "vitest";
import { startModel } from "../stand-ins/model.ts";
import { createHome, merged } from "./gateway.ts";
import { onEnd, shared } from "./lifetime.ts";
import { tempFolder, writeFiles } from "./temp.ts";

/** A model stand-in that ends with the test, and fails it if claw ever sent a request that the real API would refuse. */
export async function testModel(options = {}, { mayReject = false } = {}) {
  const model = await startModel(options);
  onEnd(async () => {
    await model.close();
    if (!mayReject) expect(model.rejected).toEqual([]);
  });
  return model;
}

/** What the owner typed last, without the line and the notes that claw puts in front of it. */
export const said = (seen) =>
  seen.lastUserText
    .replace(/\nYour notes of the last days[\s\S]*<\/file>/, "")
    .replace(/^[\s\S]*\[[^\]\n]*\d\d:\d\d[^\]\n]*\]\s*/, "");

/**
 * A model that does as it is told. `call [{"name", "args"}]` makes those calls and then answers with their results;
 * anything else is echoed.
 */
export function obedient(seen) {
  const text = said(seen);
  if (seen.toolResults.length > 0) return seen.toolResults.join("\n");
  return text.startsWith("call ") ? { toolCalls: JSON.parse(text.slice(5)) } : `echo ${text}`;
}

export const call = (name, args = {}) => `call ${JSON.stringify([{ name, args }])}`;
export const callAll = (...calls) => `call ${JSON.stringify(calls.map(([name, args = {}]) => ({ name, args })))}`;

/** The files of an extension with a tool for each of these function bodies, which can use `claw`, `args` and `call`. */
export function pluginFiles(id, bodies, { permissions = undefined, tools = {}, extra = "", manifest = {} } = {}) {
  const described = Object.keys(bodies).map((name) => ({
    name,
    description: `The ${name} tool`,
    parameters: { type: "object" },
    ...tools[name],
  }));
  const methods = Object.entries(bodies).map(([name, body]) => `async ${name}(args, call) { ${body}\n},`);
  return {
    "openclaw.plugin.json": {
      id,
      version: "1.0.0",
      runtime: "isolate",
      main: "index.ts",
      contributes: { tools: described },
      permissions,
      ...manifest,
    },
    "index.ts": `import { ClawError, defineExtension } from "claw/sdk";
      const state = {};
      export default defineExtension((claw) => ({ tools: { ${methods.join("\n")} }, ${extra} }));`,
  };
}

export async function install(home, files) {
  const { code, stderr } = await home.warm(["plugins", "install", tempFolder(files), "--yes"]);
  expect(code, stderr).toBe(0);
}

/** A model, a home with these plugins installed, its gateway and a connected client. */
export async function scenario({
  respond = obedient,
  plugins = [],
  mayReject = false,
  key = undefined,
  ...homeOptions
} = {}) {
  const model = await testModel({ respond, key }, { mayReject });
  const home = createHome({ model, apiKey: key, ...homeOptions });
  for (const files of plugins) await install(home, files);
  const gateway = await home.start();
  const client = await gateway.connect();
  return { model, home, gateway, client, file: (name) => join(home.workspace, name) };
}

/** Lays `config` over the home's own until the test ends. */
export function configureForTest(home, config) {
  const before = home.read("openclaw.json");
  onEnd(() => void writeFiles(home.path, { "openclaw.json": before }));
  writeFiles(home.path, { "openclaw.json": merged(JSON.parse(before), config) });
}

/**
 * One scenario for a file or a `describe`: `const parts = sharedScenario()` at its top, `await parts()` in each test.
 * A test gets a connection of its own, an empty `model.requests` and the first `model.respond`, which it may replace.
 * The home and its sessions last, so tests name sessions and plugins of their own. `options` may be a function.
 * A test may bring `files` and `plugins`, which last too, and `config`, which ends with it.
 */
export function sharedScenario(options = {}) {
  const started = shared(async () => {
    const parts = await scenario(typeof options === "function" ? await options() : options);
    parts.client.socket.close();
    return { ...parts, respond: parts.model.respond };
  });
  return async ({ respond = undefined, session = undefined, config = undefined, files = {}, plugins = [] } = {}) => {
    const { respond: first, ...parts } = await started();
    parts.model.respond = respond ?? first;
    parts.model.requests.length = 0;
    writeFiles(parts.home.path, files);
    for (const plugin of plugins) await install(parts.home, plugin);
    if (config) configureForTest(parts.home, config);
    return { ...parts, client: await parts.gateway.connect({ session }) };
  };
}

/** As `sharedScenario`, but each test's client talks in a new session. A test may pass its `respond`, and more. */
export function sharedChats(options = {}) {
  const parts = sharedScenario(options);
  let chats = 0;
  return (respond = undefined, more = {}) => parts({ ...more, respond, session: `chat${++chats}` });
}

/** A promise, and the function that resolves it. */
export function latch() {
  const { promise, resolve } = Promise.withResolvers();
  return Object.assign(promise, { open: resolve });
}
