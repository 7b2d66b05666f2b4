import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gitSource } from "../../../registry/sources/git.ts";
import { parseSpec } from "../../../registry/sources/spec.ts";
import { onEnd } from "../../support/lifetime.ts";
import { SYSTEM_PATH } from "../../support/programs.ts";
import { tempFolder, writeFiles } from "../../support/temp.ts";
import { entriesOf, tgzOf, zipOf } from "../archives.ts";
import { homeAt, serve } from "./support.ts";

const git = (url, rest = {}) => ({ type: "git", url, ...rest });

test.each([
  ["@ann/tides@^1.2", { type: "name", name: "@ann/tides", wanted: "^1.2" }],
  [" clawhub:tides@>=1 <2\n", { type: "registry", name: "tides", wanted: ">=1 <2" }],
  ["npm:@ann/tides", { type: "npm", name: "@ann/tides" }],
  ["ann/tides", { type: "path" }],
  ["./github.com/ann/tides.git", { type: "path" }],
  ["tides-1.0.0.TGZ", { type: "path" }],
  ["github:ann/tides#v1", git("https://github.com/ann/tides", { ref: "v1" })],
  ["git:forge.example/ann/tides@main", git("https://forge.example/ann/tides", { ref: "main" })],
  ["https://www.github.com/ann/tides/?tab=readme#usage", git("https://github.com/ann/tides", { ref: undefined })],
  [
    "https://github.com/ann/all/tree/main/my%20skills/a",
    git("https://github.com/ann/all", { treePath: "main/my skills/a" }),
  ],
  ["https://github.com/ann/all/blob/main/a/SKILL.md#usage", git("https://github.com/ann/all", { treePath: "main/a" })],
  ["https://gitlab.com/a/b/c/-/tree/main/d", git("https://gitlab.com/a/b/c", { treePath: "main/d" })],
  [
    "git@forge.example:ann/all.git#v1::path:/a/b",
    git("git@forge.example:ann/all.git", { ref: "v1", subfolder: "a/b" }),
  ],
  ["https://github.com/ann/tides/archive/refs/heads/main.zip", { type: "url" }],
])("%j is read as what it is", (spec, parsed) => expect(parseSpec(spec)).toMatchObject(parsed));

test.each([
  "ext::sh -c true",
  "git+ext::sh -c true",
  "git:--upload-pack=true",
  "git+ssh://-oProxyCommand=true/a",
  "git+https://forge.example/a.git#--upload-pack=true",
  "git+https://forge.example/a.git#main:refs/heads/x",
  "git+https://forge.example/a.git#path:../x",
  "https://ann:secret@forge.example/a.git",
  "npm:tides@git+https://forge.example/a.git",
  "npm:ann/tides",
  "clawhub:../admin",
  "",
])("%j is refused before anything is fetched", (spec) => {
  expect(() => parseSpec(spec)).toThrow(/Cannot install|refused/);
  expect(() => parseSpec(spec)).not.toThrow("secret");
});

function repositoryOf(files) {
  const folder = tempFolder(files);
  const env = { PATH: SYSTEM_PATH, HOME: folder };
  const run = (...args) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
      cwd: folder,
      env,
      encoding: "utf8",
    }).trim();
  run("init", "-q", "-b", "main");
  const commit = () => {
    run("add", "-A");
    run("commit", "-qm", "x");
    return run("rev-parse", "HEAD");
  };
  return { folder, run, commit, url: `file://${folder}` };
}

test("a repository's prepare script, filter and links do nothing, though a clone would run the filter", async () => {
  const home = homeAt(await serve());
  const ran = join(home.paths.root, "ran");
  const scripts = Object.fromEntries(["prepare", "prepack", "install"].map((name) => [name, `touch ${ran}`]));
  const repository = repositoryOf({ "package.json": { scripts }, ".gitattributes": "* filter=planted" });
  symlinkSync(home.paths.config, join(repository.folder, "link"));
  repository.commit();
  writeFiles(home.paths.root, {
    ".gitconfig": `[filter "planted"]\nsmudge = touch ${ran} && cat\n[core]\nhooksPath = ${home.paths.root}`,
    "reference-transaction": `#!/bin/sh\ntouch ${ran}`,
  });
  chmodSync(join(home.paths.root, "reference-transaction"), 0o700);

  const { files, notes } = await home.fetch(`git+${repository.url}`, "plugin");
  expect(Object.keys(files).sort()).toEqual([".gitattributes", "package.json"]);
  expect(notes[0]).toBe("Links and submodules are left out: link");
  expect(existsSync(ran)).toBe(false);
  execFileSync("git", ["clone", "-q", repository.url, tempFolder()], { env: home.env });
  expect(existsSync(ran)).toBe(true);
});

