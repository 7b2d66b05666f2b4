// The limits on what the owner brings in by a command, and those of claw's own registry.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { createZstdCompress } from "node:zlib";
import { expect, test } from "vitest";
import { repairFaults } from "../../../clients/import/config/repairs.ts";
import { readHandlerCode } from "../../../core/host/hook-folders/code.ts";
import { hookFoldersOf } from "../../../core/host/hook-folders/folder.ts";
import { readLayout } from "../../../registry/bundles/layout.ts";
import { DeviceLogins } from "../../../registry/server/device-logins.ts";
import { plugin, skill } from "../../registry/server/samples.ts";
import { createHome } from "../../support/gateway.ts";
import { openClawPlugin } from "../../support/openclaw-plugin.ts";
import { liveDatabase, moving } from "../../support/openclaw-state.ts";
import { startTestRegistry } from "../../support/registry.ts";
import { pluginFiles } from "../../support/scenario.ts";
import { skillFile } from "../../support/skill-runs.ts";
import { tempFolder } from "../../support/temp.ts";
import { MIB, times } from "../inputs.ts";
import { saying } from "../outcomes.ts";

const filesOf = (count, each) => Object.fromEntries(times(count, each));

/** All that a command prints if it fails. */
async function faultOf(args, input = "") {
  const { code, stdout, stderr } = await createHome().cli(args, { input });
  return code === 0 ? "ok" : stdout + stderr;
}

test("pasted server entries", async () => {
  const entries = '{"mcpServers":{"a":{"command":"a","enabled":false}}}';
  const paste = (size) => faultOf(["mcp", "add", "-", "--yes"], entries.padEnd(size));
  expect([await paste(MIB), await paste(100 * MIB)]).toEqual(["ok", saying("over the limit of 1 MiB")]);
});

test("a pack of hooks, and a handler's code", () => {
  const pack = (count) => () => {
    const hooks = times(count, (at) => `h${at}`);
    return hookFoldersOf(
      tempFolder({ "package.json": { openclaw: { hooks } }, ...filesOf(count, (at) => [`h${at}/HOOK.md`, ""]) }),
    );
  };
  expect(pack(50)()).toHaveLength(50);
  expect(pack(1000)).toThrow("at most 50 hooks");

  function needsNode(count, size) {
    const code = (at) => (at + 1 < count ? `import "./${at + 1}.js";` : ";".repeat(size));
    const root = tempFolder(filesOf(count, (at) => [`${at}.js`, code(at)]));
    return readHandlerCode(root, join(root, "0.js")).needsNode;
  }
  expect([needsNode(100, MIB), needsNode(1000, 1), needsNode(1, 50 * MIB)]).toEqual([false, true, true]);
});

test("a backup's manifest", async () => {
  const home = createHome({ config: {} });
  const [sound, swollen] = ["sound", "swollen"].map((name) => join(home.user, `${name}.tar.gz`));
  await home.arrange(["backup", "create", "-o", sound]);
  const folder = tempFolder({ "manifest.json": "{}".padEnd(200 * MIB) });
  execFileSync("tar", ["-czf", swollen, "-C", folder, "manifest.json"]);
  const verify = (file) => faultOf(["backup", "verify", file]);
  expect([await verify(sound), await verify(swollen)]).toEqual([
    "ok",
    saying("manifest.json is not as claw writes it"),
  ]);
});

test("a transcript of OpenClaw's that unpacks to too much", async () => {
  const bomb = await buffer(Readable.from(Array(1500).fill(Buffer.alloc(MIB))).pipe(createZstdCompress()));
  const { home, source } = moving({ "openclaw.json": {} });
  liveDatabase(join(source, "agents/main/agent/openclaw-agent.sqlite"), {
    session_windows: [{ session_id: "c", session_key: "agent:main:cold", created_at: 1 }],
    session_transcript_cold_archives: [{ session_id: "c", archive_blob: bomb }],
  });
  const { stdout, stderr } = await home.cli(["import", "openclaw", "--dry-run"]);
  expect(stdout + stderr).toMatch(/agent:main:cold.*1 GiB/s);
});

