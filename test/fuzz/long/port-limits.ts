// The limits of the gateway's port, each from both sides, in one gateway with a small heap.
import { expect, test } from "vitest";
import { png } from "../../extensions/media-files.ts";
import { preloading } from "../../support/gateway.ts";
import { latch, pluginFiles, sharedChats } from "../../support/scenario.ts";
import { createDevice, openSocket } from "../../support/socket-client.ts";
import { MIB, times } from "../inputs.ts";
import { faultOf } from "../outcomes.ts";

const SLOW_ROUTE = pluginFiles(
  "slow",
  {},
  {
    manifest: { contributes: { routes: [{ path: "/slow", auth: "none" }] } },
    extra: `routes: { "/slow": () => new Promise((answer) => setTimeout(answer, 5000, { status: 200 })) },`,
  },
);
const endpoints = { chatCompletions: { enabled: true }, responses: { enabled: true } };
const chat = sharedChats({
  ...{ respond: () => "Fine.", plugins: [SLOW_ROUTE], mayReject: true, config: { gateway: { http: { endpoints } } } },
  env: { NODE_OPTIONS: `${preloading()} --max-old-space-size=256` },
});

/** After each, somebody else is still answered. */
function trial(title, attempt) {
  test(title, async () => {
    await attempt(await chat());
    expect(await (await chat()).client.say("Hello")).toMatchObject({ status: "ok", text: "Fine." });
  });
}

const padded = (size) => `{"type":"req","id":"a","method":"health","params":{"a":"${"a".repeat(size - 60)}"}}`;
const holding = (json) => `{"type":"req","id":"a","method":"health","params":{"a":${json}}}`;

/** The first answer, unless the socket is closed instead. */
async function outcome(gateway, write) {
  const { socket, frame } = await gateway.connect();
  write(socket);
  return faultOf(frame(({ id }) => id === "a" || id === "invalid")).catch(() => "closed");
}

function post({ url, token }, path, body, headers = {}) {
  const all = { authorization: `Bearer ${token}`, "content-type": "application/json", ...headers };
  return fetch(url + path, { method: "POST", headers: all, body });
}

trial("a frame's size and fragments", async ({ gateway }) => {
  const sized = (size) => outcome(gateway, (socket) => socket.send(padded(size)));
  const inFragments = (count) =>
    outcome(gateway, (socket) => {
      for (const mark of padded(count)) socket.send(mark, { fin: false });
      socket.send("");
    });
  expect([await sized(25 * MIB), await sized(100 * MIB)]).toEqual(["ok", "closed"]);
  expect([await inFragments(16_000), await inFragments(50_000)]).toEqual(["ok", "closed"]);
});

trial("a frame's JSON", async ({ gateway }) => {
  const frame = (json) => outcome(gateway, (socket) => socket.send(holding(json)));
  const nested = (depth) => frame("[".repeat(depth) + "]".repeat(depth));
  const values = (count) => frame(`[${"0,".repeat(count)}0]`);
  expect([await nested(98), await nested(10_000_000)]).toEqual(["ok", expect.stringContaining("nested over 100")]);
  expect([await values(499_000), await values(12_000_000)]).toEqual(["ok", expect.stringContaining("500000 values")]);
});

trial("a handshake's size, and connections that have made none", async ({ gateway }) => {
  const isAdmitted = (size) =>
    gateway.connect({ tamper: (params) => ({ ...params, a: "a".repeat(size) }) }).then(
      ({ hello }) => hello.ok,
      () => false,
    );
  expect([await isAdmitted(63 * 1024), await isAdmitted(20 * MIB)]).toEqual([true, false]);
  const strangers = [];
  for (let count = 0; count < 500; count++) strangers.push(await openSocket(gateway.url));
  expect(await strangers[0].closed).toBe(1013);
});

trial("a client's open requests, and what it leaves unread", async ({ gateway, client }) => {
  const { id } = await client.request("exec.approval.request", { command: "ls", twoPhase: true });
  for (let count = 1; count <= 5000; count++)
    client.socket.send(
      JSON.stringify({ type: "req", id: `${count}`, method: "exec.approval.waitDecision", params: { id } }),
    );
  const refused = await client.frame(({ error }) => error?.message === "too many open requests");
  expect(Number(refused.id)).toBeGreaterThanOrEqual(2000);
  client.socket.terminate();

  const deaf = await gateway.connect();
  deaf.socket.pause();
  for (let count = 0; count < 100; count++)
    await new Promise((sent) =>
      deaf.socket.send(JSON.stringify({ type: "req", id: "a".repeat(MIB), method: "health" }), sent),
    );
  deaf.socket.resume();
  expect(await deaf.closed).toBe(1006);
});

trial("a client's subscriptions and approvals", async ({ client }) => {
  const faults = (count, method, params) => Promise.all(times(count, (at) => faultOf(client.send(method, params(at)))));
  const subscribed = await faults(1100, "sessions.messages.subscribe", (at) => ({ key: `s${at}` }));
  expect([subscribed.lastIndexOf("ok"), subscribed.at(-1)]).toEqual([999, expect.stringContaining("Too many")]);
  const asked = await faults(150, "exec.approval.request", (at) => ({ command: `ls ${at}`, twoPhase: true }));
  expect([asked[90], asked.at(-1)]).toEqual(["ok", expect.stringContaining("100 approvals")]);
});

