import { execFileSync } from "node:child_process";
import { globSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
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
