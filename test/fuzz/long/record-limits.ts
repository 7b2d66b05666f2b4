// What claw remembers of others, and how much of it a client is shown at once.
import { expect, test } from "vitest";
import { Throttle } from "../../../core/gateway/auth/throttle.ts";
import { RecentAnswers } from "../../../sdk/chat/recent-answers.ts";
import { adminRig } from "../../clients/admin/rig.ts";
import { png } from "../../extensions/media-files.ts";
import { scenario } from "../../support/scenario.ts";
import { MIB, times } from "../inputs.ts";
import { post } from "../outcomes.ts";

test("fetched pages and searches that are reused", async () => {
  const recent = new RecentAnswers(15, ({ size }) => size);
  const get = async (key, word, size = 1) => (await recent.get(`${key}`, async () => ({ word, size }))).word;
  for (let key = 0; key < 300; key++) await get(key, "first");
  expect([await get(100, "again"), await get(99, "again")]).toEqual(["first", "again"]);
  for (let key = 0; key < 10; key++) await get(`large${key}`, "first", 2_000_000);
  expect([await get("large2", "again"), await get("large1", "again")]).toEqual(["first", "again"]);
});

test("the keys of webhooks that are remembered", async () => {
  const { gateway, home } = await scenario({ config: { hooks: { enabled: true, token: "the-hooks-token" } } });
  async function isNew(key) {
    const body = { text: "a", mode: "next-heartbeat", idempotencyKey: `${key}` };
    await post({ ...gateway, token: "the-hooks-token" }, "/hooks/wake", body);
    return home.query("DELETE FROM system_events RETURNING 1").length > 0;
  }
  for (let key = 0; key < 1010; key++) await isNew(key);
  expect([await isNew(10), await isNew(9)]).toEqual([false, true]);
});

test("a search of the audit log, and an agent's identity", async () => {
  const { services, call } = adminRig({ "workspace/IDENTITY.md": `- Name: ${"a".repeat(900)}` });
  const record = (principal, target) =>
    services.audit({ principal, action: "net", target, verdict: { kind: "allow" } });
  record("plugin:first", `needle${"a".repeat(5000)}`);
  services.db.commit(() => times(100_500, (at) => record(`plugin:p${at % 200}`, "hay")));
  const first = await call("audit.entries", { query: "needle" });
  const second = await call("audit.entries", { query: "needle", before: first.next });
  expect([first.entries, second.entries.map(({ target }) => target.length)]).toEqual([[], [1000]]);
  expect((await call("agent.identity.get")).name).toHaveLength(200);
});

test("a session's preview, and a large message for a subscriber", async () => {
  const { client } = await scenario({ respond: () => "Fine." });
  for (let at = 0; at < 30; at++) await client.say("z".repeat(3000));
  const { previews } = await client.request("sessions.preview", { keys: ["main"], limit: 1000, maxChars: 100_000 });
  const lengths = previews[0].items.map(({ text }) => text.length);
  expect([lengths.length, Math.round(Math.max(...lengths) / 100)]).toEqual([50, 20]);

  await client.request("sessions.messages.subscribe", { key: "main" });
  for (const size of [MIB / 2, MIB]) {
    const content = Buffer.concat([png(1, 1)], size).toString("base64");
    await client.say("See", "main", { attachments: [{ mimeType: "image/png", content }] });
  }
  const shown = client.events("session.message").filter(({ message }) => message.role === "user");
  expect(shown.map(({ message }) => message.content.some(({ type }) => type === "image"))).toEqual([true, false]);
});

test("the addresses that have guessed wrong", () => {
  const throttle = new Throttle();
  for (let at = 0; at < 50_000; at++) throttle.recordFailure(`${at}`, 0, { maxAttempts: 1, windowMs: 9, lockoutMs: 9 });
  expect(["40000", "39999"].map((address) => throttle.lockedFor(address, 0))).toEqual([9, 0]);
});
