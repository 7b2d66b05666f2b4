// The survey's packages: downloaded by npm beforehand, and served from its cache where there is no network.
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import pacote from "pacote";

const STORE = join(import.meta.dirname, "..", "..", ".setup", "survey");
const CACHE = join(STORE, "npm");

const folderOf = ({ slug, version }) => join(STORE, `${slug}-${version}`);

/** Fills the cache with the plugin and all that it depends on. None of their code runs. Gives npm's complaint, if any. */
export function download(plugin) {
  const folder = folderOf(plugin);
  if (existsSync(join(folder, "package-lock.json"))) return undefined;
  console.log(`Downloading ${plugin.name}@${plugin.version}`);
  mkdirSync(folder, { recursive: true });
  const flags = ["--ignore-scripts", "--legacy-peer-deps", "--no-audit", "--no-fund", "--git=false", "--cache", CACHE];
  const npm = (...args) => spawnSync("npm", [...args, ...flags], { cwd: folder, encoding: "utf8" });
  // claw installs in the plugin's own folder, where its overrides hold.
  const tarball = npm("pack", `${plugin.name}@${plugin.version}`, "--silent").stdout.trim();
  const packed = spawnSync("tar", ["-xzOf", tarball, "package/package.json"], { cwd: folder, encoding: "utf8" }).stdout;
  const { overrides } = JSON.parse(packed || "{}");
  writeFileSync(
    join(folder, "package.json"),
    JSON.stringify({ dependencies: { [plugin.name]: plugin.version }, overrides }),
  );
  const { status, stderr } = npm("install");
  rmSync(join(folder, "node_modules"), { recursive: true, force: true });
  return status === 0 ? undefined : (/^npm error (?!code )(?:notarget )?(.+)/m.exec(stderr)?.[1] ?? "npm failed");
}

/** An npm registry on loopback that has the plugin and its dependencies, byte for byte as they were published. */
export async function startMirror(plugin) {
  const { packages } = JSON.parse(readFileSync(join(folderOf(plugin), "package-lock.json"), "utf8"));
  const releases = Object.entries(packages)
    .filter(([, { integrity }]) => integrity)
    .map(([path, entry]) => ({ name: path.split("node_modules/").at(-1), ...entry }));
  const tarballPath = ({ name, version }) => `/${name}/-/${name.split("/").at(-1)}-${version}.tgz`;

  function packument(name) {
    const versions = releases
      .filter((release) => release.name === name)
      .map(({ integrity, resolved, optional, ...release }) => [
        release.version,
        { ...release, dist: { integrity, tarball: url + tarballPath(release) } },
      ]);
    return (
      versions.length > 0 && { name, versions: Object.fromEntries(versions), "dist-tags": { latest: versions[0][0] } }
    );
  }

  async function answer(path) {
    const release = releases.find((each) => tarballPath(each) === path);
    if (!release) return packument(path.slice(1)) && JSON.stringify(packument(path.slice(1)));
    const options = { integrity: release.integrity, cache: join(CACHE, "_cacache"), offline: true };
    return pacote.tarball(release.resolved ?? url + path, options).catch(() => undefined);
  }

  const server = createServer(async (request, response) => {
    const body = await answer(decodeURIComponent(request.url));
    const type = typeof body === "string" ? "application/json" : "application/octet-stream";
    response.writeHead(body ? 200 : 404, { "content-type": type }).end(body || undefined);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, close: () => void server.close().closeAllConnections() };
}
