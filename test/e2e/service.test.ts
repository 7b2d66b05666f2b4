import { execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { launchdService } from "../../clients/cli/service/launchd.ts";
import { systemdService } from "../../clients/cli/service/systemd.ts";
import { homePaths } from "../../core/state/paths.ts";
import { createHome } from "../support/gateway.ts";
import { lacks, SYSTEM_PATH } from "../support/programs.ts";
import { latch, obedient, said, scenario } from "../support/scenario.ts";
import { tempFolder, writeFiles } from "../support/temp.ts";
import { withServiceManager } from "../support/terminal.ts";

const ODD = `a b %h $HOME \${X} & <c>`;
const json = async (home, ...args) => JSON.parse((await home.warm([...args, "--json"])).stdout);

/** systemd's own reading of a unit. It starts nothing, and talks to no manager. */
function analyse(file) {
  const run = (more) => {
    const env = { PATH: SYSTEM_PATH, HOME: tempFolder(), XDG_RUNTIME_DIR: tempFolder(), ...more };
    return spawnSync("systemd-analyze", ["--user", "--man=no", "verify", file], { env, encoding: "utf8" });
  };
  const { status, stderr, error } = run({});
  expect({ status, stderr, error }).toEqual({ status: 0, stderr: "", error: undefined });
  return run({ SYSTEMD_LOG_LEVEL: "debug" }).stdout;
}

describe("a path with spaces, %, $, & and quotes", () => {
  const definition = (folder) => {
    const node = join(folder, "node");
    fs.mkdirSync(folder);
    fs.symlinkSync(process.execPath, node);
    return { command: [node, join(folder, "claw.js")], env: { CLAW_HOME: `${folder}/'h"\\` } };
  };

  test.skipIf(lacks("systemd-analyze")).each([ODD, `it's "odd"`])("is read back by systemd as it was: %s", (name) => {
    const base = tempFolder();
    const given = definition(join(base, name));
    writeFiles(base, { "claw.service": systemdService(homePaths({}), {}).text(given) });
    const dump = analyse(join(base, "claw.service"));
    expect(dump).toContain(`Environment: CLAW_HOME=${given.env.CLAW_HOME}\n`);
    // It prints the command for a shell, with the doubled $ that it makes single as it starts it.
    const line = /Command Line: (.*)/.exec(dump)[1];
    const words = execFileSync("sh", ["-c", `printf '%s\\n' ${line}`], { encoding: "utf8" })
      .trimEnd()
      .split("\n");
    expect(words.slice(-2).map((word) => word.replaceAll("$$", "$"))).toEqual(given.command);
  });

  test("is read back from launchd's property list as it was", () => {
    const given = definition(join(tempFolder(), ODD));
    const script = "import json, plistlib, sys; print(json.dumps(plistlib.loads(sys.stdin.buffer.read())))";
    const input = launchdService(homePaths({ CLAW_HOME: `/${ODD}` })).text(given);
    expect(JSON.parse(execFileSync("/usr/bin/python3", ["-c", script], { input, encoding: "utf8" }))).toMatchObject({
      Label: expect.stringMatching(/^claw\.gateway\.\w{8}$/),
      ProgramArguments: given.command,
      EnvironmentVariables: given.env,
      KeepAlive: true,
    });
  });
});

test.skipIf(lacks("systemd-analyze"))(
  "a second home's service is installed, restarted, mended, stopped and removed, and its unit holds no secret",
  async () => {
    const secrets = { ANTHROPIC_API_KEY: "sk-ant-planted-0123456789", HTTPS_PROXY: "http://me:planted@127.0.0.1:9" };
    const home = createHome({ env: { ...secrets, ANTHROPIC_BASE_URL: "http://127.0.0.1:9" } });
    Object.assign(home.env, { CLAW_HOME: join(home.user, ODD), DOCKER_CERT_PATH: "certs" });
    const manager = withServiceManager(home);
    manager.set("no-linger");
    expect((await home.warm(["gateway", "start"])).stderr).toContain("claw gateway install");

    const { name, file, url, warnings } = await json(home, "gateway", "install", "--port", "0");
    expect(name).toMatch(/^claw-gateway-\w{8}\.service$/);
    expect(warnings).toEqual([
      expect.stringMatching(/will not have.*ANTHROPIC_API_KEY/),
      expect.stringContaining("enable-linger"),
    ]);
    expect((await fetch(`${url}/readyz`)).status).toBe(200);
    const unit = analyse(file);
    for (const line of ["KillMode: mixed", `DOCKER_CERT_PATH=${home.user}/certs\n`]) expect(unit).toContain(line);
    const { token } = await json(home, "gateway", "token");
    expect(fs.readFileSync(file, "utf8") + manager.read("journal")).not.toMatch(new RegExp(`planted|${token}`));
    const { gateway } = await json(home, "gateway", "status");
    expect(gateway).toMatchObject({ running: true, startedBy: "service" });
    const changed = await home.warm(["config", "set", "gateway.bind", "custom"]);
    expect(changed.stdout).toContain("at its next start");
    expect((await home.warm(["gateway", "restart"])).stderr).toMatch(/did not start: .*gateway\.customBindHost/);
    // With a stop and then a start, a caller that ends with the gateway would leave it stopped.
    expect(manager.read("calls").match(/--user (stop|restart)/g)).toEqual(["--user restart"]);
    expect((await home.warm(["gateway", "status"])).stdout).toMatch(/last start failed: .*gateway\.customBindHost/);
    await home.arrange(["config", "unset", "gateway.bind"]);
    expect(await json(home, "gateway", "restart")).toMatchObject({ result: "restarted", pid: expect.any(Number) });
    expect((await home.warm(["logs"])).stdout).toMatch(
      /Started claw[\s\S]*Stopped\n(.*Cannot start.*\n)+.*Started claw/,
    );

    fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace(process.execPath, "/gone/node"));
    fs.rmSync(join(home.user, "manager", "no-linger"));
    expect((await json(home, "doctor", "--fix")).fixed.map(({ check }) => check)).toEqual(["service", "service"]);
    expect((await json(home, "gateway", "status")).service).toMatchObject({ outdated: false, lingers: true });

    expect(await json(home, "gateway", "uninstall")).toMatchObject({ result: "uninstalled" });
    expect([fs.existsSync(file), manager.read(`${name}.enabled`)]).toEqual([false, undefined]);
    expect(await home.warm(["gateway", "status"])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("not running"),
    });
  },
);

