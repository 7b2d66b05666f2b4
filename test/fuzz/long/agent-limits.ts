// What an outside agent may send: from a real ACP program in its container, and from an extension in its isolate.
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { pluginFiles, sharedChats } from "../../support/scenario.ts";
import { tempFolder, writeFiles } from "../../support/temp.ts";
import { MIB, times } from "../inputs.ts";
import { countIn } from "../outcomes.ts";

/** Runs each prompt as code, and says what that gives. */
const PROGRAM = `import { createInterface } from "node:readline";
  const write = (pipe, text) => new Promise((sent) => pipe.write(text, sent));
  const send = (message) => write(process.stdout, JSON.stringify({ jsonrpc: "2.0", ...message }) + "\\n");
  const [open, sessionId] = [[], "a"];
  const ask = (method, params) => new Promise((answer) => send({ id: open.push(answer) - 1, method, params: { sessionId, ...params } }));
  const update = (update) => send({ method: "session/update", params: { sessionId, update } });
  const methods = {
    initialize: () => ({ protocolVersion: 1 }),
    "session/new": () => ({ sessionId }),
    async "session/prompt"({ prompt }) {
      const text = String(await eval("(async () => {" + prompt.at(-1).text + "})()"));
      await update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
      return { stopReason: "end_turn" };
    },
  };
  createInterface({ input: process.stdin }).on("line", async (line) => {
    const { id, method, params, result, error } = JSON.parse(line);
    if (!method) open[id](result ?? error);
    else if (id !== undefined) send({ id, result: (await methods[method]?.(params)) ?? {} });
  });`;
const EMITTER = pluginFiles(
  "emitter",
  {},
  {
    manifest: { contributes: { agents: [{ id: "emitter" }] } },
    extra: `agents: { emitter: { async turn(_turn, call) {
    for (let at = 0; at < 250000; at++) await call.emit({ type: "thinking", text: "" });
  } } }`,
  },
);
const chat = sharedChats(() => {
  const coded = { command: "node", args: [join(tempFolder({ "agent.mjs": PROGRAM }), "agent.mjs")] };
  const config = { security: { flow: "off" }, plugins: { entries: { acpx: { config: { agents: { coded } } } } } };
  return { config, plugins: [EMITTER], files: { "workspace/app/large.txt": "a".repeat(10 * MIB) } };
});

async function spawned(agent = "coded") {
  const parts = await chat();
  expect((await parts.client.say(`/acp spawn ${agent} --cwd app`)).text).toContain("Spawned");
  return { ...parts, run: async (code) => (await parts.client.say(code)).text };
}

const repeating = (count, work) => `for (let at = 0; at < ${count}; at++) await ${work}; return "done";`;
const STEP = `update({ sessionUpdate: "tool_call", toolCallId: "t" + at, title: "a", status: "completed" })`;

test.each([
  ["lines", 90, 110, "write(process.stderr, '\\n'.repeat(1000))"],
  ["bytes", 120, 140, "write(process.stderr, 'a'.repeat(2 ** 20))"],
  ["steps", 2000, 2001, STEP],
  [
    "thoughts",
    190,
    210,
    `update({ sessionUpdate: "agent_thought_chunk", content: { type: "text", text: "a ".repeat(50000) } })`,
  ],
])("an agent's %s in one turn", async (_, under, past, work) => {
  const { run } = await spawned();
  expect(await run(repeating(under, work))).toBe("done");
  expect(await run(repeating(past, work))).toContain("flooded claw with output");
});

test("an extension's agent that sends too many events", async () => {
  expect(await (await spawned("emitter")).run("Go")).toContain("flooded claw with output");
});

test("an agent's message and its tool's result", async () => {
  const { run, home } = await spawned();
  const text = await run('return "a ".repeat(500000)');
  expect([Math.round(text.length / 1000), text.endsWith("it was too long.]")]).toEqual([200, true]);
  await run(repeating(1, STEP.replace("title:", 'rawOutput: "z".repeat(100000), title:')));
  const stored = JSON.stringify(home.query("SELECT body FROM entries WHERE body LIKE '%zzzz%'"));
  expect(Math.round(/z{99,}/.exec(stored)[0].length / 100)).toBe(40);
});

test("an agent that does not read what it asks for", async () => {
  const { run, file } = await spawned();
  const read = `ask("fs/read_text_file", { path: ${JSON.stringify(file("app/large.txt"))} })`;
  const code = `process.stdin.pause(); for (let at = 0; at < 12; at++) { ${read}; await new Promise((go) => setTimeout(go, 300)); }
    await new Promise((go) => setTimeout(go, 60000));`;
  expect(await run(code)).toContain("does not read what it asks for");
});

test("an agent's terminals: their output, and those that it waits for", async () => {
  const { run } = await spawned();
  const loud = `const made = await ask("terminal/create", { command: "yes ééé | head -c 3000000" });
    await ask("terminal/wait_for_exit", made);
    return Buffer.byteLength((await ask("terminal/output", made)).output);`;
  expect(Math.round((await run(loud)) / 1024)).toBe(1024);
  const patient = `const made = await ask("terminal/create", { command: "sleep 600" });
    const waits = Array.from({ length: 100 }, () => ask("terminal/wait_for_exit", made));
    await waits.at(-1);
    await ask("terminal/kill", made);
    return JSON.stringify(await Promise.all(waits));`;
  expect(countIn(await run(patient), "64 terminals are waited for")).toBe(36);
});

test("the logs of outside agents", async () => {
  const folder = join((await chat()).home.path, "logs", "acp");
  mkdirSync(folder, { recursive: true });
  writeFiles(folder, Object.fromEntries(times(300, (at) => [`${at}.acp-stream.jsonl`, ""])));
  await spawned();
  expect(readdirSync(folder)).toHaveLength(200);
});
