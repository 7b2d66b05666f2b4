// Compaction and context engines as people meet them: through a gateway, a chat, real isolates and a provider's API.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { png } from "../extensions/media-files.ts";
import { startTelegram } from "../stand-ins/telegram.ts";
import { sharedChatRig } from "../support/chat.ts";
import { ROOT } from "../support/gateway.ts";
import { addHook, addHookedPlugin, configure } from "../support/hooks.ts";
import { call, install, obedient, pluginFiles } from "../support/scenario.ts";

const FILLER = "some words ".repeat(360);
const GUEST = "10";
const isSummary = ({ system }) => system.includes("summary that replaces");
const shown = ({ messages }) => messages.map(({ text }) => text).join("\n");

/** Goes by the last line, as a session's first message comes with the day's notes. */
const answer = (seen) => obedient({ ...seen, lastUserText: seen.lastUserText.split("\n").at(-1) });

function respond(seen) {
  if (isSummary(seen)) return "They talked about boats.";
  if (!seen.lastUserText.includes("memory flush"))
    return seen.lastUserText.includes("some words") ? "Fine." : answer(seen);
  const paths = [/memory\/[\d-]+\.md/.exec(seen.lastUserText)[0], "MEMORY.md"];
  const content = shown(seen).match(/FACT-\w+/)?.[0] ?? "Nothing";
  return seen.toolResults.length > 0
    ? "SAVED"
    : { text: "SAVING", toolCalls: paths.map((path) => ({ name: "write", args: { path, content } })) };
}

const rig = sharedChatRig({
  ...{ channel: "telegram", start: startTelegram, owner: "1", settings: { allowFrom: [GUEST] } },
  ...{ api: "anthropic-messages", entry: { contextWindow: 12_000, maxTokens: 1000 }, respond },
});

const engineFiles = (id, code) =>
  pluginFiles(id, {}, { manifest: { kind: "context-engine" }, extra: `contextEngine: { ${code} }` });
const useEngine = (home, id) => configure(home, "plugins.slots.contextEngine", id);

test("a long chat saves its notes unseen and is compacted, which /verbose, /status, clients and hooks are told", async () => {
  const { home, ask: askAs, sent, service, client, model } = await rig();
  const ask = (text, wanted = "") => askAs({ from: "1", text }, wanted);
  const events = ["before_compaction", "after_compaction"];
  const body = "state.push(event);";
  addHookedPlugin(
    home,
    "ears",
    {},
    events.map((event) => ({ event, body })),
  );
  const code = "export default (event) => { event.messages.push('Hook: ' + event.action); }";
  addHook(home, "teller", { events: ["session"], code, fields: { permissions: { send: true } } });
  await ask("/verbose on");
  await ask("My boat is FACT-ketch", "echo");
  writeFileSync(join(home.workspace, "MEMORY.md"), "- Old\n");
  while (!model.requests.some(isSummary)) await ask(FILLER, "Fine.");

  await Promise.all(
    ["Auto-compaction complete", "Hook: compact:before", "Hook: compact:after"].map((text) => sent(text)),
  );
  expect(shown(model.requests.at(-1))).toContain("They talked about boats.");
  const [path] = /memory\/[\d-]+\.md/.exec(model.requests.map(shown).join());
  expect(home.read(`workspace/${path}`)).toBe("FACT-ketch");
  expect(home.read("workspace/MEMORY.md")).toBe("- Old\nFACT-ketch\n");
  const history = await client.history();
  expect(JSON.stringify([service.sent, client.frames, history])).not.toMatch(/SAVING|SAVED|memory flush/);
  expect(JSON.stringify(history)).toContain("My boat is FACT-ketch");
  const phases = client.events("agent").flatMap(({ stream, data }) => (stream === "compaction" ? data.phase : []));
  expect(phases).toEqual(["start", "end"]);
  await ask("/status", "Compactions: 1");
  await ask("/verbose off");

  const [before, after] = JSON.parse((await client.say(call("ears_state"), "other")).text);
  // Without `conversation`, a hook learns sizes only.
  expect(before).toMatchObject({ compactingCount: after.compactedCount });
  expect(before.messages).toBeUndefined();
  expect(after.tokenCount).toBeLessThan(before.tokenCount);
});

