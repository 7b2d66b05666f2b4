// Builds dist/. With names as arguments, builds only those targets.
import { execFile } from "node:child_process";
import { existsSync, globSync } from "node:fs";
import { mkdir, readdir, readFile, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { deserialize, serialize } from "node:v8";
import { type BuildOptions, build, type Plugin } from "esbuild";
import writeFileAtomic from "write-file-atomic";
import { readHook } from "../core/host/hook-folders/folder.ts";
import { codeCachePath } from "../core/host/isolate/code-cache.ts";
import { bundleExtension } from "../core/host/supervisor/bundle.ts";
import { DIST, INSTALL_ROOT } from "../core/state/paths.ts";
import { buildContainerExtension } from "./container-extension.ts";
import { declarations } from "./declarations.ts";
import {
  bakedSchemas,
  flatTypeBox,
  inlineSqlite,
  knownRoot,
  lazyBuiltins,
  leanDockerode,
  leanPacote,
  loadedOnUse,
  onlyCommands,
} from "./lean-plugins.ts";
import { makeNodeSnapshot } from "./node-snapshot.ts";
import { manifestValidators, precompiledValidators } from "./validators.ts";

// For esbuild's process, which otherwise spends a third of its time collecting garbage.
process.env.GOGC ??= "600";

const written = new Set<string>();

/** Replaces a file in one step, and only if it changed, so that a running gateway never reads half of one. */
async function emit(path: string, contents: string | Uint8Array): Promise<void> {
  written.add(path);
  const bytes = Buffer.from(contents);
  if (existsSync(path) && bytes.equals(await readFile(path))) return;
  await mkdir(dirname(path), { recursive: true });
  await writeFileAtomic(path, bytes, { fsync: false });
}

/** The scripts that get a code cache, each with what stack traces call it. */
const cached: [script: string, name: string][] = [];

/** In one process, since starting one costs more than most of the scripts do. */
async function emitCodeCaches(): Promise<void> {
  const args = ["--no-node-snapshot", join(INSTALL_ROOT, "scripts", "code-cache.ts")];
  const making = promisify(execFile)(process.execPath, args, { env: {}, encoding: "buffer", maxBuffer: 2 ** 28 });
  making.child.stdin?.end(serialize(cached));
  const caches = deserialize((await making).stdout);
  for (const [index, [script]] of cached.entries()) await emit(codeCachePath(script), caches[index]);
}

/** esbuild leaves regular expressions as they are, and one wide character doubles the memory that a source takes. */
const inAscii = (code: string): string =>
  code.replace(/[\u0080-\uffff]/g, (wide) => `\\u${wide.charCodeAt(0).toString(16).padStart(4, "0")}`);

async function bundle(options: BuildOptions, finish?: (code: string) => string): Promise<void> {
  const common = {
    absWorkingDir: INSTALL_ROOT,
    outdir: DIST,
    bundle: true,
    target: "es2024",
    logLevel: "warning",
  } as const;
  const { outputFiles } = await build({ ...common, ...options, write: false });
  for (const file of outputFiles) await emit(file.path, finish?.(file.text) ?? file.contents);
}

const forNode: BuildOptions = {
  platform: "node",
  external: ["better-sqlite3", "isolated-vm", "esbuild"],
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: "none",
};

const CLAW_PLUGINS = [leanDockerode, leanPacote, precompiledValidators];

const forClaw: BuildOptions = {
  ...forNode,
  format: "esm",
  // write-file-atomic reads it, and an ES module has none.
  define: { __filename: "import.meta.filename" },
  banner: {
    js: 'import { createRequire as __require_ } from "node:module"; const require = __require_(import.meta.url);',
  },
};

/**
 * One file, which starts sooner than chunks would, and which a later build cannot pull from under a gateway. It is a
 * function for the loader to call, since only a script's bytecode can be saved after it has run.
 */
function buildScript(entryPoints: Record<string, string>, ...plugins: Plugin[]): Promise<void> {
  const options: BuildOptions = {
    ...forNode,
    entryPoints,
    format: "cjs",
    banner: { js: '(function (module, require, __meta) { "use strict";' },
    footer: { js: "})" },
    // ws would search the disk for an addon that claw does not ship.
    define: { "import.meta": "__meta", __filename: "__meta.filename", "process.env.WS_NO_BUFFER_UTIL": "true" },
    supported: { "dynamic-import": false },
    external: ["esbuild"],
    plugins: [...plugins, bakedSchemas, flatTypeBox, inlineSqlite, knownRoot, ...CLAW_PLUGINS],
  };
  return bundle(options, inAscii);
}

async function buildExtension(id: string): Promise<void> {
  const root = join(INSTALL_ROOT, "extensions", id);
  const manifest = await readFile(join(root, "openclaw.plugin.json"), "utf8");
  const { main, runtime } = JSON.parse(manifest);
  if (runtime === "container") {
    for (const [name, bytes] of await buildContainerExtension(root, main))
      await emit(join(DIST, "extensions", id, name), bytes);
  } else {
    const script = await bundleExtension({ root, main, libraries: [join(INSTALL_ROOT, "node_modules")], minify: true });
    await emit(join(DIST, "extensions", id, "bundle.js"), script);
    cached.push([script, "extension.js"]);
  }
  await emit(join(DIST, "extensions", id, "openclaw.plugin.json"), manifest);
}

async function buildHook(name: string): Promise<void> {
  const root = join(INSTALL_ROOT, "hooks", name);
  const hook = readHook(root, root, name);
  const libraries = [join(INSTALL_ROOT, "node_modules")];
  const script = await bundleExtension({ root, main: hook.manifest.main ?? "", libraries, minify: true, isHook: true });
  // It may import libraries, as they are in its bundle.
  const built = { ...hook, root: undefined, files: [], manifest: { ...hook.manifest, runtime: "isolate" } };
  await emit(join(DIST, "hooks", name, "bundle.js"), script);
  await emit(join(DIST, "hooks", name, "hook.json"), JSON.stringify(built));
}

const SELDOM_IN_QUICK = [
  ...["ajv", "semver/.*", "write-file-atomic"],
  ...["child_process", "fs/promises", "https", "tls", "zlib", "vm"],
];

const extensionIds = await readdir(join(INSTALL_ROOT, "extensions"));

const targets: Record<string, () => Promise<unknown>> = {
  cli: () =>
    Promise.all([
      buildScript({ claw: "clients/cli/main.ts" }),
      buildScript({ gateway: "clients/cli/gateway-main.ts" }, onlyCommands(["gateway-run", "offer"])),
      buildScript(
        { quick: "clients/cli/quick.ts" },
        onlyCommands(["status", "skills/read", "plugins/read"], ["image-probe", "packages/search", "plugins/record"]),
        loadedOnUse(SELDOM_IN_QUICK),
        manifestValidators,
      ),
      bundle({ ...forNode, format: "esm", entryPoints: { cli: "clients/cli/loader.ts" } }),
    ]),
  // The commands that the web UI has the gateway run.
  errands: () =>
    bundle({
      ...forClaw,
      entryPoints: { main: "clients/admin/errands/main.ts" },
      outdir: join(DIST, "errands"),
      splitting: true,
      chunkNames: "chunks/[name]-[hash]",
      plugins: [lazyBuiltins, ...CLAW_PLUGINS],
    }),
  // `claw/sdk/testing`.
  testing: () =>
    bundle({
      ...forClaw,
      entryPoints: {
        index: "sdk/testing/index.ts",
        register: "sdk/testing/register.ts",
      },
      outdir: join(DIST, "testing"),
      splitting: true,
      chunkNames: "chunks/[name]-[hash]",
      plugins: [lazyBuiltins, ...CLAW_PLUGINS],
    }),
  types: async () => {
    for (const [name, text] of await declarations()) await emit(join(DIST, "types", name), text);
  },
  templates: async () => {
    const cwd = join(INSTALL_ROOT, "clients", "cli", "templates");
    for (const name of globSync("*/*", { cwd }))
      await emit(join(DIST, "templates", name), await readFile(join(cwd, name)));
  },
  "isolate-host": () =>
    bundle({
      ...forNode,
      entryPoints: { "isolate-host": "sdk/isolate-host/main.ts" },
      format: "cjs",
      outExtension: { ".js": ".cjs" },
    }),
  // Shipped with claw, since installing the package on a Node that it has no binary for starts a compiler, and fails.
  "isolated-vm": async () => {
    const cwd = join(INSTALL_ROOT, "node_modules", "isolated-vm");
    for (const name of globSync(["LICENSE", "prebuilds/{linux,darwin}-*/*.node"], { cwd }))
      await emit(join(DIST, "isolated-vm", name), await readFile(join(cwd, name)));
  },
  "database-host": () =>
    bundle({
      ...forNode,
      entryPoints: { "database-host": "sdk/database-host/main.ts" },
      format: "cjs",
      outExtension: { ".js": ".cjs" },
    }),
  // One file that needs nothing beside it, since it also runs on an image's own Node.
  "container-agent": () =>
    bundle({
      ...forNode,
      entryPoints: { "container-agent": "sdk/container/main.ts" },
      target: "node18",
      format: "cjs",
      outExtension: { ".js": ".cjs" },
    }),
  "node-snapshot": async () => makeNodeSnapshot(),
  // The folder that is mounted for a container extension: its first code, and what `claw/sdk` means there.
  "node-guest": () =>
    bundle({
      ...forNode,
      entryPoints: { main: "sdk/guest/node/main.ts", sdk: "sdk/index.ts" },
      outdir: join(DIST, "node-guest"),
      format: "esm",
      outExtension: { ".js": ".mjs" },
    }),
  // The folder that is mounted for an OpenClaw plugin. Split, since few of them need a compiler or a model API.
  compat: () =>
    bundle({
      ...forClaw,
      entryPoints: ["compat/main.ts", "compat/record.ts"],
      outdir: join(DIST, "compat"),
      outExtension: { ".js": ".mjs" },
      splitting: true,
      chunkNames: "chunks/[name]-[hash]",
    }),
  guest: () =>
    bundle({
      entryPoints: { guest: "sdk/guest/main.ts" },
      format: "iife",
      platform: "neutral",
      mainFields: ["module", "main"],
      minify: true,
      legalComments: "none",
    }).then(async () => cached.push([await readFile(join(DIST, "guest.js"), "utf8"), "claw-runtime.js"])),
  "web-chat": () =>
    bundle({
      entryPoints: ["clients/web/index.html", "clients/web/main.ts", "clients/web/style.css", "clients/web/icon.svg"],
      loader: { ".html": "copy", ".svg": "copy" },
      outdir: join(DIST, "web"),
      format: "esm",
      minify: true,
    }),
  hooks: async () => Promise.all((await readdir(join(INSTALL_ROOT, "hooks"))).map(buildHook)),
  ...Object.fromEntries(extensionIds.map((id) => [id, () => buildExtension(id)])),
};

const chosen = process.argv.slice(2);
await Promise.all(
  (chosen.length > 0 ? chosen : Object.keys(targets)).map((name) => {
    const target = targets[name];
    if (!target) throw new Error(`There is no target "${name}". Choose from: ${Object.keys(targets).join(", ")}`);
    return target();
  }),
);

if (cached.length > 0) await emitCodeCaches();

if (chosen.length === 0) {
  for (const entry of await readdir(DIST, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (entry.isFile() && !written.has(path)) await rm(path);
  }
}
