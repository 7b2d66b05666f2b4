// The limits between a gateway and `claw node run`, with real commands.
import { randomUUID } from "node:crypto";
import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { Outcomes } from "../../../core/gateway/nodes/outcomes.ts";
import { createHome } from "../../support/gateway.ts";
import { shared } from "../../support/lifetime.ts";
import { scenario } from "../../support/scenario.ts";
import { writeFiles } from "../../support/temp.ts";
import { MIB, times } from "../inputs.ts";
import { saying } from "../outcomes.ts";

const paired = shared(async () => {
  const { gateway, home, client } = await scenario();
  const own = createHome();
  const { code } = JSON.parse((await home.warm(["devices", "invite", "--json"])).stdout);
  const address = ["--host", "127.0.0.1", "--port", `${gateway.port}`];
  const node = own.launch(["node", "run", ...address, "--token", code, "--display-name", "shed"]);
  const output = () => node.stdout + node.stderr;
  await expect.poll(output).toMatch(/claw devices approve \w+/);
  await home.arrange(/claw (devices approve \w+)/.exec(output())[1].split(" "));
  await expect.poll(output).toContain("Connected");
  const invoke = (command, params, idempotencyKey = randomUUID()) =>
    client.send("node.invoke", { nodeId: "shed", command, params, idempotencyKey });
  return { client, invoke, folder: own.user };
});

test("a node's running commands", async () => {
  const { client, folder } = await paired();
  const refusals = [];
  async function run(at) {
    const command = `touch began${at}; until test -e go; do sleep 1; done`;
    const { error, payload } = await client.send("node.run", { command });
    return error ? void refusals.push(error.message) : payload.exitCode;
  }
  const running = Promise.all(times(80, run));
  await expect.poll(() => refusals).toEqual(Array(16).fill(saying("64 commands are already running")));
  await expect.poll(() => readdirSync(folder).filter((name) => name.startsWith("began"))).toHaveLength(64);
  writeFiles(folder, { go: "" });
  expect((await running).filter((code) => code === 0)).toHaveLength(64);
  expect(await run("later")).toBe(0);
});

test("the output of a node's command", async () => {
  const { client, invoke } = await paired();
  const owners = await client.request("node.run", { command: "yes" });
  expect([Math.round(owners.stdout.length / MIB), owners.error]).toEqual([4, saying("limit of 4 MiB")]);

  const whole = await invoke("system.run", { command: ["sh", "-c", "yes | head -c 5000000"], approved: true });
  expect([whole.payload.payload.stdout.length, whole.payload.payload.truncated]).toEqual([MIB, true]);
});

test("output that a node's gateway does not read", async () => {
  const { invoke, folder } = await paired();
  const command = "echo $$ > pid; exec yes";
  const started = await invoke("system.run.start", { id: "loud", command, cwd: folder, env: {}, consent: "asked" });
  expect(started.error).toBeUndefined();
  const hasEnded = async () =>
    (await invoke("system.run", { command: ["sh", "-c", "test -s pid && ! kill -0 $(cat pid)"], approved: true }))
      .payload.payload.success;
  await expect.poll(hasEnded, { interval: 200 }).toBe(true);
  let [offset, exit] = [0, undefined];
  while (!exit) {
    const { payload } = (await invoke("system.run.read", { id: "loud", offset })).payload;
    [offset, exit] = [offset + Buffer.from(payload.base64, "base64").length, payload.exit];
  }
  expect([Math.round(offset / MIB), exit.lost]).toEqual([17, saying("passed the limit")]);
});

test("the answers that are kept for a repeated call to a node", async () => {
  const outcomes = new Outcomes();
  const once = (key, answer) => outcomes.once(`${key}`, "a call", async () => answer);
  for (let key = 0; key < 1500; key++) await once(key, "first");
  expect([await once(500, "again"), await once(499, "again")]).toEqual(["first", "again"]);
  for (let key = 0; key < 10; key++) await once(`large${key}`, "a".repeat(8 * MIB));
  expect(await once("large6", "again")).toHaveLength(8 * MIB);
  expect(() => once("large5", "again")).toThrow("too large to keep");
});
