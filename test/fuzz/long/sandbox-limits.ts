// What an extension may ask of the core, at the real figures: from a stranger's isolate, through a real gateway.
import { PassThrough } from "node:stream";
import { expect, test, vi } from "vitest";
import { ForeignSchema } from "../../../core/host/catalogue/foreign-schema.ts";
import { readFrames } from "../../../core/host/isolate/read-frames.ts";
import { DEFAULT_LIMITS } from "../../../core/host/supervisor/runtime.ts";
import { WatchedTree } from "../../../core/host/workspace/watched-tree.ts";
import { encodeFrame } from "../../../sdk/protocol/framing.ts";
import { workspaceFixture } from "../../hostile/workspace-fixture.ts";
import { onEnd } from "../../support/lifetime.ts";
import { call, latch, pluginFiles, sharedChats } from "../../support/scenario.ts";
import { bundleSource, supervised } from "../../support/supervised.ts";
import { writeFiles } from "../../support/temp.ts";
import { MIB, times } from "../inputs.ts";

const TOOLS = {
  bulky: `const image = { type: "image", mimeType: "image/png", data: "A".repeat(20_000_000) };
    return { content: [image], details: "a".repeat(args.details) };`,
  wordy: `call.progress("y".repeat(100_000));
    for (let line = 0; line < 5000; line++) {
      call.progress("line " + line);
      if (line % 100 === 0) await new Promise((resolve) => setTimeout(resolve, 20));
    }
    return "Done";`,
  curious: "for (;;) await call.ask('May I?');",
};
const PROBE = pluginFiles("probe", TOOLS, {
  permissions: {
    workspace: "rw",
    storage: true,
    alarms: true,
    runs: true,
    background: true,
    ask: true,
    sessions: true,
    models: true,
  },
  extra: `methods: { "probe.run": ({ code, amount }) => claw.inBackground((call) => new Function("return " + code)()(claw, amount, call))
    .then(() => "ok", (error) => error.message) },`,
});
PROBE["openclaw.plugin.json"].contributes.methods = [{ name: "probe.run" }];
const chat = sharedChats({ plugins: [PROBE], mayReject: true, config: { security: { flow: "off" } } });

/** Runs a function in the isolate, which gives "ok" or its error. */
const inside = (client, work, amount = 0) => client.request("probe.run", { code: String(work), amount });

test.each([
  [
    "a file that is written",
    16 * MIB,
    30 * MIB,
    /16 MiB/,
    (_, size, { workspace }) => workspace.write("a", new Uint8Array(size)),
  ],
  ["a stored key", 512, 100_000, /512/, ({ storage }, size) => storage.set("a".repeat(size), 1)],
  [
    "the keys of one update",
    ...[1000, 100_000, /1000/],
    ({ storage }, count) => storage.update(Object.fromEntries(Array.from({ length: count }, (_, at) => [at, 1]))),
  ],
  [
    "the bytes of one update",
    ...[4, 25, /4 MiB/],
    ({ storage }, count) =>
      storage.update(Object.fromEntries(Array.from({ length: count }, (_, at) => [at, "a".repeat(1e6)]))),
  ],
  ["a URL", 2 * MIB - 20, 3 * MIB, /Invalid URL/, (_, size) => void new URL("http://a/".padEnd(size, "a"))],
  [
    "the bytes that are hashed",
    64 * MIB,
    65 * MIB,
    /^(?!ok)/,
    (_, size) => crypto.subtle.digest("SHA-1", new Uint8Array(size)),
  ],
  ["random bytes", 65_536, 65_537, /At most 65536/, (_, size) => void crypto.getRandomValues(new Uint8Array(size))],
  ["an alarm's payload", 16_000, 10 * MIB, /16 KiB/, ({ alarms }, size) => alarms.set("a", 4e12, "a".repeat(size))],
  [
    "the events for clients",
    ...[10, 100, /too many events/],
    async (claw, count) => {
      for (let at = 0; at < count; at++) await claw.publish({ a: "a".repeat(100_000) });
    },
  ],
])("%s: under its limit it is taken, and past it refused", async (_, under, past, says, work) => {
  const { client } = await chat();
  expect([await inside(client, work, under), await inside(client, work, past)]).toEqual([
    "ok",
    expect.stringMatching(says),
  ]);
});

