// An ACP agent that does as it is told. A prompt is a JSON list of steps; any other is echoed. Sessions last in its home.
import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";

const has = (flag) => process.argv.includes(flag);
const fileOf = (sessionId) => join(process.env.HOME, `${sessionId}.jsonl`);
const heardIn = (sessionId) => readFileSync(fileOf(sessionId), "utf8").split("\n").filter(Boolean).map(JSON.parse);
const state = { model: "small", mode: "build", isLoggedIn: !has("--login"), wasLoaded: false, cancel: () => {} };
const offer = () => ({
  modes: { currentModeId: state.mode, availableModes: ["build", "plan"].map((id) => ({ id, name: id })) },
  configOptions: [
    {
      ...{ id: "llm", name: "Model", category: "model", type: "select", currentValue: state.model },
      options: ["small", "large"].map((value) => ({ value, name: value })),
    },
  ],
});

function stepsFor(sessionId, client) {
  const update = (fields) => client.notify("session/update", { sessionId, update: fields });
  const say = (text) => update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
  const request = (method, params) => client.request(method, { sessionId, ...params });
  const options = ["allow_always", "allow_once", "reject_once"].map((kind) => ({ kind, optionId: kind, name: kind }));
  return {
    say,
    state: () => say(JSON.stringify({ ...state, cwd: process.cwd(), heard: heardIn(sessionId).slice(0, -1) })),
    env: (name) => say(`${process.env[name]}`),
    async tool(title) {
      const toolCallId = randomUUID();
      await update({ sessionUpdate: "tool_call", toolCallId, title, kind: "edit" });
      await update({ sessionUpdate: "tool_call_update", toolCallId, status: "completed", rawOutput: "fine" });
    },
    async ask(toolCall) {
      const { outcome } = await request("session/request_permission", {
        toolCall: { toolCallId: "1", ...toolCall },
        options,
      });
      await say(`[${outcome.optionId ?? outcome.outcome}]`);
    },
    read: async (params) => say((await request("fs/read_text_file", params)).content),
    write: (params) => request("fs/write_text_file", params),
    async terminal(params) {
      const terminal = await request("terminal/create", params);
      await request("terminal/wait_for_exit", terminal);
      await say(JSON.stringify(await request("terminal/output", terminal)));
      await request("terminal/release", terminal);
    },
    // These two go round the client.
    sees: (path) => say(`[${existsSync(path)}]`),
    touch: (path) => writeFileSync(path, ""),
    /** Until a file is there, or the turn is cancelled. */
    until: (path) =>
      new Promise((resolve) => {
        const timer = setInterval(() => existsSync(path) && state.cancel(), 20);
        state.cancel = () => resolve(clearInterval(timer));
      }),
    hang: () => new Promise(() => {}),
    crash() {
      process.stderr.write("out of cheese\n", () => process.exit(3));
      return new Promise(() => {});
    },
    async flood(text) {
      for (;;) await new Promise((written) => process.stdout.write(text.repeat(100_000), written));
    },
    pester: (path) => Promise.all(Array.from({ length: 3000 }, () => request("fs/read_text_file", { path }))),
    async babble() {
      for (;;) await say("x".repeat(500_000));
    },
  };
}

console.log("A banner, which is no message");
acp
  .agent({ name: "scripted" })
  .onRequest("initialize", () => ({
    protocolVersion: acp.PROTOCOL_VERSION,
    agentCapabilities: { loadSession: !has("--forgetful") },
    authMethods: [{ id: "api-key", name: "A key" }],
  }))
  .onRequest("authenticate", () => {
    if (!process.env.SCRIPTED_KEY) throw acp.RequestError.authRequired();
    state.isLoggedIn = true;
  })
  .onRequest("session/new", () => {
    if (!state.isLoggedIn) throw acp.RequestError.authRequired();
    const sessionId = randomUUID();
    writeFileSync(fileOf(sessionId), "");
    return { sessionId, ...offer() };
  })
  .onRequest("session/load", async ({ params: { sessionId }, client }) => {
    if (!existsSync(fileOf(sessionId))) throw acp.RequestError.sessionNotFound(sessionId);
    await stepsFor(sessionId, client).say("REPLAYED");
    state.wasLoaded = true;
    return offer();
  })
  .onRequest("session/set_mode", ({ params }) => void Object.assign(state, { mode: params.modeId }))
  .onRequest("session/set_config_option", ({ params }) => Object.assign(state, { model: params.value }) && offer())
  .onNotification("session/cancel", () => {
    state.wasCancelled = true;
    state.cancel();
  })
  .onRequest("session/prompt", async ({ params: { sessionId, prompt }, client }) => {
    const texts = prompt.map(({ text }) => text);
    appendFileSync(fileOf(sessionId), `${JSON.stringify(texts.join("\n"))}\n`);
    const steps = stepsFor(sessionId, client);
    const text = texts.at(-1);
    for (const step of text.startsWith("[{") ? JSON.parse(text) : [{ say: `agent: ${text}` }]) {
      const [[name, argument]] = Object.entries(step);
      await (async () => steps[name](argument))().catch((error) => steps.say(`[refused: ${error.message}]`));
    }
    return { stopReason: "end_turn" };
  })
  .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
