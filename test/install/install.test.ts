// The README's two ways to install claw outside a checkout, with the real npm and its registry. It takes a minute, so
// it runs only where NODE_20 names that version's `node`, as it does in CI.

import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { cacheFolder } from "../../bin/places.js";
import { startModel } from "../stand-ins/model.ts";
import { createHome, ROOT } from "../support/gateway.ts";
import { onEnd } from "../support/lifetime.ts";
import { SYSTEM_PATH } from "../support/programs.ts";
import { call, obedient } from "../support/scenario.ts";
import { tempFolder } from "../support/temp.ts";

const { NODE_20 } = process.env;
const NODES = { 20: NODE_20, 24: process.execPath };
const README = readFileSync(join(ROOT, "README.md"), "utf8");

const run = async (program, args, options = {}) =>
  (await promisify(execFile)(program, args, { maxBuffer: 2 ** 26, ...options })).stdout.trim();

/** Runs the npm that comes with a Node, with the user's registry and cache and nothing that an outer npm has set. */
function npm(major, args, cwd = tempFolder()) {
  const own = Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache)$)/.test(name));
  const env = { ...Object.fromEntries(own), PATH: `${dirname(NODES[major])}:${process.env.PATH}` };
  return run("npm", [...args, "--prefer-offline", "--no-audit", "--no-fund"], { cwd, env });
}

/** The options of the README's command for a source that starts so. */
const installing = (start) =>
  new RegExp(`^npm (install [^#\n]*) ${RegExp.escape(start)}`, "m").exec(README)[1].split(" ");

/** A repository that holds the checkout as it stands, committed or not. */
async function repository() {
  const folder = tempFolder();
  const git = (tree, ...args) =>
    run("git", [`--git-dir=${folder}/.git`, `--work-tree=${tree}`, ...args], { cwd: tree });
  await run("git", ["init", folder]);
  await git(ROOT, "add", "--all");
  // With addresses in the lock file, npm need not fetch each package's list of versions.
  const registry = await npm(24, ["config", "get", "registry"]);
  const lock = await run(process.execPath, [".ci/lock-with-addresses.js", registry], { cwd: ROOT });
  writeFileSync(join(folder, "package-lock.json"), lock);
  await git(folder, "add", "package-lock.json");
  await git(folder, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message=All");
  return `git+file://${folder}`;
}

async function checkInstalled(prefix) {
  expect(Number.parseInt(await run("du", ["-sm", prefix]), 10)).toBeLessThan(200);
  const model = await startModel({ respond: obedient });
  onEnd(() => model.close());
  for (const [major, node] of Object.entries(NODES)) {
    const home = createHome({ model });
    const env = { ...home.env, PATH: `${dirname(node)}:${SYSTEM_PATH}`, CLAW_CACHE_DIR: cacheFolder() };
    expect(await run("node", ["--version"], { env })).toMatch(`v${major}.`);
    const message = call("exec", { command: `echo $((6 * 7)); cat ${home.path}/openclaw.json` });
    const reply = await run(join(prefix, "bin", "claw"), ["agent", "--message", message], { cwd: home.user, env });
    expect(reply).toMatch(/42\n.*No such file.*in the sandbox/s);
  }
}

describe.runIf(NODE_20)("installed, claw runs a sandboxed command on Node 20 and 24", { timeout: 600_000 }, () => {
  test("from a git address, built by npm on Node 20", async () => {
    const [prefix, address] = [tempFolder(), await repository()];
    await npm(20, [...installing("git+"), address, `--prefix=${prefix}`]);
    await checkInstalled(prefix);
  });

  test("from a tarball", async () => {
    const prefix = tempFolder();
    const name = await npm(24, ["pack", "--silent", `--pack-destination=${prefix}`], ROOT);
    const installed = join(prefix, "global");
    await npm(24, [...installing("./claw-"), join(prefix, name), `--prefix=${installed}`]);
    await checkInstalled(installed);
  });
});

test("a git install that npm would leave as a dead link is refused, with the option that mends it", async () => {
  const env = { _PACOTE_NO_PREPARE_: "git+file:///claw", npm_config_global: "true" };
  await expect(run(process.execPath, [join(ROOT, "scripts", "prepare.js")], { env })).rejects.toThrow(
    "--install-links",
  );
});