test("an extension's alarms and unfinished runs", async () => {
  const held = latch();
  const { client, home } = await chat(() => held);
  const rows = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 19998)";
  await inside(client, ({ alarms }) => alarms.set("a", 4e12));
  home.query(`${rows} INSERT INTO alarms SELECT NULL, 'plugin:probe', i, 4000000000000, 'null', 0 FROM n RETURNING 1`);
  const set = (name) => inside(client, ({ alarms }, each) => alarms.set(each, 4e12), name);
  expect([await set("last"), await set("past")]).toEqual(["ok", expect.stringContaining("20000 alarms")]);

  const start = async ({ runs }, count) => {
    for (let at = 0; at < count; at++) await runs.start({ session: "s", message: "a" });
  };
  expect([await inside(client, start, 50), await inside(client, start, 1)]).toEqual([
    "ok",
    expect.stringContaining("50 unfinished"),
  ]);
  held.open("Fine.");
});

test("a tool's questions", async () => {
  const { client } = await chat();
  client.socket.on("message", (data) => {
    const { event, payload } = JSON.parse(data);
    if (event === "approval.requested")
      void client.send("approvals.resolve", { id: payload.id, decision: "allow-once" });
  });
  expect((await client.say(call("curious"))).text).toContain("at most 5 questions");
});

test("a tool's image and details", async () => {
  const { client, home } = await chat();
  for (const details of [31_000, 1_000_000])
    expect((await client.say(call("bulky", { details }))).text).toContain("An image over 5 MB is left out");
  const kept = home.query(
    "SELECT length(body) > 31000 AS hasDetails FROM entries WHERE body LIKE '%is left out%' AND source = 'plugin:probe'",
  );
  expect(kept).toEqual([{ hasDetails: 1 }, { hasDetails: 0 }]);
});

test("an extension's log", async () => {
  const { client, gateway } = await chat();
  await inside(client, async () => {
    console.log("x".repeat(1e6));
    for (let line = 0; line < 5000; line++) {
      console.log("chatter");
      if (line % 500 === 0) await new Promise((resolve) => setTimeout(resolve, 20));
    }
  });
  await expect.poll(gateway.output).toContain("muted for this minute");
  // A new minute may begin meanwhile.
  expect(gateway.output().split("chatter").length).toBeLessThan(1202);
  expect(/x{100,}/.exec(gateway.output())[0]).toHaveLength(8192);
});

test("bundled code", async () => {
  const bundle = (size) => bundleSource(`export default () => "${"a".repeat(size)}";`);
  expect((await bundle(15 * MIB)).length).toBeGreaterThan(15 * MIB);
  await expect(bundle(40 * MIB)).rejects.toThrow("16 MiB");
});

test("what waits for a sandbox that does not read", async () => {
  const tides = supervised().add("tides", {});
  const send = () => tides.run("ping", { text: "x".repeat(20 * MIB) });
  expect(await send()).toBe("pong");
  process.kill(tides.status().pid, "SIGSTOP");
  await expect(Promise.all(times(12, send))).rejects.toThrow("stopped reading");
});

test("the bytes of open calls", async () => {
  const [full, open] = [latch(), { now: 0, most: 0 }];
  async function write() {
    open.most = Math.max(open.most, ++open.now);
    if (open.now === 8) setTimeout(full.open, 1000);
    await full;
    open.now--;
    return null;
  }
  const work = `const bytes = new Uint8Array(15 * 2 ** 20);
    return String((await Promise.all(Array.from({ length: 12 }, () => call.workspace.write("a", bytes)))).length);`;
  const writer = supervised().add("writer", { work }, { broker: { "workspace.write": write } });
  expect([await writer.run("work"), open.most]).toEqual(["12", 8]);
});

