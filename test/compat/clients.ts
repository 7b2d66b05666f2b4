// Tries OpenClaw's own CLI and the client library `openclaw-node` against claw's gateway. Run by hand, after a build:
//
//   node test/compat/clients.ts <OpenClaw's package folder>...
//
// It fetches the library from npm, and then runs everything where there is only loopback, each on a temporary home.
import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs, promisify } from "node:util";
import Sqlite from "better-sqlite3";
import { CLEAN_PATH, canIsolate, hasOnlyLoopback, spawnIsolated } from "../bench/namespace.ts";
import { startModel } from "../stand-ins/model.ts";

const LIBRARY = "openclaw-node@0.14.0";
const CLAW = join(import.meta.dirname, "..", "..", "bin", "claw.js");
const PORT = 18789;
const TOKEN = randomUUID();

const { values, positionals } = parseArgs({ allowPositionals: true, options: { scratch: { type: "string" } } });

function homeWith(name, file, config) {
  const home = join(values.scratch, name);
  mkdirSync(join(home, file), { recursive: true });
  writeFileSync(join(home, file, "openclaw.json"), `// A comment to keep.\n${JSON.stringify(config, null, 2)}`);
  return { HOME: home, TMPDIR: home, PATH: CLEAN_PATH, NO_COLOR: "1" };
}

async function check(title, work) {
  try {
    await work();
    console.log(`ok      ${title}`);
  } catch (error) {
    console.log(`FAILED  ${title}\n${error.stdout ?? ""}${error.message}`);
    process.exitCode = 1;
  }
}

async function startClaw() {
  const model = await startModel({
    respond: (seen) => `through claw: ${/\S+$/.exec(seen.lastUserText)[0]}`,
  });
  const env = homeWith("claw", ".claw", {
    gateway: { port: PORT, auth: { token: TOKEN } },
    models: {
      providers: { test: { baseUrl: `${model.url}/v1`, api: "openai-completions", models: [{ id: "test-model" }] } },
    },
    agents: { defaults: { model: "test/test-model" } },
  });
  const child = spawn(process.execPath, [CLAW, "gateway", "run"], {
    env,
    cwd: env.HOME,
    stdio: ["ignore", "pipe", "inherit"],
  });
  await once(child.stdout, "data");
  child.stdout.resume();
  return {
    configText: () => readFileSync(join(env.HOME, ".claw", "openclaw.json"), "utf8"),
    /** Whether claw's own database holds the answer to this word. */
    hasAnswered(word) {
      const db = new Sqlite(join(env.HOME, ".claw", "claw.sqlite"), { readonly: true });
      const row = db.prepare("SELECT 1 FROM entries WHERE instr(body, ?)").get(`through claw: ${word}`);
      db.close();
      return row !== undefined;
    },
    async close() {
      child.kill();
      await Promise.all([once(child, "close"), model.close()]);
    },
  };
}

async function tryCli(folder, claw) {
  const { version, bin } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  // It is given no model and no key, so its embedded agent could not answer in the gateway's place.
  const env = homeWith(version, ".openclaw", {
    gateway: { mode: "local", port: PORT, auth: { mode: "token", token: TOKEN } },
    logging: { file: join(values.scratch, `${version}.log`) },
  });
  const run = (...args) =>
    promisify(execFile)(process.execPath, [join(folder, bin.openclaw), ...args], {
      env,
      cwd: env.HOME,
      timeout: 600_000,
    });
  const json = async (...args) => JSON.parse((await run(...args, "--json")).stdout);
  const call = (method, params = {}, ...more) =>
    json("gateway", "call", method, "--params", JSON.stringify(params), "--timeout", "120000", ...more);
  const each = (title, work) => check(`openclaw ${version}: ${title}`, work);

  await each("health", async () => assert.match((await run("health", "--timeout", "120000")).stdout, /claw\.sqlite/));
  await each("health --json", async () => assert.equal((await json("health", "--timeout", "120000")).ok, true));
  await each("agent", async () => {
    const word = randomUUID();
    const { stdout, stderr } = await run("agent", "--agent", "main", "--message", `Say ${word}`);
    assert.ok(stdout.includes(`through claw: ${word}`), stdout + stderr);
    assert.doesNotMatch(stdout + stderr, /embedded/i);
    assert.ok(claw.hasAnswered(word));
  });
  await each("gateway call sessions.list", async () =>
    assert.equal((await call("sessions.list")).sessions[0].key, "agent:main:main"),
  );
  await each("gateway call agent --expect-final", async () => {
    const word = randomUUID();
    const { result } = await call("agent", { message: word, idempotencyKey: word }, "--expect-final");
    assert.equal(result.payloads[0].text, `through claw: ${word}`);
  });
  await each("gateway call config.get, config.patch", async () => {
    const { hash, config } = await call("config.get");
    assert.equal(config.gateway.auth.token, "__OPENCLAW_REDACTED__");
    await call("config.patch", { baseHash: hash, raw: JSON.stringify({ tools: { deny: [version] } }) });
    assert.ok([version, TOKEN, "// A comment"].every((text) => claw.configText().includes(text)));
  });
}