test("with no manager, installing says so; and a unit that claw did not write is left alone", async () => {
  const home = createHome({ config: { gateway: { port: 0 } } });
  withServiceManager(home).set("absent");
  const file = join(home.user, ".config/systemd/user/claw-gateway.service");
  expect(await home.warm(["gateway", "install"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/bus.*claw gateway run/),
  });
  await home.arrange(["gateway", "uninstall"]);
  fs.writeFileSync(file, "[Service]\n", { flag: "wx" });
  expect((await home.warm(["gateway", "install"])).stderr).toContain("was not written by claw");
  await home.arrange(["uninstall", "--yes"]);
  expect(fs.readFileSync(file, "utf8")).toBe("[Service]\n");
});

test("a stop lets a running turn end, keeps a later message for the next gateway, and has a limit", async () => {
  const slow = latch();
  const respond = async (seen) => {
    await { slow, stuck: latch() }[said(seen)];
    return obedient(seen);
  };
  const { home, gateway, client, model } = await scenario({ respond });
  expect((await json(home, "gateway", "status")).gateway).toMatchObject({ pid: gateway.pid, startedBy: "hand" });
  const answer = client.say("slow");
  await expect.poll(() => model.requests.length).toBe(1);
  const stopping = home.warm(["gateway", "stop"]);
  await expect.poll(gateway.output).toContain("Stopping once the running turns (1) have ended");
  const later = await client.post("later", "other");
  slow.open();
  expect((await answer).text).toBe("echo slow");
  expect(await stopping).toMatchObject({ code: 0, stdout: "Stopped the gateway\n" });
  expect(model.requests).toHaveLength(1);

  await home.arrange(["config", "set", "gateway.drainSeconds", "1"]);
  const next = await (await home.start()).connect();
  expect((await next.wait(later)).text).toBe("echo later");
  const stuck = await next.post("stuck");
  await expect.poll(() => model.requests.length).toBe(3);
  await home.arrange(["gateway", "stop"]);
  expect(home.query("SELECT id FROM runs WHERE ended_at IS NULL")).toEqual([{ id: stuck }]);
});