test.each([
  ["messages", 20_000, 1000, 60, 0],
  ["bytes", 16, 1, 32, 16 * MIB],
])(
  "a process that sends too many %s a second is made to wait, and loses nothing",
  async (_, aSecond, each, writes, size) => {
    vi.useFakeTimers({ toFake: ["setTimeout", "performance"] });
    onEnd(() => vi.useRealTimers());
    const [pipe, seen] = [new PassThrough(), { frames: 0 }];
    readFrames(pipe, DEFAULT_LIMITS, () => seen.frames++, expect.unreachable);
    const chunk = Buffer.concat(Array(each).fill(encodeFrame({ channel: 1, json: "{}", bytes: Buffer.alloc(size) })));
    for (let count = 0; count < writes; count++) pipe.write(chunk);
    await vi.advanceTimersByTimeAsync(1000);
    expect(seen.frames / aSecond).toBeCloseTo(1.2, 0);
    await vi.advanceTimersByTimeAsync(10_000);
    expect(seen.frames).toBe(each * writes);
  },
);

test("a schema that takes too long to compile", () => {
  const objectOf = (count, each) => ({
    type: "object",
    properties: Object.fromEntries(times(count, (at) => [at, each(at)])),
  });
  const schema = objectOf(500, () => objectOf(500, (at) => ({ type: "string", minLength: at })));
  expect(() => new ForeignSchema(schema, "It").compile()).toThrow("takes too long");
});

test("an extension's watched trees", async () => {
  const { client } = await chat();
  const watch = async (_, count, { workspace }) => {
    const { cursor } = await workspace.watch([`first${count}`]);
    for (let at = 1; at < count; at++) await workspace.watch([`other${at}`]);
    if ((await workspace.watch([`first${count}`], { cursor })).isWhole) throw new Error("read anew");
  };
  expect([await inside(client, watch, 32), await inside(client, watch, 100)]).toEqual(["ok", "read anew"]);
});

test("the folders that are watched in all", async () => {
  const { root, view } = workspaceFixture(Object.fromEntries(times(4200, (at) => [`wide/${at}/a.md`, ""])));
  const tree = new WatchedTree(["wide"], ".md");
  onEnd(() => tree.close());
  const { cursor } = await tree.changesSince(undefined, view);
  expect(tree.isBlind).toBe(true);
  writeFiles(root, Object.fromEntries(times(4200, (at) => [`wide/${at}/b.md`, ""]).slice(-200)));
  expect((await tree.changesSince(cursor, view)).files).toHaveLength(200);
});

test("an extension's background calls to a model at once", async () => {
  const [released, open] = [latch(), { now: 0, most: 0 }];
  const { client } = await chat(async () => {
    open.most = Math.max(open.most, ++open.now);
    if (open.now === 8) setTimeout(released.open, 1000);
    await released;
    open.now--;
    return "Fine.";
  });
  const ask = (_, length, { models }) => Promise.all(Array.from({ length }, () => models.chat({ content: "a" })));
  expect([await inside(client, ask, 30), open.most]).toEqual(["ok", 8]);
});

test("a page of a transcript for an extension", async () => {
  const { client } = await chat(() => "Fine.");
  for (let at = 0; at < 8; at++) await client.say("a".repeat(1_000_000));
  const read = async (_, session, { sessions }) => {
    const { entries } = await sessions.read(session, { limit: 1000 });
    throw new Error(`${Math.round(JSON.stringify(entries).length / 1e6)} million`);
  };
  expect(await inside(client, read, client.session)).toBe("2 million");
});

test("the lines of a tool's progress, and the length of one", async () => {
  const client = await (await chat()).gateway.connect({ caps: ["tool-events", "tool-results"] });
  await client.say(call("wordy", {}));
  const lines = client.frames.flatMap(({ payload }) => payload?.data?.partialResult?.text ?? []);
  expect([lines.length, Math.round(lines[0].length / 100)]).toEqual([1000, 20]);
});
