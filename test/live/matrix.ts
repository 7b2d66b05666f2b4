// Runs the Matrix channel against a real homeserver, which must be a throwaway one: open registration, no rate limits.
// Usage, after a build: node test/live/matrix.ts http://127.0.0.1:8008
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { checkChannel, startExtension, until } from "../../sdk/testing/index.ts";
import { readContent } from "../stand-ins/matrix.ts";

const [homeserver] = process.argv.slice(2);
assert.ok(homeserver, "Give the homeserver's address");
const password = randomUUID();
const stop = new AbortController();

async function request(token, method, path, body = undefined) {
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  const sent = body instanceof Uint8Array ? body : JSON.stringify(body);
  const response = await fetch(`${homeserver}/_matrix${path}`, { method, headers, body: sent, signal: stop.signal });
  assert.ok(response.ok, `${method} ${path}: ${response.ok || (await response.text())}`);
  return response;
}

async function register(name) {
  const asked = { username: `${name}${Date.now()}`, password, auth: { type: "m.login.dummy" } };
  const { user_id: id, access_token: token } = await (await request("", "POST", "/client/v3/register", asked)).json();
  const call = async (method, path, body = undefined) =>
    (await request(token, method, `/client/v3${path}`, body)).json();
  const room = async (options) => (await call("POST", "/createRoom", { preset: "private_chat", ...options })).room_id;
  const send = async (to, content, type = "m.room.message") =>
    (await call("PUT", `/rooms/${to}/send/${type}/${randomUUID()}`, content)).event_id;
  return { id, token, call, room, send };
}

const [bot, ann] = [await register("claw"), await register("ann")];
const [sent, typing, reactions] = [[], [], new Map()];
const entryOf = (id) => sent.find(({ messageId }) => messageId === id);

async function see(chat, { type, event_id, content, redacts = content.redacts }) {
  const { rel_type, event_id: target } = content["m.relates_to"] ?? {};
  if (type === "m.reaction") reactions.set(event_id, entryOf(target)).get(event_id).reactions.push(event_id);
  else if (reactions.has(redacts)) reactions.get(redacts).reactions.pop();
  else if (redacts) entryOf(redacts).isDeleted = true;
  else if (rel_type === "m.replace") Object.assign(entryOf(target), readContent(content["m.new_content"]));
  else if (type === "m.room.message") {
    const stored =
      content.url && (await request(ann.token, "GET", content.url.replace("mxc:/", "/client/v1/media/download")));
    const file = stored && { name: content.body, bytes: await stored.bytes() };
    sent.push({ ...readContent(content), chat, thread: target, messageId: event_id, file, reactions: [] });
  }
}

/** Ann's client, which accepts every invitation. */
async function watch() {
  for (let since = ""; ; ) {
    const { next_batch, rooms = {} } = await ann.call(
      "GET",
      `/sync?timeout=30000&filter={"room":{"timeline":{"limit":100}}}${since}`,
    );
    for (const id of Object.keys(rooms.invite ?? {})) await ann.call("POST", `/rooms/${id}/join`, {});
    for (const [id, { timeline, ephemeral }] of Object.entries(rooms.join ?? {})) {
      typing.push(...(ephemeral?.events ?? []).filter(({ content }) => content.user_ids?.includes(bot.id)));
      for (const event of timeline?.events ?? []) if (event.sender === bot.id) await see(id, event);
    }
    since = `&since=${next_batch}`;
  }
}

async function contract(folder) {
  const group = await ann.room({ name: "Harbour", invite: [bot.id] });
  let direct;
  async function say({ text, group, mention, file }) {
    direct ??= await ann.room({ is_direct: true, invite: [bot.id] });
    const stored = file && (await (await request(ann.token, "POST", "/media/v3/upload", file.bytes)).json());
    const attached = file && {
      msgtype: "m.file",
      filename: file.name,
      url: stored.content_uri,
      info: { mimetype: file.mimeType },
    };
    await ann.send(group ?? direct, {
      msgtype: "m.text",
      body: text,
      "m.mentions": { user_ids: mention ? [bot.id] : [] },
      ...attached,
    });
  }
  const config = { homeserver, accessToken: bot.token, groups: { [group]: {} } };
  console.log(
    await checkChannel(
      folder,
      { config, person: ann.id, group, redelivers: true, sent, typing, say },
      { channel: "matrix" },
    ),
  );
  return { group, direct };
}

/** With a password: a long gap, a thread, and an encrypted chat. */
async function beyondTheContract(folder, { group, direct }) {
  const matrix = { homeserver, userId: bot.id, password, allowFrom: [ann.id], groups: { [group]: {} } };
  const messages = { queue: { mode: "queue", cap: 400 } };
  await using claw = await startExtension(folder, { gatewayConfig: { channels: { matrix }, messages } });
  const write = (room, body, more = {}) => ann.send(room, { msgtype: "m.text", body, ...more });
  const answer = (words) => until(() => sent.find(({ plain }) => plain.includes(words)), { timeoutMs: 120_000 });
  await until(() => JSON.stringify(claw.logs).includes("connected"));

  const root = await write(group, "a plan");
  const inThread = { "m.relates_to": { rel_type: "m.thread", event_id: root } };
  await write(group, `${bot.id} first-in-thread`, inThread);
  assert.equal((await answer("first-in-thread")).thread, root);
  await write(group, "second-in-thread", inThread);
  assert.equal((await answer("second-in-thread")).thread, root);

  const initial_state = [{ type: "m.room.encryption", content: { algorithm: "m.megolm.v1.aes-sha2" } }];
  const encrypted = await ann.room({ is_direct: true, invite: [bot.id], initial_state });
  await ann.send(
    encrypted,
    { algorithm: "m.megolm.v1.aes-sha2", ciphertext: "AwgA", session_id: "a" },
    "m.room.encrypted",
  );
  assert.equal((await answer(`https://matrix.to/#/${direct}`)).chat, encrypted);

  await claw.setConfig("channels.matrix.enabled", false);
  await claw.restart();
  await write(group, `${bot.id} before-the-gap`);
  for (let index = 0; index < 170; index++) await write(group, `aside ${index}`);
  await claw.setConfig("channels.matrix.enabled", true);
  await claw.restart();
  await answer("before-the-gap");
  console.log("A password, threads, an encrypted chat and a gap of 170 messages work too");
}

// The channel is bundled, so what the test kit installs beside it does nothing.
const folder = mkdtempSync(join(tmpdir(), "claw-live-"));
const manifest = { id: "bystander", version: "1.0.0", description: "Nothing", runtime: "isolate", main: "index.ts" };
writeFileSync(join(folder, "openclaw.plugin.json"), JSON.stringify(manifest));
writeFileSync(join(folder, "index.ts"), "export default () => ({});");
watch().catch((error) => assert.ok(stop.signal.aborted, error));
try {
  await beyondTheContract(folder, await contract(folder));
} finally {
  stop.abort();
  rmSync(folder, { recursive: true });
}
