// What the layer for OpenClaw's plugins holds for them, called as a plugin calls it.
import { truncateSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { Chats } from "../../../compat/channel/chats.ts";
import { incomingOf } from "../../../compat/channel/incoming.ts";
import { host } from "../../../compat/host.ts";
import { SDK_MODULES } from "../../../compat/plugin-sdk/index.ts";
import { createRuntime } from "../../../compat/runtime.ts";
import { onEnd } from "../../support/lifetime.ts";
import { doctorOn, openClawPlugin } from "../../support/openclaw-plugin.ts";
import { scenario } from "../../support/scenario.ts";
import { tempFolder } from "../../support/temp.ts";
import { MIB, times } from "../inputs.ts";
import { saying } from "../outcomes.ts";

const sdk = SDK_MODULES["openclaw/plugin-sdk"];
const outcomeOf = (work) => work.then(() => "ok", String);

test("a file that a plugin saves or loads", async () => {
  const { stateDir } = host;
  onEnd(() => Object.assign(host, { stateDir }));
  host.stateDir = tempFolder({ large: "" });
  const save = (size) => outcomeOf(sdk.saveMediaBuffer(Buffer.alloc(size)));
  expect([await save(5 * MIB), await save(6 * MIB)]).toEqual(["ok", saying("exceeds the limit")]);
  function load(size) {
    truncateSync(join(host.stateDir, "large"), size);
    return outcomeOf(sdk.loadWebMedia(join(host.stateDir, "large")));
  }
  expect([await load(100 * MIB), await load(5000 * MIB)]).toEqual(["ok", saying("exceeds the limit")]);
});

test.each(["readProviderTextResponse", "readProviderJsonResponse"])(
  "an answer that a plugin reads by %s",
  async (name) => {
    const read = (size) => outcomeOf(sdk[name](new Response("{}".padEnd(size)), "It"));
    expect([await read(16 * MIB), await read(100 * MIB)]).toEqual(["ok", saying("more than 16777216 bytes")]);
  },
);

test("the output of a plugin's command", async () => {
  const { stdout, termination } = await createRuntime({}).system.runCommandWithTimeout(["yes"], 60_000);
  expect([stdout.length, termination]).toEqual([16 * MIB, expect.toBeOneOf(["signal", "exit"])]);
});

test("a webhook's body and rate, as a plugin limits them", async () => {
  function* body(mebibytes) {
    for (let at = 0; at < mebibytes; at++) yield Buffer.alloc(MIB);
  }
  const read = (mebibytes) =>
    outcomeOf(sdk.readRequestBodyWithLimit(Readable.from(body(mebibytes), { highWaterMark: 1 })));
  expect([await read(1), await read(300)]).toEqual(["ok", saying("too large")]);

  const limiter = sdk.createFixedWindowRateLimiter();
  expect(times(500, () => limiter.isRateLimited("a", 0)).indexOf(true)).toBe(120);
  times(10_000, (at) => limiter.isRateLimited(`${at}`, 0));
  expect(limiter.size()).toBe(4096);
});

test("a message from a plugin's channel, and the chats that are remembered for it", async () => {
  const context = {
    From: "a",
    To: "a",
    SenderName: "a".repeat(999),
    Body: "a".repeat(1e6),
    MessageSid: "a".repeat(201),
  };
  const { id, text, sender, attachments } = incomingOf({ ...context, MediaPaths: times(99, String) }, "pipe");
  expect([id, text, sender.name, attachments].map(({ length }) => length)).toEqual([64, 200_000, 256, 20]);

  let saved;
  const account = { save: async (value) => (saved = value), async receive() {}, async idle() {} };
  const chats = new Chats({ id: "pipe" }, account, () => ({}));
  for (let at = 0; at < 600; at++)
    await chats.hear({ ChatType: "group", SenderId: "a", To: `group:${at}` }, { deliver: async () => {} });
  const failureTo = async (chat) => (await chats.send({ chat }, { text: "a" })).failure?.message;
  expect([saved.addresses.length, await failureTo("100"), await failureTo("99")]).toEqual([
    140,
    undefined,
    saying("only supports"),
  ]);
});

test("a plugin's verbs and its command's arguments", async () => {
  const body = `api.registerCli(({ program }) => program.command("one").command("two").command("three").command("four"));
    api.registerCommand({ name: "measure", description: "a", acceptsArgs: true, handler: ({ args }) => ({ text: "" + args.length }) });`;
  const { client, home } = await scenario({ plugins: [openClawPlugin("deep", body)] });
  expect((await client.say(`/measure ${"a".repeat(9000)}`)).text).toBe("4096");
  expect((await doctorOn(home, "deep")).match(/verb "[^"]+"/g)).toEqual(['verb "one two three four"']);
});

test("the warnings of a plugin's verb, and the name of its method", async () => {
  const body = `api.registerCli(({ program }) => program.command("grumble").action(() => {
      for (let at = 0; at < 500; at++) console.error("z".repeat(9000));
    }));
    for (const size of [100, 101]) api.registerGatewayMethod("noisy.".padEnd(size, "a"), ({ respond }) => respond(true, {}));`;
  const { client, home } = await scenario({ plugins: [openClawPlugin("noisy", body)] });
  const lines = (await home.cli(["grumble"])).stderr.match(/z{99,}/g);
  expect([lines.length, Math.round(lines[0].length / 100)]).toEqual([80, 20]);
  const isKnown = async (size) => (await client.send("noisy.".padEnd(size, "a"), {})).ok;
  expect([await isKnown(100), await isKnown(101)]).toEqual([true, false]);
});
