import { execFileSync } from "node:child_process";
import { globSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startGateway } from "../../core/gateway/gateway.ts";
import { createHome, ROOT } from "../support/gateway.ts";
import { quickNode } from "../support/quick-node.ts";
import { tempFolder } from "../support/temp.ts";

test("a gateway keeps its bytecode for the next start, and replaces it once it is damaged", async () => {
  const folder = tempFolder();
  const home = createHome({ env: { NODE_COMPILE_CACHE: folder } });
  async function cacheAfterRun() {
    expect(await (await home.start()).stop()).toBe(0);
    const file = join(folder, globSync("*/gateway", { cwd: folder })[0]);
    return { file, bytes: readFileSync(file) };
  }
  const { file, bytes } = await cacheAfterRun();
  expect(bytes.length).toBeGreaterThan(100_000);
  // A gateway changes V8's flags once it has started, and bytecode is stamped with them.
  const load = `const { readFileSync } = require("node:fs");
    const [source, cachedData] = [readFileSync("dist/gateway.js", "latin1"), readFileSync(process.argv[1])];
    new (require("node:vm").Script)(source, { cachedData }).cachedDataRejected`;
  const args = [...quickNode().args, "-p", load, file];
  expect(execFileSync(process.execPath, args, { cwd: ROOT, env: {}, encoding: "utf8" })).toBe("false\n");

  // V8 checks only the header, so this would be run.
  const damaged = Buffer.from(bytes).fill(0xff, 1000, 90_000);
  writeFileSync(file, damaged);
  expect((await cacheAfterRun()).bytes.equals(damaged)).toBe(false);
});

test("each command of the quick script prints what it does in the whole one", async () => {
  const home = createHome({ config: { gateway: { port: 19_000 } } });
  for (const command of ["--version", "config get gateway", "status --json", "skills list -v", "plugins list"]) {
    const quick = await home.cli(command.split(" "));
    expect(quick, command).toMatchObject({ code: 0, stdout: expect.stringMatching(/\w/) });
    if (command !== "--version") expect(await home.warm(command.split(" ")), command).toEqual(quick);
  }
});

test("the quick script loads what it seldom needs: a range of versions, a plugin's schema, a config's faults", async () => {
  const plugin = (id, more) => ({
    [`plugins/${id}/openclaw.plugin.json`]: { id, version: "1.0.0", runtime: "isolate", main: "index.ts", ...more },
    [`plugins/${id}/index.ts`]: "export default {};",
  });
  const configSchema = { type: "object", properties: { size: { type: "integer" } } };
  const entries = { future: { enabled: true }, typed: { enabled: true, config: { size: "big" } } };
  const home = createHome({
    config: { plugins: { load: { paths: ["plugins"] }, entries } },
    files: { ...plugin("future", { engines: { claw: ">=99" } }), ...plugin("typed", { configSchema }) },
  });
  const { stdout } = await home.cli(["plugins", "list"]);
  expect(stdout).toMatch(/future .* needs claw >=99/);
  expect(stdout).toMatch(/typed .*"size" must be integer/);

  const faulty = createHome({ config: { gateway: { port: "high" } } });
  expect((await faulty.cli(["status"])).stderr).toMatch(/gateway\.port.* must be a whole number/);
});

test("status shows the same of a home from its files, from its gateway, and beside a gateway that cannot say", async () => {
  const home = createHome({
    config: { budget: { dailyTokens: 0 }, mcp: { servers: { "!": { command: "x" } } }, plugins: { deny: ["web"] } },
  });
  async function shown() {
    const { plugins, troubles, revoked, reachedCaps, gateway } = JSON.parse(
      (await home.cli(["status", "--json"])).stdout,
    );
    expect(gateway.problem).toBeUndefined();
    return { plugins, troubles, revoked, reachedCaps, isRunning: gateway.running };
  }
  const alone = await shown();
  expect(alone).toMatchObject({ isRunning: false, troubles: [{ isBroken: true }], reachedCaps: [{ limit: 0 }] });
  expect(alone.plugins).toContainEqual(expect.objectContaining({ id: "web", status: "disabled" }));

  const gateway = await home.start();
  expect(await shown()).toEqual({ ...alone, isRunning: true });
  const client = await gateway.connect();
  expect({ ...(await client.request("status.overview")), isRunning: false }).toEqual(alone);
  await gateway.stop();

  const bare = await startGateway({ env: home.env, port: 0, quiet: true });
  onTestFinished(bare.close);
  expect(await shown()).toEqual({ ...alone, isRunning: true });
});
