// The real npm and the real scripts, in a tiny checkout whose dependencies come from the registry stand-in.
import { appendFileSync, cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../support/temp.ts";
import { CLI, createRig, pack, ROOT } from "./rig.ts";

const BUILD = `
import { appendFileSync, cpSync, existsSync } from "node:fs";
import "vitest";
appendFileSync(process.env.RIG + "/builds", "built\\n");
console.log("build chatter");
cpSync("core/cli.js", "dist/cli.js");
if (existsSync("core/broken")) process.exit(1);
`;

/** Publishes the checkout's one dependency and the binary that it has for this platform, and locks them. */
function lockDependencies(rig, version) {
  const platform = { os: [process.platform], cpu: [process.arch] };
  const binary = pack({ name: "binary", version, ...platform });
  const bin = { vitest: "main.js" };
  const optionalDependencies = { binary: version };
  const runner = pack(
    { name: "vitest", version, bin, optionalDependencies, scripts: { install: 'echo ran > "$RIG/scripts"' } },
    { "index.js": "", "main.js": "#!/usr/bin/env node\nconsole.log(process.argv.slice(2).join()); process.exit(3)" },
  );
  rig.registry.packages.push(runner, binary);
  const own = { name: "claw", devDependencies: { vitest: version } };
  const { scripts } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const locked = ({ integrity }) => ({ version, integrity, dev: true });
  const packages = {
    "": own,
    "node_modules/binary": { ...locked(binary), optional: true, ...platform },
    "node_modules/vitest": { ...locked(runner), hasInstallScript: true, bin, optionalDependencies },
  };
  writeFiles(rig.root, {
    "package.json": { ...own, type: "module", scripts },
    "package-lock.json": { name: "claw", lockfileVersion: 3, packages },
  });
}

async function createCheckout() {
  const rig = await createRig({ files: { "core/cli.js": CLI, "core/other.ts": "", "scripts/build.ts": BUILD } });
  for (const name of ["scripts/run.js", "scripts/checkout.js"]) cpSync(join(ROOT, name), join(rig.root, name));
  lockDependencies(rig, "1.0.0");
  return {
    ...rig,
    npm: (args, options) => rig.startProgram(rig.at("path/npm"), ["--silent", ...args], options),
    /** Runs a task, and gives the set-up steps that it took. */
    async steps(task) {
      const { stderr, code } = await rig.run([task], { script: "scripts/run.js", node: "24.0.0" });
      expect(code, stderr).toBe(0);
      return stderr.match(/(?<=^claw: )\w+/gm) ?? [];
    },
  };
}

test("npm start alone installs with no scripts, builds and runs the gateway, even with NODE_ENV=production, and passes on SIGTERM", async () => {
  const checkout = await createCheckout();
  const npm = checkout.npm(["start", "--", "--port", "1", "serve"], { env: { NODE_ENV: "production" } });
  expect((await npm.report()).args).toEqual(["gateway", "run", "--port", "1", "serve"]);
  expect(checkout.lines("scripts")).toEqual([]);
  process.kill(npm.pid, "SIGTERM");
  expect(await npm.ended).toMatchObject({ code: 7, stdout: expect.stringMatching(/^.*\n$/) });
});

test("npm test builds, passes its arguments to vitest and ends with its code", async () => {
  const checkout = await createCheckout();
  expect(await checkout.npm(["test", "--", "-t", "a b"]).ended).toMatchObject({ code: 3, stdout: "run,-t,a b\n" });
  expect(checkout.lines("builds")).toHaveLength(1);
});

test("on an old Node, npm run build installs Node and dependencies, builds, and runs nothing", async () => {
  const checkout = await createCheckout();
  expect(await checkout.run(["build"], { script: "scripts/run.js" })).toMatchObject({ code: 0, stdout: "" });
  expect(checkout.lines("conda-calls")).toHaveLength(1);
  expect(existsSync(join(checkout.root, "dist/cli.js"))).toBe(true);
});

test("a start rebuilds only after a source is edited or removed, or dist/ is", async () => {
  const checkout = await createCheckout();
  expect(await checkout.steps("start")).toEqual(["Installing", "Building"]);
  expect(await checkout.steps("start")).toEqual([]);
  appendFileSync(join(checkout.root, "core/cli.js"), "\n");
  expect(await checkout.steps("start")).toEqual(["Building"]);
  for (const path of ["core/other.ts", "dist"]) {
    rmSync(join(checkout.root, path), { recursive: true });
    expect(await checkout.steps("start")).toEqual(["Building"]);
  }
  expect(await checkout.steps("start")).toEqual([]);
  expect(await checkout.steps("build")).toEqual(["Building"]);
});

test("an install made by hand is kept, unless it lacks this platform's binaries or the lock file has changed", async () => {
  const checkout = await createCheckout();
  await checkout.npm(["ci", "--ignore-scripts", "--no-audit"]).ended;
  expect(await checkout.steps("start")).toEqual(["Building"]);
  await checkout.npm(["ci", "--ignore-scripts", "--no-audit", "--omit=optional"]).ended;
  expect(await checkout.steps("start")).toEqual(["Installing"]);
  expect(existsSync(join(checkout.root, "node_modules/binary"))).toBe(true);
  lockDependencies(checkout, "2.0.0");
  expect(await checkout.steps("start")).toEqual(["Installing", "Building"]);
});

test("launches in a checkout that was never built set it up once, off stdout, and later ones scan nothing", async () => {
  const checkout = await createCheckout();
  for (const { stdout } of await Promise.all([1, 2, 3].map(() => checkout.run(["status"])))) {
    expect(JSON.parse(stdout).args).toEqual(["status"]);
  }
  appendFileSync(join(checkout.root, "core/cli.js"), "\n");
  expect(await checkout.run(["status"])).toMatchObject({ code: 0, stderr: "" });
  expect(checkout.lines("builds")).toHaveLength(1);
  expect(checkout.lines("conda-calls")).toHaveLength(1);
});

test("when the first build fails halfway, the launcher builds again instead of running what it left", async () => {
  const checkout = await createCheckout();
  writeFileSync(join(checkout.root, "core/broken"), "");
  expect(await checkout.run([])).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("build.ts failed"),
  });
  rmSync(join(checkout.root, "core/broken"));
  expect((await checkout.run([])).code).toBe(0);
  expect(checkout.lines("builds")).toHaveLength(2);
});

test("the lock file pins each package by digest and names no registry", () => {
  const { "": _, ...packages } = JSON.parse(readFileSync(join(ROOT, "package-lock.json"), "utf8")).packages;
  expect(
    Object.entries(packages).filter(([, entry]) => entry.resolved || !(entry.integrity || entry.inBundle)),
  ).toEqual([]);
});