test("a ref and a subfolder choose the files, and the exact spec outlives a later commit", async () => {
  const home = homeAt(await serve());
  const repository = repositoryOf({ "skills/tides/SKILL.md": "one", "skills/tides/empty": "", other: "" });
  const first = repository.commit();
  const at = (ref) => `git+${repository.url}#${ref}::path:skills/tides`;
  const fetched = await home.fetch(at("main"), "skill");
  expect(fetched).toMatchObject({ name: "tides", exact: at(first), files: { "SKILL.md": "one", empty: "" } });
  writeFiles(repository.folder, { "skills/tides/SKILL.md": "two" });
  repository.commit();
  repository.run("branch", "feature/x");

  for (const spec of [fetched.exact, at(first.slice(0, 8))]) {
    expect(await home.fetch(spec, "skill")).toMatchObject({ source: fetched.source, digest: fetched.digest });
  }
  await expect(home.fetch(at("main"), "skill", { expect: fetched })).rejects.toThrow("has been changed");
  await expect(home.fetch(at("absent"), "skill")).rejects.toThrow("absent");
  await expect(home.fetch(`git+${repository.url}#path:absent`, "skill")).rejects.toThrow('no folder "absent"');
  const page = await gitSource({ url: repository.url, treePath: "feature/x/skills/tides" }, { home });
  expect(page.spec).toBe(at("feature/x"));
});

test("a fetch ends at its limit though a helper has left git and keeps its output open, as ssh's master may", async () => {
  const folder = tempFolder({
    ssh: `(sleep 100 > /dev/null & echo $! > "$(dirname "$0")/pid")
      dd if=/dev/null of=objects/pack/large bs=1048576 seek=600; exec sleep 100`,
  });
  onEnd(() => process.kill(Number(readFileSync(join(folder, "pid"), "utf8"))));
  const home = homeAt(await serve(), { env: { GIT_SSH_COMMAND: `sh ${folder}/ssh`, GIT_SSH_VARIANT: "simple" } });
  await expect(home.fetch("git+ssh://host.invalid/tides", "skill")).rejects.toThrow("512 MiB a repository");
});

test("an archive's versions share one source, from a file or an address", async () => {
  const hub = await serve({ "/tides-1.0.0.zip": await zipOf(entriesOf({ "tides/SKILL.md": "zip" })) });
  const home = homeAt(hub);
  const archives = ["1.0.0", "1.1.0"].map((version) => [
    `tides-${version}.tgz`,
    tgzOf(entriesOf({ "SKILL.md": version })),
  ]);
  const folder = tempFolder(Object.fromEntries(archives));
  const [older, newer] = await Promise.all(archives.map(([name]) => home.fetch(join(folder, name), "skill")));
  expect(newer).toMatchObject({ source: older.source, name: "tides", files: { "SKILL.md": "1.1.0" } });
  await expect(home.fetch(newer.exact, "skill", { expect: older })).rejects.toThrow("has been changed");
  expect(await home.fetch(`${hub.url}/tides-1.0.0.zip`, "skill")).toMatchObject({
    name: "tides",
    files: { "SKILL.md": "zip" },
  });
});

test("a missing path is never looked up elsewhere, and a folder's digest follows its files", async () => {
  const hub = await serve();
  const home = homeAt(hub);
  await expect(home.fetch("ann/tides", "skill")).rejects.toMatchObject({
    remedy: expect.stringContaining("github:ann/tides"),
  });
  await expect(home.fetch("tides.tgz", "plugin")).rejects.toThrow("no such file");
  expect(hub.seen).toEqual([]);
  const digests = await Promise.all(
    ["a", "a", "b"].map(async (text) => (await home.fetch(tempFolder({ "SKILL.md": text }), "skill")).digest),
  );
  expect(digests.map((digest) => digest === digests[0])).toEqual([true, true, false]);
});