async function tryLibrary(claw) {
  const { OpenClawClient } = createRequire(join(values.scratch, "library", "index.js"))("openclaw-node");
  const deviceIdentityPath = join(values.scratch, "identity.json");
  const client = new OpenClawClient({
    url: `ws://127.0.0.1:${PORT}`,
    token: TOKEN,
    scopes: ["operator.admin"],
    autoReconnect: false,
    deviceIdentityPath,
  });
  const each = (title, work) => check(`${LIBRARY}: ${title}`, work);
  const key = "agent:main:library";

  await each("connect", () => client.connect());
  await each("health", async () => assert.equal((await client.health()).ok, true));
  await each("chat", async () => {
    const chunks = await Array.fromAsync(client.chat("Say streamed", { sessionKey: key }));
    assert.equal(chunks.flatMap(({ type, text }) => (type === "text" ? text : [])).join(""), "through claw: streamed");
    assert.ok(claw.hasAnswered("streamed"));
  });
  await each("chatSync", async () =>
    assert.equal(await client.chatSync("Say whole", { sessionKey: key }), "through claw: whole"),
  );
  await each("sessions.list, .describe, .history", async () => {
    assert.ok((await client.sessions.list({ limit: 10 })).sessions.some((session) => session.key === key));
    assert.equal((await client.sessions.describe(key)).session.key, key);
    assert.equal((await client.sessions.history(key)).messages.length, 4);
  });
  await each("sessions.subscribeMessages, .send, agentWait", async () => {
    const heard = [];
    await client.sessions.subscribeMessages(key, ({ event }) => heard.push(event));
    const { runId } = await client.sessions.send(key, "Say later");
    assert.equal((await client.agentWait(runId)).status, "ok");
    assert.ok(heard.includes("session.message"), heard.join());
  });
  await each("sessions.reset, .delete", async () => {
    await client.sessions.reset(key);
    assert.equal((await client.sessions.delete(key)).deleted, true);
  });
  await each("config.get, .patch, .apply", async () => {
    await client.config.patch('{ logging: { level: "warn" } }', (await client.config.get()).hash);
    const { config, hash } = await client.config.get();
    const before = claw.configText();
    await client.config.apply(JSON.stringify({ ...config, logging: { ...config.logging, level: "error" } }), hash);
    assert.equal(claw.configText(), before.replace('"warn"', '"error"'));
  });
  await each("agents.list, channels.status", async () => {
    assert.equal((await client.agents.list()).defaultId, "main");
    assert.deepEqual((await client.channels.status()).channels, {});
  });
  await client.disconnect();
}

if (values.scratch) {
  assert.ok(hasOnlyLoopback(), "These programs run only where there is no network");
  const claw = await startClaw();
  await tryLibrary(claw);
  for (const folder of positionals) await tryCli(folder, claw);
  await claw.close();
} else {
  assert.ok(canIsolate(), "This needs Linux, `unshare` and `ip`");
  const scratch = mkdtempSync(join(tmpdir(), "claw-clients-"));
  try {
    const quiet = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
    execFileSync("npm", ["install", "--prefix", join(scratch, "library"), ...quiet, LIBRARY], { stdio: "inherit" });
    const inside = [
      process.execPath,
      import.meta.filename,
      "--scratch",
      scratch,
      ...positionals.map((each) => resolve(each)),
    ];
    [process.exitCode] = await once(spawnIsolated(["env", `HOME=${scratch}`, ...inside]), "close");
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