describe("uninstall --all", () => {
  test("asks first, and then removes only what is claw's", async () => {
    const [outside, linked] = [tempFolder({ "novel.md": "mine" }), tempFolder({ "index.ts": "mine" })];
    const config = { agents: { list: [{ id: "main" }, { id: "far", workspace: outside }] } };
    const files = {
      "workspace/a.md": "",
      "credentials/key": "",
      "docker-id": "",
      "taxes.pdf": "mine",
      "backups/mine.tar.gz": "mine",
    };
    const home = createHome({ config, files });
    fs.symlinkSync(linked, join(home.path, "extensions"));
    writeFiles(home.user, { ".bashrc": "alias l=ls\n" });
    await home.arrange(["completion", "bash", "--install"]);
    await home.arrange(["uninstall", "--all", "--dry-run"]);
    expect((await home.warm(["uninstall", "--all"])).stderr).toContain("Add --yes");
    await home.arrange(["uninstall", "--yes"]);
    expect(home.read("credentials/key")).toBe("");

    await home.arrange(["uninstall", "--all", "--yes"]);
    expect(fs.readdirSync(home.path, { recursive: true }).sort()).toEqual([
      "backups",
      "backups/mine.tar.gz",
      "taxes.pdf",
    ]);
    expect([fs.readdirSync(outside), fs.readdirSync(linked)]).toEqual([["novel.md"], ["index.ts"]]);
    expect(home.read("../.bashrc")).toBe("alias l=ls\n");
  });

  test("with --state alone, keeps each workspace, also one that is linked or was moved aside, or else refuses", async () => {
    const notes = ["agents/a/desk/a.md", "backups/replaced-2026-01-01T00-00-00-000Z/workspace/a.md"];
    const files = Object.fromEntries([...notes, "credentials/key"].map((name) => [name, "mine"]));
    const home = createHome({ config: { agents: { defaults: { workspace: "~/desk" } } }, files });
    fs.symlinkSync(join(home.path, "agents/a/desk"), join(home.user, "desk"));
    const config = home.read("openclaw.json");
    writeFiles(home.path, { "openclaw.json": config.slice(0, -3) });
    expect((await home.warm(["uninstall", "--state", "--yes"])).stderr).toMatch(/Nothing was removed.*config validate/);
    writeFiles(home.path, { "openclaw.json": config });
    await home.arrange(["uninstall", "--state", "--yes"]);
    expect([notes.map(home.read), fs.existsSync(join(home.path, "credentials"))]).toEqual([["mine", "mine"], false]);
    await home.arrange(["uninstall", "--all", "--yes"]);
    expect(fs.existsSync(home.path)).toBe(false);
  });

  test("refuses a CLAW_HOME that is the user's own folder, or another program's", async () => {
    const home = createHome();
    const other = tempFolder({ "openclaw.json": "{}", "skills/a": "mine" });
    writeFiles(home.user, { "claw.sqlite": "", "skills/a": "mine" });
    for (const root of [home.user, other]) {
      home.env.CLAW_HOME = root;
      expect((await home.warm(["uninstall", "--all", "--yes"])).stderr).toContain("Nothing was removed");
      expect(fs.existsSync(join(root, "skills/a"))).toBe(true);
    }
  });
});
