// What an author meets, with claw as `npm pack` makes it and only its declared dependencies beside it.
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, test } from "vitest";
import metadata from "../../package.json" with { type: "json" };
import { createHome, ROOT } from "../support/gateway.ts";
import { shared } from "../support/lifetime.ts";
import { quickEnv } from "../support/quick-node.ts";
import { startTestRegistry } from "../support/registry.ts";
import { tempFolder, writeFiles } from "../support/temp.ts";

function run(program, args, { input = "", ...options }) {
  return new Promise((resolve) => {
    const child = execFile(program, args, { ...options, maxBuffer: 2 ** 26 }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, output: stdout + stderr }),
    );
    child.stdin.on("error", () => {}).end(input);
  });
}

const typeCheck = (cwd, ...more) =>
  run(process.execPath, [join(ROOT, "node_modules/typescript/bin/tsc"), ...more], { cwd });

/** A folder whose node_modules holds the package, and whose bin holds its command. */
const installed = shared(async () => {
  const prefix = tempFolder();
  // The library with which `npm pack` chooses its files. Compressing them would cost seconds, and show nothing.
  const packlist = createRequire(createRequire(import.meta.url).resolve("pacote"))("npm-packlist");
  const modules = join(prefix, "node_modules");
  for (const path of await packlist({ path: ROOT, package: metadata, isProjectRoot: true, edgesOut: new Map() })) {
    cpSync(join(ROOT, path), join(modules, "claw", path));
  }
  for (const name of Object.keys(metadata.dependencies))
    symlinkSync(join(ROOT, "node_modules", name), join(modules, name));
  mkdirSync(join(prefix, "bin"));
  symlinkSync(join(modules, "claw", metadata.bin.claw), join(prefix, "bin", "claw"));
  return prefix;
});

test("the guide's own commands take an author from nothing to a published and installed tool", async () => {
  const guide = readFileSync(join(ROOT, "docs", "first-plugin.md"), "utf8");
  const blocks = [...guide.matchAll(/(?:`([\w.]+)`:\n\n)?^```(\w+)\n([\s\S]*?)^```$/gm)];
  const steps = blocks.map(([, file, language, text]) =>
    file ? `cat > ${file} <<'END_OF_FILE'\n${text}END_OF_FILE\n` : language === "sh" ? text : "",
  );
  const printed = blocks.find(([, , language]) => language === "text")[3];
  const registry = await startTestRegistry();
  const home = createHome({ env: { CLAWHUB_REGISTRY: registry.url } });
  const env = quickEnv({ ...home.env, PATH: `${join(await installed(), "bin")}:${home.env.PATH}` });

  const { code, output } = await run("sh", ["-ec", steps.join("")], { cwd: home.user, env, input: registry.token });
  expect(code, output).toBe(0);
  expect(output).toContain(printed);
  expect(output).toMatch(/pass 1\n[\s\S]*Signed with the key[\s\S]*Installed open-tasks/);
  expect(output).not.toMatch(/warning/i);
  const files = ["README.md", "index.ts", "openclaw.plugin.json", "package.json"];
  expect(readdirSync(join(home.path, "extensions", "open-tasks")).sort()).toEqual(files);
  expect(await typeCheck(join(home.user, "open-tasks"))).toMatchObject({ code: 0, output: "" });
}, 240_000);

test("a new plugin of each kind type-checks, passes its test and installs", async () => {
  const home = createHome();
  const folder = join(home.user, "sea-tool");
  // Inside the first, so that one run of the compiler sees them all.
  for (const kind of ["tool", "channel", "provider", "hook"]) {
    const place = kind === "tool" ? folder : join(folder, `sea-${kind}`);
    await home.arrange(["plugins", "new", place, "--kind", kind]);
    const tested = await home.cli(["plugins", "test", place]);
    expect(tested.code, tested.stdout + tested.stderr).toBe(0);
    expect(tested.stdout).toContain("pass 1\n");
    const { stdout, stderr } = await home.warm(["plugins", "install", place, "--yes"]);
    expect(stdout).toContain(`Installed sea-${kind}`);
    expect(stdout + stderr).not.toMatch(/warning/i);
  }
  const { code, output } = await typeCheck(folder, "--listFiles");
  expect(code, output).toBe(0);
  expect(output.match(/sea-\w+\/index\.(test\.)?ts$/gm)).toHaveLength(8);
}, 240_000);

test("with claw as a dev dependency, the SDK loads in Node, and its types are real ones", async () => {
  const folder = join(await installed(), "project");
  const home = createHome();
  await home.arrange(["plugins", "new", folder]);
  rmSync(join(folder, ".claw-types"), { recursive: true });
  rmSync(join(folder, "index.test.ts"));
  writeFiles(folder, {
    "use.ts": `import { ClawError, type IncomingMessage } from "claw/sdk";
      import { startExtension, type TestOptions } from "claw/sdk/testing";
      // @ts-expect-error
      export const kind: IncomingMessage["chat"]["kind"] = "room";
      // @ts-expect-error
      export const options: TestOptions = { grant: { workspace: "all" } };
      console.log(new ClawError("A", "b").code, typeof startExtension);`,
  });
  const strictest = ["--skipLibCheck", "false", "--module", "nodenext", "--moduleResolution", "nodenext"];
  expect(await typeCheck(folder, ...strictest)).toMatchObject({ code: 0, output: "" });
  expect((await run(process.execPath, ["use.ts"], { cwd: folder, env: home.env })).output).toBe("A function\n");
});

test("new refuses a bad name, a taken one and a folder in use, and writes nothing", async () => {
  const home = createHome();
  writeFiles(home.user, { "mine/index.ts": "mine" });
  for (const [args, why] of [
    [["My Tool"], "no name for a plugin"],
    [["deep/openai"], 'bundled extension "openai"'],
    [["read"], 'bundled extension "files"'],
    [["main", "--kind", "channel"], 'no channel may be called "main"'],
    [["mine"], "not an empty folder"],
  ]) {
    const { code, stderr } = await home.warm(["plugins", "new", ...args]);
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining(why) });
  }
  expect(readdirSync(home.user, { recursive: true })).toEqual(["mine", "mine/index.ts"]);
});

test("test fails when a test does, or when there is none, and restores a clone's types", async () => {
  const home = createHome();
  const folder = join(home.user, "tides");
  await home.arrange(["plugins", "new", "tides"]);
  for (const name of [".claw-types", "index.test.ts"]) rmSync(join(folder, name), { recursive: true });
  writeFiles(folder, { "node_modules/a/a.test.js": "" });
  expect(await home.warm(["plugins", "test", "tides"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no *.test.ts"),
  });

  writeFiles(folder, {
    "test/a.test.js": 'import test from "node:test"; test("a", () => { throw new Error("Low"); });',
  });
  expect(await home.cli(["plugins", "test", "tides"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("Low"),
  });
  expect(existsSync(join(folder, ".claw-types", "sdk.d.ts"))).toBe(true);
});
