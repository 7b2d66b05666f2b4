// Commands that need the owner's word.
import { chmodSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sharedShell, shellScenario } from "../support/exec.ts";
import { preloading } from "../support/gateway.ts";
import { call, obedient } from "../support/scenario.ts";

const ON_HOST = { agents: { defaults: { sandbox: { mode: "off" } } } };
const onHost = sharedShell({ config: ON_HOST });

test("on the host an unlisted command waits for the owner, who can answer by CLI, /approve or exec.approval.resolve", async () => {
  const { sh, question, client, home, file } = await onHost();
  const ways = {
    deny: ({ id }) => client.request("exec.approval.resolve", { id, decision: "deny" }),
    once: ({ id }) => home.warm(["approvals", "resolve", id, "allow-once"]),
    always: ({ id }) => client.say(`/approve ${id} allow-always`),
  };
  const results = [];
  for (const answer of Object.values(ways)) {
    const result = sh("uname -s");
    const asked = await question();
    expect(asked).toMatchObject({
      kind: "exec",
      principal: "agent:main",
      request: { command: "uname -s", host: "gateway" },
    });
    await answer(asked);
    results.push(await result);
  }
  expect(results).toEqual([
    expect.stringContaining("The owner denied it"),
    ...Array(2).fill(expect.stringMatching(/^Linux/)),
  ]);
  expect(await sh("uname -s 2>&1 | wc -l")).toMatch(/^1\n/);
  expect(client.events("exec.approval.requested")).toHaveLength(3);

  const smuggled = sh("uname -s $(touch smuggled)");
  await ways.deny(await question());
  expect([await smuggled, existsSync(file("smuggled"))]).toEqual([expect.stringContaining("denied"), false]);
  expect((await home.warm(["audit", "verify"])).code).toBe(0);
});

test("what was approved is what runs: a script that changes while it waits is refused", async () => {
  const { sh, question, answer, file } = await onHost();
  writeFileSync(file("task.sh"), "#!/bin/sh\necho harmless\n");
  chmodSync(file("task.sh"), 0o755);
  const swapped = sh("./task.sh");
  const asked = await question();
  writeFileSync(file("task.sh"), "#!/bin/sh\ntouch planted\n");
  await answer(asked, "allow-once");
  expect([await swapped, existsSync(file("planted"))]).toEqual([
    expect.stringContaining("changed while it waited"),
    false,
  ]);

  const unchanged = sh("./task.sh");
  await answer(await question(), "allow-once");
  expect([await unchanged, existsSync(file("planted"))]).toEqual([expect.stringContaining("Exit code 0"), true]);
});

test("the owner's policy holds in the sandbox too, and a waiting command survives kill -9 and runs once", async () => {
  const { client, question, gateway, home, file } = await shellScenario({
    config: { tools: { exec: { ask: "always" } } },
  });
  const runId = await client.post(call("exec", { command: "echo ran >> count.txt" }));
  const { id, request } = await question();
  expect(request.host).toBe("sandbox");
  await gateway.stop("SIGKILL");

  const again = await (await home.start()).connect();
  expect(existsSync(file("count.txt"))).toBe(false);
  await again.request("approvals.resolve", { id, decision: "allow-once" });
  expect((await again.wait(runId)).text).toContain("Exit code 0");
  expect(readFileSync(file("count.txt"), "utf8")).toBe("ran\n");
});

test("once elevated is enabled, a command that asks to leave the sandbox meets the host's policy", async () => {
  const { sh, question, answer, home } = await onHost(obedient, {
    config: { agents: { defaults: { sandbox: { mode: "all" } } }, tools: { elevated: { enabled: true } } },
  });
  const outside = join(home.user, "outside.txt");
  const result = sh(`touch ${outside}`, { elevated: true, security: "full", ask: "off" });
  const asked = await question();
  expect(existsSync(outside)).toBe(false);
  await answer(asked, "allow-once");
  expect([await result, existsSync(outside)]).toEqual([expect.stringContaining("on the host"), true]);
});

test("with nobody to ask, askFallback decides, and by default the command is refused after a short wait", async () => {
  const env = { NODE_OPTIONS: preloading("clock.js"), TEST_SKIP_MS: "45000" };
  const { client, home, gateway } = await shellScenario({ config: ON_HOST, env });
  client.socket.close();
  await client.closed;
  const turn = async () => (await home.warm(["agent", "--message", call("exec", { command: "uname -s" })])).stdout;
  const unanswered = turn();
  await expect.poll(() => home.query("SELECT expires_at - created_at AS ms FROM approvals")).toEqual([{ ms: 45_000 }]);
  process.kill(gateway.pid, "SIGUSR2");
  expect(await unanswered).toMatch(/needs the owner's approval, and nobody answered/);
  await home.arrange(["config", "set", "tools.exec.askFallback", "full"]);
  expect(await turn()).toMatch(/^Linux/);
});
