// What waits on its way in from a chat service, through a real gateway.
import { expect, test } from "vitest";
import { startDiscord } from "../../stand-ins/discord.ts";
import { onEnd } from "../../support/lifetime.ts";
import { listen } from "../../support/mcp.ts";
import { latch, said, scenario } from "../../support/scenario.ts";
import { times } from "../inputs.ts";

const [IDENTIFY, RESUME] = [2, 6];

/** A channel whose code does not get ready until its service answers. */
const lateChannel = (host) => ({
  "openclaw.plugin.json": {
    ...{ id: "late", version: "1.0.0", runtime: "isolate", main: "index.ts" },
    contributes: { channels: [{ id: "late", label: "Late", textLimit: 4000, features: ["webhook"] }] },
    permissions: { net: [host] },
  },
  "index.ts": `import { defineExtension } from "claw/sdk";
    export default defineExtension(async () => {
      await fetch("http://${host}/");
      return { channels: { late: (account) => ({
        async listen() {
          await account.report({ state: "connected" });
          await new Promise((end) => account.signal.addEventListener("abort", end));
        },
        webhook: async () => ({ status: 200 }),
        send: async () => ({}),
      }) } };
    });`,
});

test("webhooks that wait for an account", async () => {
  const ready = latch();
  const service = await listen((_request, response) => ready.then(() => response.end()));
  const { gateway } = await scenario({ plugins: [lateChannel(service.host)], config: { channels: { late: {} } } });
  const knock = async () => (await fetch(`${gateway.url}/channels/late`, { method: "POST", body: "a" })).status;
  let answered = 0;
  const statuses = times(300, () => knock().finally(() => ++answered === 100 && ready.open()));
  expect((await Promise.all(statuses)).sort()).toEqual([...Array(200).fill(200), ...Array(100).fill(503)]);
  expect(await knock()).toBe(200);
});

test("Discord's events that wait", async () => {
  const service = await startDiscord();
  onEnd(() => service.close());
  const { model, client } = await scenario({
    respond: () => "NO_REPLY",
    config: { channels: { discord: { ...service.config, dmPolicy: "open", allowFrom: ["*"] } } },
  });
  const { gateway } = service;
  const heard = () => model.requests.map(said).sort();
  await expect.poll(async () => (await client.request("channels.status")).channels.discord?.state).toBe("connected");
  async function sayBehind(count, text) {
    // Claw must ask about a channel that it has not heard of, and all else waits while that is tried again.
    for (let tries = 0; tries < 3; tries++) service.failNext({ status: 500, on: /^GET \/channels\/\d+$/ });
    const author = { id: "7", username: "ann" };
    gateway.dispatch("MESSAGE_CREATE", {
      id: `${count}`,
      channel_id: `${count}`,
      guild_id: "1",
      author,
      type: 0,
      content: "a",
      attachments: [],
      mentions: [],
      mention_roles: [],
    });
    for (let at = 0; at < count; at++) gateway.dispatch("TYPING_START", {});
    await service.say({ from: `${count}`, text });
  }
  await sayBehind(1900, "under");
  await expect.poll(heard).toEqual(["under"]);
  expect(gateway.count(RESUME)).toBe(0);
  await sayBehind(10_000, "past");
  await expect.poll(heard, { timeout: 90_000 }).toEqual(["past", "under"]);
  expect([gateway.count(IDENTIFY), gateway.count(RESUME) > 0, gateway.faults]).toEqual([1, true, []]);
});
