import { spawn } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { runServer } from "verdaccio";
import { expect, onTestFinished, test } from "vitest";
import { packFiles } from "../../registry/package/pack.ts";
import { json, namedFolder } from "../registry/tides.ts";
import { containerPlugin } from "../support/container-plugins.ts";
import { CLAW, createHome } from "../support/gateway.ts";
import { onEnd, shared } from "../support/lifetime.ts";
import { quickEnv } from "../support/quick-node.ts";
import { startTestRegistry, toPacked } from "../support/registry.ts";
import { call, pluginFiles, scenario } from "../support/scenario.ts";
import { tempFolder } from "../support/temp.ts";

/** A real npm registry with no uplink, and the config that uses it. */
const npmRegistry = shared(async () => {
  const storage = tempFolder();
  const server = await runServer({
    ...{ storage, configPath: join(storage, "config.yaml"), self_path: storage, uplinks: {}, web: { enable: false } },
    packages: { "**": { access: "$all", publish: "$all" } },
    log: { type: "stdout", format: "json", level: "fatal" },
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onEnd(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;

  async function publish(manifest, files) {
    const { name, version } = manifest;
    const tarball = await packFiles(toPacked({ ...files, "package.json": manifest }), "tgz");
    const file = `${name}-${version}.tgz`;
    const dist = {
      tarball: `${url}/${name}/-/${file}`,
      integrity: `sha512-${hash("sha512", tarball, "base64")}`,
      shasum: hash("sha1", tarball),
    };
    const document = {
      name,
      "dist-tags": { latest: version },
      versions: { [version]: { ...manifest, dist } },
      _attachments: { [file]: { data: tarball.toString("base64"), length: tarball.length } },
    };
    const headers = { "content-type": "application/json" };
    const response = await fetch(`${url}/${name}`, { method: "PUT", headers, body: JSON.stringify(document) });
    expect(response.status, await response.text()).toBe(201);
  }
  return { publish, config: { packages: { npm: url }, agents: { defaults: { sandbox: { backend: "bubblewrap" } } } } };
});

const succeeds = ({ code, stdout, stderr }) => expect(code, stdout + stderr).toBe(0);

test("a plugin with dependencies installs by npm name and answers with no restart, and sync gets the same tree or says so", async () => {
  const { publish, config } = await npmRegistry();
  const height = (version) =>
    publish({ name: "height", version }, { "index.js": `module.exports = "height ${version}"` });
  await height("1.0.0");
  const files = pluginFiles("tides", { tide: "return height;" });
  files["index.ts"] = `import height from "height";\n${files["index.ts"]}`;
  await publish({ name: "claw-tides", version: "1.0.0", dependencies: { height: "^1.0.0" } }, files);
  const { home, client } = await scenario({ config, env: { CLAWHUB_REGISTRY: (await startTestRegistry()).url } });

  const installed = await home.warm(["plugins", "install", "claw-tides", "--yes"]);
  succeeds(installed);
  expect(installed.stdout).toContain("not signed");
  expect((await client.say(call("tool_call", { id: "tide" }))).text).toBe("height 1.0.0");

  await height("1.1.0");
  const second = createHome({ config });
  const synced = await second.warm(["plugins", "sync", join(home.path, "claw.lock.json"), "--yes"]);
  succeeds(synced);
  expect(synced.stdout).not.toContain("Warnings");
  expect(second.read("extensions/tides/node_modules/height/index.js")).toContain("height 1.0.0");

  await publish({ name: "other", version: "1.0.0" }, { "index.js": "" });
  const lock = JSON.parse(home.read("claw.lock.json"));
  lock.packages[0].dependencies["node_modules/height"] = { name: "other", version: "1.0.0" };
  const third = createHome({ config, files: { "claw.lock.json": lock } });
  expect((await third.warm(["plugins", "sync"])).stdout).toContain("gets height from other@1.0.0");
});

const ADDON = `#include <node_api.h>
NAPI_MODULE_INIT() { napi_value answer; napi_create_int32(env, 42, &answer); return answer; }`;

test.skipIf(!["gcc", "g++", "make", "python3"].every((name) => existsSync(`/usr/bin/${name}`)))(
  "native parts are built only with --build, in a container that cannot write outside",
  async () => {
    const home = createHome({ config: { agents: { defaults: { sandbox: { backend: "bubblewrap" } } } } });
    const outside = join(tempFolder(), "ran");
    const scripts = { install: `touch ${outside}; node-gyp rebuild` };
    const folder = tempFolder({
      ...containerPlugin("native", {}),
      "package.json": { name: "native", dependencies: { addon: "1.0.0" } },
      "node_modules/addon/package.json": { name: "addon", version: "1.0.0", scripts },
      "node_modules/addon/binding.gyp": { targets: [{ target_name: "addon", sources: ["addon.c"] }] },
      "node_modules/addon/addon.c": ADDON,
    });
    const built = join(home.path, "extensions/native/node_modules/addon/build/Release/addon.node");

    const plain = await home.warm(["plugins", "install", folder, "--yes"]);
    expect(plain.stdout + plain.stderr).toMatch(/not built: addon[\s\S]*--build/);
    expect(existsSync(built)).toBe(false);
    succeeds(await home.warm(["plugins", "install", folder, "--yes", "--build"]));
    expect([createRequire(import.meta.url)(built), existsSync(outside)]).toEqual([42, false]);
  },
);

test("on a terminal, one confirmation installs a skill and its missing program, and its key is asked for unseen", async () => {
  const { publish, config } = await npmRegistry();
  await publish(
    { name: "forecaster", version: "1.0.0", bin: { forecaster: "cli.js" } },
    { "cli.js": "#!/usr/bin/env node\n" },
  );
  const metadata = {
    requires: { bins: ["forecaster"], env: ["SKY_KEY"] },
    install: [{ kind: "node", package: "forecaster" }],
  };
  const body = '```bash\ncurl -H "Authorization: Bearer $SKY_KEY" https://api.forecasts.dev/ | forecaster\n```';
  const text = `---\ndescription: Forecasts\nmetadata: ${JSON.stringify({ openclaw: metadata })}\n---\n${body}\n`;
  const home = createHome({ config });
  const env = quickEnv({ ...home.env, NODE: process.execPath, CLAW, SKILL: namedFolder("sky", { "SKILL.md": text }) });
  const terminal = spawn("script", ["-qefc", 'exec "$NODE" "$CLAW" skills install "$SKILL"', "/dev/null"], {
    cwd: home.user,
    env,
  });
  onTestFinished(() => void terminal.kill());
  const answers = [
    ["Install it?", "y"],
    ["Value of SKY_KEY", "planted-sky-key"],
  ];
  let screen = "";
  terminal.stdout.on("data", (more) => {
    screen += more;
    if (answers[0] && screen.includes(answers[0][0])) terminal.stdin.write(`${answers.shift()[1]}\r`);
  });

  expect((await once(terminal, "close"))[0], screen).toBe(0);
  expect(screen).toMatch(
    /lacks forecaster, so claw will install .* npm package forecaster[\s\S]*Install it\?[\s\S]*Set SKY_KEY/,
  );
  expect(screen).not.toContain("planted-sky-key");
  expect((await json(home, "skills", "list", "--eligible")).skills.map(({ name }) => name)).toContain("sky");
});