trial("devices that wait to be paired", async ({ gateway, client }) => {
  for (let count = 0; count < 70; count++) await gateway.connect({ device: createDevice(), role: "node" });
  expect((await client.request("device.pair.list")).pending).toHaveLength(50);
});

trial("a node's open calls, their params and its rate", async ({ gateway, client }) => {
  const asNode = {
    ...{ device: createDevice(), role: "node", client: { displayName: "shed" } },
    tamper: (params) => ({ ...params, commands: ["device.status"] }),
  };
  const { requestId } = (await gateway.connect(asNode)).hello.error.details;
  await client.request("device.pair.approve", { requestId });
  const node = await gateway.connect(asNode);
  const invoke = (idempotencyKey, params = {}) =>
    faultOf(client.send("node.invoke", { nodeId: "shed", command: "device.status", idempotencyKey, params }));
  expect(await invoke("large", { a: "a".repeat(20 * MIB) })).toContain("over 8 MiB");

  // Unchecked, each flood is read in a fraction of this. A slow machine only adds to it.
  for (const [count, size] of [
    [8000, 1],
    [5, 16 * MIB],
  ]) {
    const [start, params] = [performance.now(), { a: "a".repeat(size) }];
    for (let at = 0; at < count; at++)
      node.socket.send(JSON.stringify({ type: "req", id: "a", method: "node.event", params }));
    await node.send("node.event");
    expect(performance.now() - start).toBeGreaterThan(3000);
    node.frames.length = 0;
  }

  const calls = times(300, (at) => invoke(`${at}`).catch(String));
  expect(await calls.at(-1)).toContain("256 calls unanswered");
  node.socket.terminate();
});

trial("HTTP's headers and bodies", async ({ gateway }) => {
  // A server that refuses a body may close before all of it is sent.
  const status = (path, size, headers = {}) =>
    post(gateway, path, "{}".padEnd(size), headers).then(
      (response) => response.status,
      () => 413,
    );
  for (const [path, limit, taken] of [
    ["/v1/chat/completions", 20 * MIB, 400],
    ["/tools/invoke", 2 * MIB, 400],
    ["/channels/none", MIB, 404],
  ])
    expect([await status(path, limit), await status(path, 10 * limit)], path).toEqual([taken, 413]);
  const withHeader = (size) => status("/a", 2, { a: "a".repeat(size) });
  expect([await withHeader(15_000), await withHeader(60_000)]).toEqual([404, 431]);
});

trial("a route's open requests", async ({ gateway }) => {
  const statuses = await Promise.all(times(100, async () => (await fetch(`${gateway.url}/slow`)).status));
  expect(statuses.sort()).toEqual([...Array(64).fill(200), ...Array(36).fill(429)]);
});

trial("a message's text and images", async ({ client }) => {
  let sent = 0;
  const send = (message, images = []) => {
    const attachments = images.map((bytes) => ({ mimeType: "image/png", content: bytes.toString("base64") }));
    return faultOf(
      client.send("chat.send", { sessionKey: `long${++sent}`, idempotencyKey: `l${sent}`, message, attachments }),
    );
  };
  const images = (count, size) => send("a", Array(count).fill(Buffer.concat([png(1, 1)], size)));
  const refusal = expect.stringMatching(/2000000 characters and 20 images/);
  expect([await send("a".repeat(2_000_000)), await send("a".repeat(20_000_000))]).toEqual(["ok", refusal]);
  expect([await images(20, 100), await images(100, 100)]).toEqual(["ok", refusal]);
  expect([await images(1, 3.75 * MIB), await images(1, 15 * MIB)]).toEqual(["ok", expect.stringContaining("3.75 MiB")]);
});

trial("the files of a response", async ({ gateway }) => {
  async function answerTo(size) {
    const content = [{ type: "input_file", file_data: Buffer.alloc(size, "a").toString("base64") }];
    return (
      await post(gateway, "/v1/responses", JSON.stringify({ model: "openclaw", input: [{ role: "user", content }] }))
    ).text();
  }
  expect(await answerTo(1000)).toContain("Fine.");
  expect(await answerTo(5 * MIB)).toContain("2000000 characters in all");
  expect(await answerTo(12 * MIB)).toContain("over 5 MiB");
});

trial("a change of the config", async ({ client }) => {
  const { hash: baseHash } = await client.request("config.get");
  const raw = JSON.stringify(Object.fromEntries(times(5000, (at) => [`a${at}`, 1])));
  expect(await faultOf(client.send("config.patch", { raw, baseHash }))).toContain("more than 500 keys");
});

trial("a session's unfinished messages", async ({ client, model }) => {
  const [reached, held] = [latch(), latch()];
  model.respond = () => {
    reached.open();
    return held;
  };
  const send = (at) =>
    faultOf(client.send("chat.send", { sessionKey: client.session, idempotencyKey: `u${at}`, message: "a" }));
  const faults = await Promise.all(times(600, send));
  expect([faults.lastIndexOf("ok"), faults.at(-1)]).toEqual([499, expect.stringContaining("Too many messages")]);
  await reached;
  await client.request("chat.abort", { sessionKey: client.session });
  held.open("Fine.");
});
