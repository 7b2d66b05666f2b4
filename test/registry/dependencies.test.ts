import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { containerPlugin, containerScenario } from "../support/container-plugins.ts";
import { ENGINE_TIMEOUT } from "../support/docker.ts";
import { createHome } from "../support/gateway.ts";
import { BACKENDS } from "../support/sandbox-backends.ts";
import { pluginFiles } from "../support/scenario.ts";
import { tempFolder } from "../support/temp.ts";
import { extensionFolders } from "./tides.ts";

const SCRIPTS = Object.fromEntries(["preinstall", "postinstall", "prepare"].map((name) => [name, "touch ran; exit 1"]));

/** Serves `tide` 1.0.0 and 1.1.0, each of which exports its version, and has install scripts that fail. */
async function startRegistry() {
  const [versions, tarballs, requests] = [{}, {}, []];
  const server = createServer(({ url }, response) => {
    requests.push(url);
    const document = { name: "tide", "dist-tags": { latest: "1.1.0" }, versions };
    if (url === "/tide") response.setHeader("content-type", "application/json").end(JSON.stringify(document));
    else response.writeHead(tarballs[url] ? 200 : 404).end(tarballs[url]);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  for (const version of ["1.0.0", "1.1.0"]) {
    const manifest = { name: "tide", version, scripts: SCRIPTS, bin: { tide: "index.js" } };
    const cwd = tempFolder({ "package/package.json": manifest, "package/index.js": `module.exports = "${version}"` });
    const path = `/tide/-/tide-${version}.tgz`;
    tarballs[path] = execFileSync("tar", ["-cz", "package"], { cwd });
    const integrity = `sha512-${createHash("sha512").update(tarballs[path]).digest("base64")}`;
    versions[version] = { ...manifest, hasInstallScript: true, dist: { integrity, tarball: url + path } };
  }
  return { url, versions, requests };
}

function needing(make, id, dependencies, more = {}) {
  const files = make(id, { [`${id}_tide`]: "return tide;" });
  const index = `import tide from "tide";\n${files["index.ts"]}`;
  return { ...files, "index.ts": index, "package.json": { name: id, scripts: SCRIPTS, dependencies }, ...more };
}

const install = (home, files) => home.warm(["plugins", "install", tempFolder(files), "--yes"]);
const homesOf = (home) => readdirSync(join(home.path, "sandboxes", "homes"));

describe.each(BACKENDS)("on $name", (backend) => {
  beforeAll(() => backend.isMissing || backend.settings(), ENGINE_TIMEOUT);

  test.skipIf(backend.isMissing)("dependencies come by the lock file if there is one, and no script runs", async () => {
    const { url, versions } = await startRegistry();
    const { home, use, sh } = await containerScenario(backend, { config: { packages: { npm: url } } });
    const dependencies = { tide: "^1.0.0" };
    const { integrity, tarball: resolved } = versions["1.0.0"].dist;
    const packages = { "": { dependencies }, "node_modules/tide": { version: "1.0.0", resolved, integrity } };
    const locked = await install(
      home,
      needing(pluginFiles, "locked", dependencies, { "package-lock.json": { lockfileVersion: 3, packages } }),
    );
    expect([locked.code, locked.stderr]).toEqual([0, expect.stringMatching(/by package-lock.json\s+tide-1.0.0/)]);
    const local = { "local/package.json": { name: "local", version: "1.0.0", scripts: SCRIPTS } };
    const loose = await install(
      home,
      needing(containerPlugin, "loose", { ...dependencies, local: "file:local" }, local),
    );
    expect(loose.code, loose.stderr).toBe(0);

    const installed = readdirSync(join(home.path, "extensions"), { recursive: true });
    expect(installed).toContain("loose/node_modules/.bin/tide");
    expect([installed.filter((path) => /(^|\/)ran$/.test(path)), homesOf(home)]).toEqual([[], []]);
    expect([await use("locked_tide"), await use("loose_tide")]).toEqual(["1.0.0", "1.1.0"]);
    // Left to itself, npm does run them.
    expect(await sh("cd /tmp && npm install tide")).toContain("command sh -c touch ran");
  });
});

test("a dependency that is missing, on another host or a link out of the folder fails the install and leaves nothing", async () => {
  const [registry, elsewhere] = [await startRegistry(), await startRegistry()];
  const config = { packages: { npm: registry.url }, agents: { defaults: { sandbox: { backend: "bubblewrap" } } } };
  const home = createHome({ config });
  const cases = [
    ["9.9.9", /No matching version found for tide@9.9.9/],
    [elsewhere.versions["1.0.0"].dist.tarball, /Only registries can be reached/],
    ["file:/usr/share", /the link "node_modules\/tide" leads (nowhere|outside)/],
  ];
  for (const [wanted, complaint] of cases) {
    const { code, stderr } = await install(home, needing(containerPlugin, "needy", { tide: wanted }));
    expect([code, stderr]).toEqual([1, expect.stringMatching(complaint)]);
    expect([extensionFolders(home), homesOf(home)]).toEqual([[], []]);
  }
  expect(elsewhere.requests).toEqual([]);
});

test("with no backend, a folder that brings its node_modules installs, and one that does not is told both ways on", async () => {
  const sandbox = { backend: "docker", docker: { host: `unix://${join(tempFolder(), "absent.sock")}` } };
  const home = createHome({ config: { agents: { defaults: { sandbox } } } });
  const files = needing(containerPlugin, "needy", { tide: "1.0.0" });
  expect((await install(home, files)).stderr).toMatch(/No container can be started[\s\S]*npm install --omit=dev/);
  expect((await install(home, { ...files, "node_modules/tide/index.js": "" })).code).toBe(0);
  expect(existsSync(join(home.path, "extensions/needy/node_modules/tide/index.js"))).toBe(true);
});

test("an import that its container could not follow is named at install", async () => {
  const home = createHome();
  const outside = join(tempFolder({ "x.json": "{}" }), "x.json");
  const cases = [
    ["claw/sdk/absent", 'Could not resolve "claw/sdk/absent"'],
    ["undeclared", 'Could not resolve "undeclared"'],
    [outside, "outside the extension's folder"],
  ];
  for (const [path, complaint] of cases) {
    const { stderr } = await install(home, { ...containerPlugin("lost", {}), "index.ts": `import "${path}";` });
    expect(stderr).toContain(complaint);
  }
});