test("a bundle's parts, JSON and folders", async () => {
  const manifest = (size = 0) => ({ ".claude-plugin/plugin.json": '{"name":"harbour"}'.padEnd(size) });
  const install = (commands, servers) => {
    const files = filesOf(commands, (at) => [`commands/c${at}.md`, "Say hello"]);
    const mcpServers = filesOf(servers, (at) => [`s${at}`, { command: "a" }]);
    return faultOf([
      "plugins",
      "install",
      tempFolder({ ...manifest(), ...files, ".mcp.json": { mcpServers } }),
      "--yes",
    ]);
  };
  const refusal = saying("500 skills and commands, or of 50 servers");
  expect([await install(500, 50), await install(2000, 0), await install(0, 2000)]).toEqual(["ok", refusal, refusal]);

  const skills = filesOf(8, (at) => [`skills/${"a/".repeat(at)}s/SKILL.md`, ""]);
  expect(readLayout(tempFolder({ ...manifest(256 * 1024), ...skills })).skills).toHaveLength(4);
  expect(() => readLayout(tempFolder(manifest(50 * MIB)))).toThrow("at most 256 KiB");
});

test("what an OpenClaw plugin registers", async () => {
  const register = (count) =>
    `for (let at = 0; at < ${count}; at++) api.registerTool({ ...tool("t" + at, String), description: "a".repeat(1000) });`;
  async function outputOf(count) {
    const folder = tempFolder(openClawPlugin("wordy", register(count)));
    const { stdout, stderr } = await createHome().cli(["plugins", "install", folder, "--yes"]);
    return stdout + stderr;
  }
  expect(await outputOf(50)).toContain("Installed");
  expect(await outputOf(20_000)).toContain("over 2 MiB to describe");
});

test("a registry's pages, files and searches", async () => {
  const { publishSkill, publishPackage, call } = await startTestRegistry();
  const files = (size) => ({ ...skill(), "README.md": "a".repeat(size) });
  await publishSkill("short", "1.0.0", files(128 * 1024));
  await publishSkill("long", "1.0.0", files(5 * MIB));
  const isCut = async (name) => (await call(`/acme/skills/${name}`)).body.includes("too long to show here");
  expect([await isCut("short"), await isCut("long")]).toEqual([false, true]);

  const sizes = [200 * 1024, 10 * MIB, 12 * MIB];
  // Random, or the archive would be refused for its expansion.
  const texts = filesOf(3, (at) => [`${at}.txt`, randomBytes(sizes[at] / 2).toString("hex")]);
  await publishPackage("tides", "1.0.0", { ...plugin("1.0.0"), ...texts });
  const status = async (query) => (await call(`/api/v1/packages/tides/file?path=${query}`)).status;
  const queries = ["0.txt&preview=1", "1.txt&preview=1", "1.txt", "2.txt"];
  expect(await Promise.all(queries.map(status))).toEqual([200, 413, 200, 413]);

  const found = async (count) =>
    (await call(`/api/v1/search?q=${times(count, (at) => `x${at}`).join("+")}+short`)).body.results.length;
  expect([await found(15), await found(16)]).toEqual([1, 0]);
});

test("logins that wait at a registry", () => {
  const logins = new DeviceLogins(undefined);
  for (let count = 0; count < 10_000; count++) logins.begin("a");
  expect(() => logins.begin("a")).toThrow("Too many logins");
});

test("the folders that are searched for OpenClaw's skills", async () => {
  const skills = filesOf(5, (at) => [
    `skills/${"a/".repeat(at)}depth${at + 1}/SKILL.md`,
    skillFile(`depth${at + 1}`, "a"),
  ]);
  const { home } = moving({ "openclaw.json": {}, ...skills });
  const { stdout } = await home.cli(["import", "openclaw", "--dry-run"]);
  expect(new Set(stdout.match(/depth\d/g))).toEqual(new Set(["depth1", "depth2", "depth3"]));
});

test("a folder with too many entries to install", async () => {
  const folder = tempFolder({ ...pluginFiles("wide", {}), ...filesOf(20_001, (at) => [`node_modules/a/${at}`, ""]) });
  expect(await faultOf(["plugins", "install", folder, "--yes"])).toContain("20000 files and folders");
});

test("a config with too many faults to import", () => {
  function repair(count) {
    const faults = times(count, (at) => ({ key: `k${at}`, message: "is wrong" }));
    repairFaults(
      { read: () => ({ errors: faults }), get: () => 1, set: () => faults.shift() },
      { leave() {}, note() {} },
    );
    return faults;
  }
  expect(repair(499)).toEqual([]);
  expect(() => repair(501)).toThrow("too many faults");
});

test("a package's summary at a registry", async () => {
  const { publishSkill, call } = await startTestRegistry();
  await publishSkill("wordy", "1.0.0", skill("z".repeat(1000)));
  expect((await call("/api/v1/search?q=wordy")).body.results[0].summary).toHaveLength(500);
});