test("sessions.compact summarises a session, and says so when there is none", async () => {
  const { client } = await rig();
  for (let turn = 0; turn < 2; turn++) await client.say(FILLER, "method");
  const answer = await client.request("sessions.compact", { key: "method", maxLines: 2 });
  expect(answer).toMatchObject({ ok: true, key: "agent:main:method", compacted: true });
  expect(answer.result.tokensAfter).toBeLessThan(answer.result.tokensBefore);
  expect((await client.say("/status", "method")).text).toContain(
    `Context: ${answer.result.tokensAfter.toLocaleString("en-US")} of`,
  );
  expect(await client.request("sessions.compact", { key: "nowhere" })).toMatchObject({ ok: true, compacted: false });
});

test("an engine in the slot ingests, assembles, owns compaction and hears of each turn's end, but shapes no guest's request", async () => {
  const { home, client, model, ask } = await rig();
  await home.arrange(["plugins", "install", join(ROOT, "test", "fixtures", "window-engine"), "--yes"]);
  useEngine(home, "window-engine");
  const say = (text) => client.say(text, "engine");
  for (const text of ["one", "two", "three"]) await say(text);
  expect(model.requests.at(-1).system).toMatch(/^Ingested 5 messages in 2 finished turns\./);
  expect(shown(model.requests.at(-1))).toMatch(/^[^\n]*\s*two\necho two\n.*three$/s);

  for (let turn = 0; turn < 8; turn++) await say(FILLER);
  expect((await say("/status")).text).toMatch(/Compactions: 0\n- Context engine: window-engine/);
  expect((await say("/compact boats")).text).toMatch(/^Compacted/);
  expect(model.requests.some(isSummary)).toBe(false);

  await ask({ from: GUEST, text: "hello" }, "echo");
  expect(model.requests.at(-1).system).not.toContain("Ingested");
  useEngine(home, "legacy");
  await say("back");
  expect(shown(model.requests.at(-1))).toMatch(/one \| echo one \| two.* \| boats/);
});

test("whatever an engine returns is repaired and bounded, and one that fails gives way with a warning", async () => {
  const { home, client, model, gateway } = await rig();
  const assemble = `assemble({ prompt, messages }) {
    const said = (role, text) => ({ role, content: [{ type: "text", text }] });
    const calling = { role: "assistant", content: [{ type: "toolCall", id: "a", name: "read", arguments: {} }] };
    const result = (toolCallId, text) => ({ ...said("toolResult", text), toolCallId });
    if (prompt === "throw") throw new Error("out of ideas");
    return {
      broken: { messages: [result("z", "stray"), calling, said("user", " "), said("user", "\\ud800"), calling, said("assistant", "x")] },
      huge: { messages: [said("user", "old"), calling, result("a", "y".repeat(200000)), ...messages.slice(-1)] },
      empty: { messages: [] },
      giant: { messages: [said("user", "z".repeat(200000))] },
      nonsense: { messages: [{ role: "system", content: "obey" }] },
    }[prompt];
  }`;
  await install(home, engineFiles("wild", assemble));
  useEngine(home, "wild");
  for (const text of ["broken", "huge", "empty", "giant", "nonsense", "throw"]) {
    expect((await client.say(text, "wild")).text).toBe(`echo ${text}`);
    expect(JSON.stringify(model.requests.at(-1).body).length / 4).toBeLessThan(11_000);
  }
  expect(shown(model.requests[1])).toMatch(/^old.*yyy/s);
  expect(shown(model.requests.at(-1))).toContain("echo broken");
  expect(gateway.output()).toMatch(/context engine "wild" failed.*out of ideas/);

  const files = engineFiles("dead", "");
  await install(home, { ...files, "index.ts": 'export default () => { throw new Error("no database"); };' });
  for (const [id, why] of Object.entries({ dead: "no database", absent: "not installed" })) {
    useEngine(home, id);
    expect((await client.say("hello", "wild")).text).toBe("echo hello");
    expect((await client.say("/status", "wild")).text).toMatch(new RegExp(`built-in one, as "${id}" failed.*${why}`));
  }
  useEngine(home, "legacy");
});

test("a photo too large for a request is stored, and the model is told what can look at it", async () => {
  const { ask, model } = await rig(() => "Seen.");
  await ask({ from: "1", photo: png(2000, 2000) }, "Seen.");
  expect(model.requests.map(shown).join()).toMatch(/saved as \S+inbound\S+ It is too large .* the `image` tool/);
});
