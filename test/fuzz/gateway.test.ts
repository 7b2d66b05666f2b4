// What clients, nodes, web pages and a sandbox that is no longer ours can send to a gateway.
import { once } from "node:events";
import { createServer } from "node:http";
import net from "node:net";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { createHttpRoutes } from "../../core/gateway/http/routes.ts";
import { findMethod, methodNames } from "../../core/gateway/methods/lookup.ts";
import { BROKER_METHODS } from "../../sdk/protocol/methods.ts";
import { listen } from "../hostile/egress-rig.ts";
import { shared } from "../support/lifetime.ts";
import { latch } from "../support/scenario.ts";
import { connectParams, createDevice, openSocket } from "../support/socket-client.ts";
import { fitting, MISTAKE, mutatedText, mutatedValue, rounds } from "./inputs.ts";
import { compromise, startTarget } from "./rig.ts";
import { HTTP_MARKS, JSON5_MARKS } from "./samples.ts";

const target = shared(startTarget);

/** These would reach for another machine, start a program, or change the gateway under the test. */
const LEFT_OUT =
  /^(setup\.(check|save)|packages\.|skills\.(install|update)|channels\.(add|remove)|pairing\.|config\.(set|apply|patch)|plugins\.cli|cron\.run$)/;
/** These may wait for something that never happens. */
const WAITS = /wait|approval\.request|^background$|watch|changes/i;
const KNOWN = {
  ...{
    agentId: ["main"],
    sessionKey: ["main", "agent:main:other"],
    key: ["main", "other"],
    message: ["Hello", "/status", "/new"],
  },
  ...{ path: ["a.txt", "memory/a.md", "."], name: ["USER.md", "a"], model: ["test/test-model"], thinking: ["off"] },
};

/** A method keeps its schema to itself, but looks its validator up by it. */
async function schemaOf(name, services) {
  const offered = [...services.host.catalogue().enabled.values()].flatMap(
    ({ manifest }) => manifest.contributes?.methods ?? [],
  );
  if (offered.some((each) => each.name === name)) return offered.find((each) => each.name === name).params ?? {};
  const lookUps = vi.spyOn(WeakMap.prototype, "get");
  await Promise.try(() => findMethod(name, services).handle(name, "not an object", {})).catch(() => {});
  const schema = lookUps.mock.calls.findLast(([key]) => key?.type === "object")?.[0];
  lookUps.mockRestore();
  return schema;
}

test("every method answers params that fit its schema, or nearly, with a result or a refusal", async () => {
  const { services, owner, errors, expectUnharmed } = await target();
  const faults = [];
  let taken = 0;
  for (const name of methodNames(services).filter((each) => !LEFT_OUT.test(each))) {
    const params = mutatedValue(fitting(await schemaOf(name, services), KNOWN), 1);
    const client = await owner({ device: null, client: { id: "cli", mode: "cli" } });
    for (const each of fc.sample(params, rounds(3, 20))) {
      const answer = client.send(name, each);
      const { ok, error } = await Promise.race([answer, ...(WAITS.test(name) ? [client.send("health")] : [])]);
      answer.catch(() => {});
      taken += Number(ok);
      if (errors.length > 0 || MISTAKE.test(error?.message))
        faults.push([name, JSON.stringify(each), errors.splice(0)[0] ?? error.message]);
      client.frames.length = 0;
    }
    client.socket.close();
  }
  expect(faults).toEqual([]);
  expect(taken).toBeGreaterThan(50);
  await expectUnharmed();
});

test("no handshake without the token is admitted, however it is spoiled", async () => {
  const { url, token, expectUnharmed } = await target();
  const device = createDevice();
  const sound = (nonce, auth) => ({
    type: "req",
    id: "1",
    method: "connect",
    params: connectParams(nonce, { device, auth }),
  });
  async function isAdmitted(write) {
    const client = await openSocket(url);
    client.socket.send(write(client.nonce));
    const { ok } = await client.frame(({ type }) => type === "res").catch(() => ({ ok: false }));
    client.socket.terminate();
    return ok;
  }
  for (let round = 0; round < rounds(20, 300).numRuns; round++) {
    const spoil = (frame) => {
      const spoiled = fc.oneof(
        mutatedValue(fc.constant(frame), 3).map((value) => JSON.stringify(value) ?? ""),
        mutatedText([JSON.stringify(frame)], JSON5_MARKS),
      );
      return fc.sample(spoiled, { seed: rounds().seed * 10_000 + round, numRuns: 1 })[0];
    };
    expect(await isAdmitted((nonce) => spoil(sound(nonce, { token: "a guess", deviceToken: "another" })))).toBe(false);
  }
  expect(await isAdmitted((nonce) => JSON.stringify(sound(nonce, { token })))).toBe(true);
  await expectUnharmed();
});

