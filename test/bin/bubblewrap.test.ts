import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { engineSockets } from "../../bin/bubblewrap.js";
import { CLI as REAL_CLI } from "../../bin/places.js";
import { engineSockets as socketsOfCore } from "../../core/host/container/backends/docker-engine.ts";
import { writeFiles } from "../support/temp.ts";
import { createRig } from "./rig.ts";

const CLI = `
import { findProgram } from "../bin/programs.js";
if (process.argv[2] === "config") await import(${JSON.stringify(REAL_CLI)});
else console.log(findProgram("bwrap") ?? "none");
`;

/** A machine with a new enough Node, whose conda installs a bubblewrap. */
async function machine(options = {}) {
  const rig = await createRig({ files: { "dist/cli.js": CLI }, ...options });
  rmSync(rig.at("path/bwrap"));
  writeFileSync(rig.at("conda-node"), "#!/bin/sh\necho bubblewrap 0.11.0");
  for (const conda of options.conda ?? ["micromamba"]) {
    writeFileSync(rig.at("path", conda), readFileSync(rig.at("path", conda), "utf8").replace("bin/node", "bin/bwrap"));
  }
  return { ...rig, run: (args = ["gateway", "run"], env = {}) => rig.run(args, { node: "24.1.0", env }) };
}

describe.skipIf(process.platform !== "linux")("the launcher's bubblewrap", () => {
  test("with no backend, the gateway gets one from conda-forge, once, also under another cache folder", async () => {
    const rig = await machine();
    const first = await rig.run();
    expect(first.stderr).toContain("Installed bubblewrap 0.11.0");
    expect(first.stdout).toMatch(/cache\/bubblewrap-linux-\w+\/bin\/bwrap/);
    const again = await rig.run(["sandbox", "explain"], { CLAW_CACHE_DIR: rig.at("other") });
    expect(again).toMatchObject({ stdout: first.stdout, stderr: "" });
    expect(await rig.run(["memory", "search"])).toMatchObject({ stdout: first.stdout, stderr: "" });
    expect(rig.lines("conda-calls")).toEqual([expect.stringMatching(/--channel conda-forge bubblewrap$/)]);
  });

  test.each(["bwrap", "docker"])("with %s installed, nothing is", async (name) => {
    const rig = await machine();
    writeFileSync(rig.at("path", name), "#!/bin/sh", { mode: 0o755 });
    writeFileSync(rig.at("docker.sock"), "");
    expect(await rig.run(undefined, { XDG_RUNTIME_DIR: rig.at(".") })).toMatchObject({ code: 0, stderr: "" });
    expect(rig.lines("conda-calls")).toEqual([]);
  });

  test.skipIf(existsSync("/var/run/docker.sock"))("Docker's client with no engine is no backend", async () => {
    const rig = await machine();
    writeFileSync(rig.at("path", "docker"), "#!/bin/sh", { mode: 0o755 });
    expect((await rig.run()).stderr).toContain("Installed bubblewrap 0.11.0");
  });

  test("it looks for an engine where the gateway does", () => {
    for (const env of [{}, { HOME: "/home/ann", XDG_RUNTIME_DIR: "/run/user/1000" }])
      expect(engineSockets(env)).toEqual(socketsOfCore(env));
  });

  test.each([
    [{ docker: { host: "ssh://engine.invalid" } }, 0],
    [{ backend: "docker" }, 0],
    [{ backend: "bubblewrap", docker: { host: "ssh://engine.invalid" } }, 1],
  ])("with the settings %j it is installed %i times", async (sandbox, times) => {
    const rig = await machine();
    writeFiles(rig.at("home"), { ".claw/openclaw.json": { agents: { defaults: { sandbox } } } });
    expect((await rig.run()).code).toBe(0);
    expect(rig.lines("conda-calls")).toHaveLength(times);
  });

  test("with no conda, or for a command that may need no container, nothing is said or installed", async () => {
    const quiet = { code: 0, stdout: "none\n", stderr: "" };
    expect(await (await machine({ conda: [] })).run()).toMatchObject(quiet);
    expect(await (await machine()).run(["status"])).toMatchObject(quiet);
  });

  test("when conda fails, the gateway still starts, and the next start does not wait for it again", async () => {
    const rig = await machine();
    writeFileSync(rig.at("conda-fails"), "");
    expect(await rig.run()).toMatchObject({
      code: 0,
      stdout: "none\n",
      stderr: expect.stringContaining("Could not install"),
    });
    expect(await rig.run()).toMatchObject({ code: 0, stderr: "" });
    expect(rig.lines("conda-calls")).toHaveLength(1);
  });
});
