import { expect, test } from "vitest";
import { startTelegram } from "../stand-ins/telegram.ts";
import { chatRig } from "../support/chat.ts";
import { pluginFiles } from "../support/scenario.ts";

const [OWNER, GUEST] = [1, 2];

test("the owner's chat hears of a cap once, also after a restart, and a guest cannot choose a model", async () => {
  const jobs = pluginFiles(
    "jobs",
    {},
    {
      permissions: { runs: true, send: true },
      manifest: { contributes: { methods: [{ name: "jobs.run" }] } },
      extra: `methods: {
        "jobs.run": async () => claw.runs.wait(await claw.runs.start({ session: "job", message: "tick", deliver: "owner" })),
      },`,
    },
  );
  const { ask, sent, client, service, gateway, home, model } = await chatRig({
    ...{ channel: "telegram", start: startTelegram, owner: OWNER, plugins: [jobs] },
    settings: { dmPolicy: "allowlist", allowFrom: [OWNER, GUEST] },
    config: { budget: { background: { dailyTokens: 1 } } },
  });
  await ask({ from: GUEST, text: "/model test/other hello" }, "Only the owner");
  await ask({ from: GUEST, text: "hello /model test/other" }, "echo hello /model test/other");
  await ask({ from: OWNER, text: "/usage tokens" }, "Usage footer: tokens");
  expect(await client.request("jobs.run")).toMatchObject({ ok: true, text: "echo tick" });
  for (const _ of [1, 2]) expect(await client.request("jobs.run")).toMatchObject({ failure: "SPEND_CAP" });
  await sent("Background work is paused until tomorrow");
  await gateway.stop();

  const again = await (await home.start()).connect();
  expect(await again.request("jobs.run")).toMatchObject({ failure: "SPEND_CAP" });
  await ask({ from: OWNER, text: "still there?" }, /echo still there\?\s+Usage: [\d,]+ in \/ 7 out/);
  expect(service.sent.filter(({ plain }) => /paused|could not answer/.test(plain ?? ""))).toHaveLength(1);
  expect(model.requests.map((seen) => seen.model)).toEqual(Array(3).fill("test-model"));
});
