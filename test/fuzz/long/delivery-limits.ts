// The limits on a chat's attachments, history and strangers, and on the replies that go to it.
import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { png } from "../../extensions/media-files.ts";
import { shared } from "../../support/lifetime.ts";
import { pipeFiles, startPipe } from "../../support/pipe-channel.ts";
import { latch, sharedScenario } from "../../support/scenario.ts";
import { writeFiles } from "../../support/temp.ts";
import { MIB, times } from "../inputs.ts";
import { countIn, saying } from "../outcomes.ts";

const piped = shared(startPipe);
const parts = sharedScenario(async () => ({
  ...{ respond: () => "Fine.", plugins: [pipeFiles()], mayReject: true },
  config: {
    security: { flow: "off" },
    commands: { ownerAllowFrom: ["pipe:ann"] },
    channels: {
      pipe: { ...(await piped()).config, allowFrom: ["ann", "bob"], historyLimit: 5000, groups: { crew: {} } },
    },
  },
}));

async function chat(options = {}) {
  const pipe = Object.assign(await piped(), { refuse() {} });
  const rest = await parts(options);
  await rest.home.arrange(["grants", "add", "plugin:pipe", "--owner"]);
  const send = (to, message, idempotencyKey = `${to} ${message}`) =>
    rest.client.send("send", { channel: "pipe", to, message, idempotencyKey });
  return { ...rest, pipe, send, heard: () => JSON.stringify(rest.model.requests.at(-1).body.messages) };
}

test("an attachment's size, and what the model is shown of it", async () => {
  const { pipe, heard } = await chat();
  async function attach(bytes, mimeType) {
    const ref = `file${Object.keys(pipe.files).length}`;
    pipe.files[ref] = bytes;
    await pipe.ask("ann", "/new");
    await pipe.ask("ann", "See", { attachments: [{ ref, mimeType }] });
    return heard();
  }
  expect(/z{99,}/.exec(await attach("z".repeat(20 * MIB), "text/plain"))[0]).toHaveLength(20_000);
  expect(statSync(/saved as (\S+)\./.exec(heard())[1]).size).toBe(20 * MIB);
  expect(await attach("z".repeat(100 * MIB), "text/plain")).toContain("over the limit of 20480 KiB");
  const image = (size) => attach(Buffer.concat([png(1, 1)], size), "image/png");
  expect([await image(3.75 * MIB), await image(4 * MIB)]).toEqual([
    saying("data:image/png"),
    saying("too large to be shown"),
  ]);
});

test("a group's history", async () => {
  const { pipe, heard } = await chat();
  for (let at = 0; at < 600; at++) await pipe.say("bob", `aside${at}.`, { group: "crew" });
  await pipe.ask("bob", "Well?", { group: "crew", isMention: true });
  expect([countIn(heard(), "aside"), heard().includes("aside100.")]).toEqual([500, true]);
});

test("strangers who wait to be paired", async () => {
  const { pipe, client } = await chat();
  for (let at = 0; at < 20; at++) await pipe.say(`stranger${at}`, "Hello");
  const codes = () => times(20, (at) => pipe.texts(`stranger${at}`).length);
  await expect.poll(codes).toEqual([1, 1, 1, ...Array(17).fill(0)]);
  expect(countIn(JSON.stringify(await client.request("pairing.list", {})), '"code"')).toBe(3);
});

test("the files of a reply", async () => {
  const { pipe, home, model } = await chat();
  const names = times(15, (at) => `${at}.txt`);
  writeFiles(home.workspace, {
    ...Object.fromEntries(names.map((name) => [name, "a"])),
    "large.txt": "a".repeat(17 * MIB),
  });
  model.respond = () => names.map((name) => `MEDIA:${name}`).join("\n");
  await pipe.ask("ann", "/new");
  await pipe.say("ann", "Send them");
  const files = () => pipe.actions.filter(({ action }) => action === "sendFile");
  await expect
    .poll(() => home.query("SELECT 1 FROM outbox WHERE channel = 'pipe'").length === 0 && files().length)
    .toBe(10);
  expect(countIn(pipe.texts("ann").at(-1), "MEDIA:")).toBe(5);
  model.respond = () => "MEDIA:large.txt";
  expect(await pipe.ask("ann", "And that")).toMatch(/large\.txt.*over the limit/);
});

test("the chats that are written to at once", async () => {
  const { pipe, send } = await chat();
  const [released, open] = [latch(), { now: 0, most: 0 }];
  pipe.refuse = async () => {
    open.most = Math.max(open.most, ++open.now);
    if (open.now === 16) setTimeout(released.open, 1000);
    await released;
    open.now--;
  };
  await Promise.all(times(40, (at) => send(`wide${at}`, "a")));
  await expect.poll(() => pipe.actions.filter(({ chat }) => chat.startsWith("wide"))).toHaveLength(40);
  expect(open.most).toBe(16);
});

test("a send that keeps failing, and the sends that were given up", async () => {
  const { pipe, send, home } = await chat();
  let tries = 0;
  pipe.refuse = () => ++tries && { kind: "unavailable", message: "Down", retryAfterMs: 1 };
  const dead = () => home.query("SELECT chat FROM outbox WHERE dead_at IS NOT NULL");
  await send("down", "a");
  await expect.poll(dead).toEqual([{ chat: "down" }]);
  expect(tries).toBe(22);

  pipe.refuse = () => ({ kind: "rejected", message: "No" });
  for (let at = 0; at < 1100; at += 50) await Promise.all(times(50, (more) => send(`shut${at + more}`, "a")));
  expect(dead()).toHaveLength(1000);
});

test("the keys of a client's sends", async () => {
  const { pipe, send } = await chat();
  const sendMany = (from, count) => Promise.all(times(count, (at) => send(`open${from + at}`, "a")));
  await sendMany(0, 1);
  for (let from = 1; from < 1000; from += 37) await sendMany(from, 37);
  await sendMany(0, 1);
  expect(pipe.texts("open0")).toHaveLength(1);
  for (let from = 1000; from < 2000; from += 50) await sendMany(from, 50);
  await sendMany(0, 1);
  expect(pipe.texts("open0")).toHaveLength(2);
});

test("a queue's cap and its wait for quiet", async () => {
  const { pipe } = await chat();
  expect([await pipe.ask("ann", "/queue cap:401"), await pipe.ask("ann", "/queue debounce:61s")]).toEqual([
    saying("400"),
    expect.stringMatching(/60|minute/),
  ]);
});
