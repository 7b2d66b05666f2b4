// The limits of single methods, routes and tools, each from both sides, in one real gateway.
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { onEnd } from "../../support/lifetime.ts";
import { callAll, latch, pluginFiles, scenario, sharedChats } from "../../support/scenario.ts";
import { writeFiles } from "../../support/temp.ts";
import { MIB, times } from "../inputs.ts";
import { faultOf, post, saying } from "../outcomes.ts";

const HOOKS_TOKEN = "the-hooks-token";
const BULKY = pluginFiles("bulky", {
  bulky: `const image = { type: "image", mimeType: "image/png", data: "A".repeat(4 * 2 ** 20) };
    return { content: [{ type: "text", text: "a".repeat(args.chars) }, ...Array(args.images).fill(image)] };`,
});
const extraFiles = { enabled: true, paths: ["many/*/*.md", "wide/**/TOOLS.md"] };
const chat = sharedChats({
  plugins: [BULKY],
  mayReject: true,
  config: {
    security: { flow: "off" },
    gateway: { tools: { allow: ["sessions_spawn"] } },
    hooks: { enabled: true, token: HOOKS_TOKEN, internal: { entries: { "bootstrap-extra-files": extraFiles } } },
  },
});

test("a workspace's files for a client", async () => {
  const { client, home } = await chat();
  const write = (size) => faultOf(client.send("agents.files.set", { name: "a.txt", content: "a".repeat(size) }));
  expect([await write(4 * MIB), await write(20 * MIB)]).toEqual(["ok", saying("over 4 MiB")]);
  writeFiles(home.workspace, { "b.txt": "a".repeat(100 * MIB) });
  const read = (name) => faultOf(client.send("agents.files.get", { name }));
  expect([await read("a.txt"), await read("b.txt")]).toEqual(["ok", saying("over 4 MiB")]);

  writeFiles(home.workspace, Object.fromEntries(times(6000, (at) => [`full/${at}`, ""])));
  const { files, truncated } = await client.request("agents.files.list", { path: "full" });
  expect([files.length, truncated]).toEqual([5000, true]);
});

test("requests about packages at once", async () => {
  const released = latch();
  const registry = createServer((_request, response) => released.then(() => response.end('{"results":[]}')));
  await once(registry.listen(0, "127.0.0.1"), "listening");
  onEnd(() => registry.close().closeAllConnections());
  const config = { registry: { url: `http://127.0.0.1:${registry.address().port}` } };
  const { client } = await chat(undefined, { config });
  const searches = times(100, () => faultOf(client.send("packages.search", { kind: "skill", query: "a" })));
  await searches.at(-1);
  released.open();
  expect(await Promise.all(searches)).toEqual([...Array(8).fill("ok"), ...Array(92).fill(saying("8 such requests"))]);
});

test("the result of a tool that is invoked", async () => {
  const { gateway } = await chat();
  async function keptOf(chars, images) {
    const { content } = (await post(gateway, "/tools/invoke", { tool: "bulky", args: { chars, images } })).result;
    const text = content.map((block) => block.text ?? "").join("");
    return [Math.round(text.length / 100_000), content.filter(({ type }) => type === "image").length];
  }
  expect([await keptOf(3_900_000, 5), await keptOf(20_000_000, 0), await keptOf(1, 7)]).toEqual([
    [39, 5],
    [40, 0],
    [0, 5],
  ]);
});

test("a webhook's text and key", async () => {
  const { gateway } = await chat(() => "Fine.");
  const hook = async (path, body) => (await post({ ...gateway, token: HOOKS_TOKEN }, path, body)).error ?? "ok";
  const message = (size) => hook("/hooks/agent", { message: "a".repeat(size), deliver: false });
  const event = (size) => hook("/hooks/wake", { text: "a".repeat(size), mode: "next-heartbeat" });
  const key = (size) => hook("/hooks/wake", { text: "a", mode: "next-heartbeat", idempotencyKey: "a".repeat(size) });
  expect([await message(190_000), await message(250_000)]).toEqual(["ok", saying("190000 characters")]);
  expect([await event(3600), await event(250_000)]).toEqual(["ok", saying("3600 characters")]);
  expect([await key(256), await key(250_000)]).toEqual(["ok", saying("256 characters")]);
});

test("a job's texts", async () => {
  const { client } = await chat();
  const schedule = { kind: "at", at: "2099-01-01T00:00:00Z" };
  const add = (name, payload) => faultOf(client.send("cron.add", { name, schedule, payload }));
  const message = (size) => add("a", { kind: "agentTurn", message: "a".repeat(size) });
  const event = (size) => add("b", { kind: "systemEvent", text: "a".repeat(size) });
  const name = (size) => add("c".repeat(size), { kind: "systemEvent", text: "a" });
  expect([await message(100_000), await message(10 * MIB)]).toEqual(["ok", saying("100000 characters")]);
  expect([await event(4000), await event(10 * MIB)]).toEqual(["ok", saying("4000 characters")]);
  expect([await name(200), await name(10 * MIB)]).toEqual(["ok", saying("200 characters")]);
});

test("a sub-agent's task", async () => {
  const { gateway } = await chat(() => "Fine.");
  const spawn = (size) => {
    const args = { task: "Read it", attachments: [{ name: "a.txt", content: "a".repeat(size) }] };
    return faultOf(post(gateway, "/tools/invoke", { tool: "sessions_spawn", args }));
  };
  expect([await spawn(190_000), await spawn(2_000_000)]).toEqual(["ok", saying("over 200000 characters")]);
});

test("a session's running commands", async () => {
  const { client } = await chat();
  const commands = times(70, (at) => ["exec", { command: `exec sleep ${600 + at}`, background: true }]);
  const { text } = await client.say(callAll(...commands));
  expect([text.match(/sessionId \w+/g).length, text.match(/64 commands are already running/g).length]).toEqual([64, 6]);
});

test("extra bootstrap files", async () => {
  const { client, home, gateway, model } = await chat();
  const fill = (count, path) =>
    writeFiles(home.workspace, Object.fromEntries(times(count, (at) => [path(at), "A rule"])));
  fill(60, (at) => `many/${at % 20}/${["AGENTS", "SOUL", "TOOLS"][at % 3]}.md`);
  await client.say("Count the rules");
  const { system } = model.requests.findLast(({ lastUserText }) => lastUserText.includes("Count the rules"));
  expect(system.match(/^A rule$/gm), gateway.output()).toHaveLength(50);

  rmSync(join(home.workspace, "many"), { recursive: true });
  fill(2000, (at) => `wide/${at}/a`);
  await client.say("Hello");
  await expect.poll(gateway.output).toContain("over 500 folders");
});

test("BOOT.md", async () => {
  const config = { hooks: { internal: { entries: { "boot-md": { enabled: true } } } } };
  const boot = (size) => scenario({ config, respond: () => "Fine.", files: { "workspace/BOOT.md": "a".repeat(size) } });
  const [under, past] = [await boot(64 * 1024), await boot(100 * MIB)];
  await expect.poll(() => under.model.requests).toHaveLength(1);
  await expect.poll(past.gateway.output).toContain("BOOT.md is over the limit of 64 KiB");
  expect(past.model.requests).toEqual([]);
});