test("whatever a node answers, its caller gets a result or a refusal", async () => {
  const { owner, expectUnharmed } = await target();
  const client = await owner();
  const asNode = {
    device: createDevice(),
    role: "node",
    client: { displayName: "shed" },
    tamper: (params) => ({ ...params, commands: ["device.status"] }),
  };
  await client.request("device.pair.approve", { requestId: (await owner(asNode)).hello.error.details.requestId });
  const node = await owner(asNode);
  const sound = fc.oneof(
    fc.record({ ok: fc.constant(true), payloadJSON: mutatedText(['{"battery":{"level":0.5}}'], JSON5_MARKS) }),
    fc.constantFrom({ ok: true, payload: { a: [1] } }, { ok: false, error: { code: "NO", message: "No" } }),
  );
  const outcomes = new Set();
  for (const [index, result] of fc.sample(mutatedValue(sound), rounds(20, 300)).entries()) {
    const answer = client.send("node.invoke", { nodeId: "shed", command: "device.status", idempotencyKey: `${index}` });
    const { id } = (await node.frame(({ event }) => event === "node.invoke.request")).payload;
    for (const each of [result, { ok: false }]) await node.send("node.invoke.result", { ...Object(each), id });
    const { ok, error } = await answer;
    expect(error?.message ?? "").not.toMatch(MISTAKE);
    outcomes.add(ok);
    node.frames.length = client.frames.length = 0;
  }
  expect(outcomes).toEqual(new Set([true, false]));
  await expectUnharmed();
});

const TOOLS = [{ type: "function", name: "tide", function: { name: "tide", parameters: { type: "object" } } }];
const BODIES = {
  "/v1/chat/completions": {
    ...{ model: "openclaw", user: "ann", tools: TOOLS, tool_choice: "auto", stream: false },
    messages: [
      { role: "assistant", content: null, tool_calls: [{ id: "c", function: { name: "tide", arguments: "{}" } }] },
      { role: "tool", tool_call_id: "c", content: "6:10" },
      {
        role: "user",
        content: [
          { type: "text", text: "Hi" },
          { type: "image_url", image_url: { url: "data:image/gif;base64,R0lGODlh" } },
        ],
      },
    ],
  },
  "/v1/responses": {
    ...{ model: "openclaw/main", instructions: "Be brief", tools: TOOLS, max_output_tokens: 50 },
    input: [
      { type: "function_call", call_id: "c", name: "tide", arguments: "{}" },
      { type: "function_call_output", call_id: "c", output: "6:10" },
      {
        role: "user",
        content: [
          { type: "input_text", text: "Hi" },
          { type: "input_file", filename: "a", file_data: "YQ==" },
        ],
      },
    ],
  },
  "/tools/invoke": { tool: "write", sessionKey: "other", agentId: "main", args: { path: "a.txt", content: "a" } },
  "/hooks/wake": { text: "The tide is in", mode: "next-heartbeat" },
  "/hooks/agent": {
    message: "Hello",
    name: "Tides",
    agentId: "main",
    deliver: false,
    timeoutSeconds: 30,
    thinking: "off",
  },
};

test.each(Object.keys(BODIES))("a spoiled body for %s is served or refused as the caller's fault", async (path) => {
  const { url, token, expectUnharmed } = await target();
  const headers = {
    authorization: `Bearer ${path.startsWith("/hooks") ? "the-hooks-token" : token}`,
    "content-type": "application/json",
  };
  const post = (body) => fetch(url + path, { method: "POST", headers, body: JSON.stringify(body) });
  expect((await post(BODIES[path])).status).toBeLessThan(300);
  const property = fc.asyncProperty(mutatedValue(fc.constant(BODIES[path])), async (body) => {
    const response = await post(body);
    const text = await response.text();
    expect(text).not.toMatch(MISTAKE);
    // A tool that fails, and a run that the model's server refuses, have statuses of their own.
    if (!/tool_error/.test(text) && response.status !== 502) expect(response.status, text).toBeLessThan(500);
  });
  await fc.assert(property, rounds(6, 100));
  await expectUnharmed();
});

