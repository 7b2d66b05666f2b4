import { existsSync } from "node:fs";
import { Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import { expect, test } from "vitest";
import { shared } from "../support/lifetime.ts";
import { call, latch, obedient, sharedScenario } from "../support/scenario.ts";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const PLACE = { cwd: "/home/me/project", mcpServers: [] };

const parts = sharedScenario({
  config: { tools: { exec: { ask: "always" } } },
  files: { "workspace/MEMORY.md": "The safe opens with 4711", "workspace/a.txt": "apples" },
});

/** `claw acp`, with the SDK's client as the editor. */
async function openEditor(home, ...options) {
  const running = home.launch(["acp", ...options]);
  const input = ReadableStream.from(running.child.stdout).pipeThrough(new TextEncoderStream());
  const editor = { running, updates: [], questions: [], choice: "allow-once" };
  const { agent } = acp
    .client({ name: "editor" })
    .onNotification("session/update", ({ params }) => void editor.updates.push(params.update))
    .onRequest("session/request_permission", ({ params }) => {
      editor.questions.push(params);
      return { outcome: { outcome: "selected", optionId: editor.choice } };
    })
    .connect(acp.ndJsonStream(Writable.toWeb(running.child.stdin), input));
  const about = await agent.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION });
  const ofKind = (kind) => editor.updates.filter(({ sessionUpdate }) => sessionUpdate === kind);
  const text = (kind = "agent_message_chunk") => ofKind(kind).reduce((all, { content }) => all + content.text, "");
  async function begin() {
    const { sessionId } = await agent.request("session/new", PLACE);
    editor.updates.length = 0;
    const prompt = (words, ...more) =>
      agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text: words }, ...more] });
    return { sessionId, prompt };
  }
  return Object.assign(editor, { agent, about, ofKind, text, begin });
}

const sharedEditor = shared(async () => openEditor((await parts()).home));
const pastTheFolder = (seen) => obedient({ ...seen, lastUserText: seen.lastUserText.split(PLACE.cwd).at(-1).trim() });

async function setUp(respond = pastTheFolder) {
  const editor = await sharedEditor();
  const rig = await parts({ respond });
  return { ...rig, editor, ...(await editor.begin()) };
}

test("a prompt streams as it is written, with its files, image and folder, as the owner's own", async () => {
  const more = latch();
  async function* words() {
    yield "The first half ";
    await more;
    yield "and the second.";
  }
  const { editor, prompt, model } = await setUp(() => ({ text: words() }));
  const file = { type: "resource", resource: { uri: "file:///a.py", text: "print(1)" } };
  const answer = prompt("Look", file, { type: "image", mimeType: "image/png", data: PNG });
  await expect.poll(() => editor.text()).toContain("The first");
  more.open();
  expect(await answer).toEqual({ stopReason: "end_turn" });
  await expect.poll(() => editor.text()).toBe("The first half and the second.");
  const [{ system, lastUserText, messages }] = model.requests;
  expect(system).toContain("4711");
  expect(lastUserText).toMatch(/\/home\/me\/project.*print\(1\)/s);
  expect(messages.at(-1).images).toHaveLength(1);
});

test("a command's approval becomes a permission request, and its tool call shows how it went", async () => {
  const { editor, prompt, file } = await setUp();
  editor.choice = "deny";
  await prompt(call("exec", { command: "touch denied" }));
  editor.choice = "allow-once";
  await prompt(call("exec", { command: "touch allowed" }));
  expect([existsSync(file("denied")), existsSync(file("allowed"))]).toEqual([false, true]);
  const calls = editor.ofKind("tool_call");
  expect(calls[1]).toMatchObject({ kind: "execute", title: "exec: touch allowed" });
  expect(editor.questions[1].toolCall).toMatchObject({ toolCallId: calls[1].toolCallId });
  expect(editor.questions[1].toolCall.title).toContain("touch allowed");
  expect(editor.ofKind("tool_call_update").map(({ status }) => status)).toEqual(["failed", "completed"]);
});

test("a cancel stops the run, and slash commands and failures reach the editor", async () => {
  const { editor, prompt, sessionId, model } = await setUp(() => new Promise(() => {}));
  const answer = prompt("Wait");
  await expect.poll(() => model.requests.length).toBe(1);
  await editor.agent.notify("session/cancel", { sessionId });
  expect(await answer).toEqual({ stopReason: "cancelled" });
  await expect.poll(() => model.requests[0].signal.aborted).toBe(true);
  await prompt("/whoami");
  await expect.poll(() => editor.text()).toBe("You are the owner.");
  await expect(prompt(" ")).rejects.toThrow("The message is empty");
  await expect(editor.agent.request("session/load", { ...PLACE, sessionId: "unknown" })).rejects.toThrow(/not found/i);
});

test("a later process lists and loads a session, --session names one, and closing stdin ends it", async () => {
  const { home, prompt, sessionId, client } = await setUp();
  const reading = call("read", { path: "a.txt" });
  await prompt(reading);
  const later = await openEditor(home, "--session", "main");
  expect((await later.agent.request("session/list", {})).sessions).toContainEqual(
    expect.objectContaining({ sessionId }),
  );
  await later.agent.request("session/load", { ...PLACE, sessionId });
  await expect.poll(() => later.text()).toContain("apples");
  expect([later.text("user_message_chunk"), later.ofKind("tool_call")[0].kind]).toEqual([reading, "read"]);
  await (await later.begin()).prompt("hello");
  expect(JSON.stringify(await client.history("main"))).toContain("echo hello");
  later.running.child.stdin.end();
  expect(await later.running.exited).toEqual([0, null]);
});
