// Lives in a real OpenClaw for a few minutes, so that its state can be imported. See import.ts.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, openSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { PNG } from "../stand-ins/model-media.ts";
import { SYSTEM_PATH } from "../support/programs.ts";

const PORT = 18_603;
export const KEY = "sk-stand-in-0123456789abcdef";
export const FACT = "The harbour code is 7391";
export const SUMMARY = "In short, the helper heard long words";
export const EVERY_MS = 60_000;
const TOKEN = "stand-in-gateway-token-0123456789";

export const partOf = (number) => `Part ${number}. ${"Many long words. ".repeat(3000)}`;

export const isNewerEra = (version) => !version.startsWith("2026.3.");
export const cleanEnv = (home) => ({ HOME: home, PATH: `${dirname(process.execPath)}:${SYSTEM_PATH}`, NO_COLOR: "1" });

export async function until(what, check, seconds = 600) {
  for (const end = Date.now() + seconds * 1000; Date.now() < end; await sleep(500)) {
    const found = await Promise.try(check).catch(() => undefined);
    if (found) return found;
  }
  throw new Error(`Gave up waiting for ${what}`);
}

/** 2026.9 refuses a summary that lacks the headings that it asked for. */
function summaryFor(request) {
  const headings = new Set(request.match(/^## [\w/ &]+$/gm));
  return [SUMMARY, ...[...headings].map((heading) => `${heading}\nPart 1, Part 2 and Part 3. Many long words.`)].join(
    "\n\n",
  );
}

/** Makes the tool call that a message spells out, and otherwise acknowledges. OpenClaw may add a message of its own. */
export function respond({ messages }) {
  const fresh = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  const said = fresh.flatMap(({ role, text }) => (role === "user" ? text : [])).join("\n");
  if (/summar/i.test(said) && said.includes("Many long words")) return summaryFor(said);
  const asked = /CALL (\w+) (\{[^{}\\]*\})/.exec(said);
  return asked ? { toolCalls: [{ name: asked[1], args: JSON.parse(asked[2]) }] } : "Noted.";
}

function filesFor(state, isNewer, model, telegram) {
  const helper = { workspace: join(state, "workspace-helper") };
  const agents = isNewer
    ? `entries: ${JSON.stringify({ main: { default: true, workspace: join(state, "workspace") }, helper })}`
    : `list: ${JSON.stringify([
        { id: "main", default: true },
        { id: "helper", ...helper },
      ])}`;
  const entry = { id: "test-model", name: "Test", input: ["text", "image"], contextWindow: 200_000 };
  return {
    ".env": `STAND_IN_KEY=${KEY}\n`,
    "models.json5": JSON.stringify({
      providers: {
        test: { baseUrl: `${model.url}/v1`, api: "openai-completions", apiKey: `\${STAND_IN_KEY}`, models: [entry] },
      },
    }),
    "openclaw.json": `// My own notes on this file
{
  gateway: {
    mode: "local", port: ${PORT}, auth: { mode: "token", token: "${TOKEN}" },
    http: { endpoints: { chatCompletions: { enabled: true } } },
  },
  models: { $include: "./models.json5" },
  agents: {
    defaults: { model: { primary: "test/test-model" }, workspace: "${join(state, "workspace")}", sandbox: { mode: "off" } },
    ${agents},
  },
  tools: { exec: ${isNewer ? '{ mode: "full" }' : '{ security: "full", ask: "off" }'} },
  messages: { queue: { mode: "${isNewer ? "steer" : "queue"}" } },
  channels: { telegram: { botToken: "${telegram.config.botToken}", apiRoot: "${telegram.config.apiRoot}", dmPolicy: "pairing" } },
  update: { checkOnStart: false },
  discovery: { mdns: { mode: "off" } },
}
`,
    "workspace/MEMORY.md": "The cat is called Biscuit.\n",
    "workspace/HEARTBEAT.md": "# Heartbeat\n\n- Check the mooring lines\n",
    "workspace/tides.txt": "High water at 06:40\n",
    "workspace/skills/tides/SKILL.md":
      "---\nname: tides\ndescription: Tide tables\n---\nRun `curl https://api.tides.example/v1`\n",
    "hooks/greet/HOOK.md":
      '---\nname: greet\ndescription: Greets\nmetadata: { "openclaw": { "events": ["command:new"] } }\n---\n',
    "hooks/greet/handler.js": 'export default async (event) => { event.messages.push("Hello"); };\n',
    "extensions/knots/package.json": JSON.stringify({
      name: "knots",
      version: "1.0.0",
      type: "module",
      openclaw: { extensions: ["./index.js"] },
    }),
    "extensions/knots/openclaw.plugin.json": JSON.stringify({
      id: "knots",
      configSchema: { type: "object" },
      contracts: { tools: ["knot"] },
    }),
    "extensions/knots/index.js": `export default { id: "knots", register(api) {
      api.registerTool({ name: "knot", description: "Names a knot", parameters: { type: "object", properties: {} },
        execute: async () => ({ content: [{ type: "text", text: "bowline" }] }) });
    } };\n`,
  };
}

/** Leaves `<home>/.openclaw` as a killed gateway does, with its databases' WAL files. */
export async function makeSource(openclaw, version, home, model, telegram) {
  const state = join(home, ".openclaw");
  const isNewer = isNewerEra(version);
  for (const [name, text] of Object.entries(filesFor(state, isNewer, model, telegram))) {
    mkdirSync(dirname(join(state, name)), { recursive: true });
    writeFileSync(join(state, name), text);
  }
  const options = { env: cleanEnv(home), cwd: home };
  const main = join(openclaw, "openclaw.mjs");
  const cli = (args, input = "") =>
    new Promise((resolve, reject) => {
      const done = (error, stdout) => (error ? reject(error) : resolve(stdout));
      execFile(process.execPath, [main, ...args], options, done).stdin.end(input);
    });
  const call = (method, params) =>
    cli(["gateway", "call", method, "--params", JSON.stringify(params), "--timeout", "300000", "--json"]);
  const url = `http://127.0.0.1:${PORT}`;
  async function say(agent, content) {
    const headers = {
      authorization: `Bearer ${TOKEN}`,
      "content-type": "application/json",
      "x-openclaw-session-key": `agent:${agent}:main`,
    };
    const body = JSON.stringify({ model: `openclaw/${agent}`, messages: [{ role: "user", content }] });
    const response = await fetch(`${url}/v1/chat/completions`, { method: "POST", headers, body });
    if (!response.ok) throw new Error(`OpenClaw answered ${response.status}: ${await response.text()}`);
  }

  const log = openSync(join(home, "gateway.log"), "w");
  const gateway = spawn(process.execPath, [main, "gateway", "run"], {
    ...options,
    stdio: ["ignore", log, log],
    detached: true,
  });
  const step = (name, work) =>
    work().then(
      () => console.log(`${version}: ${name}`),
      (error) => console.log(`${version}: could not make ${name}: ${error.message}`),
    );
  try {
    await until("OpenClaw's gateway", async () => (await fetch(`${url}/healthz`)).ok);
    await until("a first turn", () => say("main", FACT).then(() => true));
    await step("tool calls", async () => {
      await say("main", 'CALL read {"path":"tides.txt"}');
      await say("main", `CALL web_fetch {"url":"${model.url}/v1/models"}`);
    });
    const image = { type: "image_url", image_url: { url: `data:image/png;base64,${PNG.toString("base64")}` } };
    await step("an image", () =>
      say("main", [{ type: "text", text: `A picture. ${"Long words. ".repeat(800)}` }, image]),
    );
    await step("a second agent's session", () => say("helper", "Hello, helper"));
    const job = ["--session", "isolated", "--no-deliver", "--timeout", "300000"];
    await step("an interval job", () =>
      cli(["cron", "add", "--name", "bilge", "--every", "1m", "--message", "Check the bilge", ...job]),
    );
    await step("a daily job", () =>
      cli([
        "cron",
        "add",
        "--name",
        "dawn",
        "--cron",
        "0 6 * * *",
        "--tz",
        "Asia/Kuala_Lumpur",
        "--message",
        "Dawn",
        ...job,
      ]),
    );
    await step("an allowlist", () => cli(["approvals", "allowlist", "add", "--agent", "main", "/usr/bin/uptime"]));
    await step("a pairing", async () => {
      telegram.say({ from: 1001, text: "hello" });
      const code = await until("a pairing code", () => /\b[A-HJ-NP-Z2-9]{8}\b/.exec(telegram.sent.at(-1).text)[0]);
      await cli(["pairing", "approve", "telegram", code]);
      const before = telegram.sent.length;
      telegram.say({ from: 1001, text: "From my phone" });
      await until("an answer in the chat", () => telegram.sent.length > before);
    });
    await step("a reset", async () => {
      await say("helper", "More to say");
      await call("sessions.reset", { key: "agent:helper:main" });
      await say("helper", "After the reset");
    });
    // 2026.3's method only cuts the file short, and its HTTP route takes no command.
    if (isNewer)
      await step("a compaction", async () => {
        for (const part of [1, 2, 3]) await say("helper", partOf(part));
        await call("sessions.compact", { key: "agent:helper:main" });
        await say("helper", "After the compaction");
      });
    if (isNewer)
      await step("an auth profile", () =>
        cli(["models", "auth", "paste-api-key", "--agent", "main", "--provider", "test"], `${KEY}\n`),
      );
  } finally {
    process.kill(-gateway.pid, "SIGKILL");
    await once(gateway, "close");
  }
}