test("a stranger's mangled request gets no further than a sound one, and never breaks the server", async () => {
  const { url, expectUnharmed } = await target();
  const { host, port } = new URL(url);
  const starts = [
    "GET /v1/models",
    "POST /tools/invoke",
    "POST /hooks/wake?a=b",
    "GET /channels/a/b",
    "GET /__openclaw__/canvas/a.html",
  ];
  const samples = starts.map(
    (start) => `${start} HTTP/1.1\r\nHost: ${host}\r\nAuthorization: Bearer a\r\nContent-Length: 2\r\n\r\n{}`,
  );
  async function statusOf(request) {
    const socket = net.connect(Number(port), "127.0.0.1").on("error", () => {});
    // A request that the server waits to see the end of is ended by these.
    socket.write(`${request}\r\n\r\n`);
    socket.setTimeout(50, () => socket.end());
    const [answer] = await Promise.race([once(socket, "data"), once(socket, "close")]).catch(() => []);
    socket.destroy();
    return /^HTTP\/1.1 (\d+)/.exec(answer)?.[1] ?? "none";
  }
  const paths = fc
    .constantFrom("//", "//a:b/", "/%", "/\\", "http://[", "*")
    .map((path) => samples[0].replace("/v1/models", path));
  const property = fc.asyncProperty(
    fc.oneof(paths, { arbitrary: mutatedText(samples, HTTP_MARKS), weight: 3 }),
    async (request) => {
      const isOpenToAll = /^\s*GET (\/|\*)?([?#;]\S*)? /.test(request);
      expect(await statusOf(request)).toMatch(isOpenToAll ? /^[24]|none/ : /^4|none/);
    },
  );
  await fc.assert(property, rounds(30, 600));
  await expectUnharmed();
});

test("HTTP is served however long its start has stalled", async () => {
  const { services } = await target();
  const [reached, stall] = [latch(), latch()];
  function addedRoutes() {
    reached.open();
    return stall;
  }
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const starting = createHttpRoutes(Object.create(services, { addedRoutes: { value: addedRoutes } }), () => true);
  await reached;
  vi.advanceTimersByTime(3_600_000).useRealTimers();
  stall.open();
  const { url } = await listen(createServer(await starting));
  expect((await fetch(`${url}/readyz`)).status).toBe(200);
});

test("a compromised sandbox gets a result or a refusal from every method of the broker, and nothing that it was not granted", async () => {
  const { services, expectUnharmed } = await target();
  const rogue = await compromise(services);
  const { handle } = await new Promise((onItem) => rogue.peer.call("background", {}, { onItem }).catch(() => {}));
  const known = {
    ...KNOWN,
    handle: [handle],
    url: ["https://a.example/"],
    json: ['{"texts":["SELECT 1"],"steps":[[0,[]]]}'],
  };
  const faults = [];
  const served = new Set();
  for (const [method, schema] of Object.entries(BROKER_METHODS)) {
    for (const params of fc.sample(mutatedValue(fitting(schema.params, known), 1), rounds(4, 20))) {
      const body = schema.params.properties.bytes ? { ...Object(params), bytes: Buffer.from("a") } : params;
      const stop = new AbortController();
      const call = rogue.peer.call(method, body, { signal: stop.signal }).then(
        () => served.add(method),
        // A database's process is the sandbox's own to upset.
        ({ code, message }) =>
          code !== "SQL_FAILED" &&
          (/^(FAILED|ERR_|SQLITE)/.test(code) || MISTAKE.test(message)) &&
          faults.push([method, JSON.stringify(params), message]),
      );
      await Promise.race([call, ...(WAITS.test(method) ? [rogue.peer.call("alarms.now", {})] : [])]);
      stop.abort({ code: "CANCELLED" });
    }
  }
  await rogue.peer.call("exec.list", { handle }).then(() => served.add("exec.list"), String);
  expect(faults).toEqual([]);
  expect(
    [...served].filter((method) =>
      /^(fetch|websocket|connect|attach|exec\.|ask|hmac|channel\.|log\.append)/.test(method),
    ),
  ).toEqual([]);
  expect([...served]).toEqual(expect.arrayContaining(["workspace.stat", "storage.get", "alarms.set"]));
  expect(rogue.isEnded).toBe(false);
  await expectUnharmed();
});

test("a sandbox that mangles the protocol itself is ended, and takes nobody with it", async () => {
  const { services, expectUnharmed } = await target();
  const envelopes = [
    { kind: "call", id: 1, method: "storage.get", body: { key: "a" } },
    { kind: "error", id: 1, code: "A", message: "a", remedy: "b" },
    ...["item", "result", "more", "cancel"].map((kind) => ({ kind, id: 1, body: {}, credit: 1 })),
  ];
  const packets = fc.oneof(
    mutatedValue(fc.constantFrom(...envelopes)).map((value) => JSON.stringify(value) ?? ""),
    mutatedText(
      envelopes.map((each) => JSON.stringify(each)),
      JSON5_MARKS,
    ),
  );
  const outcomes = new Set();
  for (const json of fc.sample(packets, rounds(30, 600))) {
    const rogue = Object.assign(await compromise(services), { isDeaf: true });
    rogue.events.packet({ json });
    if (!json.includes("{")) expect(rogue.isEnded).toBe(true);
    outcomes.add(rogue.isEnded);
  }
  services.supervisor.stop("rogue");
  expect(outcomes).toEqual(new Set([true, false]));
  await expectUnharmed();
});
