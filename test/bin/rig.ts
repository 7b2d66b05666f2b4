// Temporary copies of the launcher around a tiny CLI, with stand-ins for conda and the npm registry.
import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { chmodSync, cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { findProgram } from "../../bin/programs.js";
import { quickNode } from "../support/quick-node.ts";
import { tempFolder, writeFiles } from "../support/temp.ts";

export const ROOT = join(import.meta.dirname, "..", "..");
export const PLATFORM = `${process.platform}-${process.arch}`;

export const CLI = `
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
const args = process.argv.slice(2);
const { pid, env } = process;
const report = (more) => console.log(JSON.stringify({ args, pid, via: env.VIA, env: Object.keys(env), ...more }));
if (args.includes("serve")) {
  for (const signal of ["SIGINT", "SIGHUP", "SIGUSR1", "SIGWINCH"]) process.on(signal, () => console.log(signal));
  process.on("SIGTERM", () => process.exit(7));
  const server = createServer().listen(0, "127.0.0.1", () => {
    report({ port: server.address().port });
    while (args.includes("busy"));
  });
} else if (args[0] === "echo") {
  process.stdout.write(readFileSync(0));
  console.error("to stderr");
} else if (args[0] === "exit") process.exit(Number(args[1]));
else if (args[0] === "die") process.kill(pid, args[1]);
else report();
`;

const QUICK_NODE = [process.execPath, ...quickNode().args].map((word) => `"${word}"`).join(" ");

/** A "private Node": the running one, marked so that the CLI can tell how it was reached. */
export const nodeScript = (via) =>
  `#!/bin/sh\n[ "$1" = --version ] && echo v24.0.0 && exit\nVIA=${via} exec ${QUICK_NODE} "$@"\n`;

/** Like the real ones, it makes the prefix before it has finished. It waits for as long as the file "hold" exists. */
const CONDA = `#!/bin/sh
echo "$*" >> "$RIG/conda-calls"
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin" && cp "$RIG/conda-node" "$2/bin/node"
echo "conda chatter"
echo $$ > "$RIG/conda-pid"
while [ -e "$RIG/hold" ]; do sleep 0.05; done
[ ! -e "$RIG/conda-fails" ]
`;

export function isRunning(pid) {
  return /^[^Z]/.test(stateOf(pid));
}

export function stateOf(pid) {
  try {
    return execFileSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).trim();
  } catch {
    return "";
  }
}

/** An npm package's archive and digest. */
export function pack(manifest, programs = {}) {
  const folder = tempFolder();
  writeFiles(join(folder, "package"), { "package.json": manifest, ...programs });
  for (const name of Object.keys(programs)) chmodSync(join(folder, "package", name), 0o755);
  const bytes = execFileSync("tar", ["-czf", "-", "package"], { cwd: folder });
  return { manifest, bytes, integrity: `sha512-${createHash("sha512").update(bytes).digest("base64")}` };
}

/** Serves packuments and archives as the npm registry does. */
async function startRegistry() {
  const packages = [];
  const downloads = [];
  const server = createServer((request, response) => {
    const [, name, , file] = request.url.split("/");
    const fileOf = ({ manifest }) => `${name}-${manifest.version}.tgz`;
    const versions = packages.filter(({ manifest }) => manifest.name === name);
    const wanted = file ? versions.find((each) => fileOf(each) === file) : versions[0];
    if (!wanted) return response.writeHead(404).end("{}");
    if (file) {
      downloads.push(file);
      return response.end(wanted.bytes);
    }
    const entries = versions.map((each) => {
      const dist = { tarball: `${url}/${name}/-/${fileOf(each)}`, integrity: each.integrity };
      return [each.manifest.version, { ...each.manifest, dist }];
    });
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ name, "dist-tags": {}, versions: Object.fromEntries(entries) }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, packages, downloads };
}

export async function createRig({ conda = ["micromamba"], files = { "dist/cli.js": CLI } } = {}) {
  const base = tempFolder({
    "conda-node": nodeScript("conda"),
    ...Object.fromEntries(conda.map((name) => [`path/${name}`, CONDA])),
  });
  const at = (...parts) => join(base, ...parts);
  const root = writeFiles(at("my claw"), { "package.json": { type: "module" }, ...files });
  cpSync(join(ROOT, "bin"), join(root, "bin"), { recursive: true });
  for (const name of ["conda-node", ...conda.map((each) => `path/${each}`)]) chmodSync(at(name), 0o755);

  // A PATH of its own, so that no real conda is found.
  mkdirSync(at("path"), { recursive: true });
  symlinkSync(process.execPath, at("path/node"));
  for (const name of ["npm", "sh", "tar", "gzip", "mkdir", "cp", "sleep"])
    symlinkSync(findProgram(name), at("path", name));
  // Something of that name, so that the launcher installs none.
  writeFiles(at("path"), { bwrap: "" });

  const registry = await startRegistry();
  writeFiles(at("home"), { ".npmrc": `registry=${registry.url}\nupdate-notifier=false\nfetch-retries=0\n` });
  const baseEnv = {
    NODE_OPTIONS: quickNode().options,
    PATH: at("path"),
    HOME: at("home"),
    CLAW_CACHE_DIR: at("cache"),
    RIG: base,
  };

  /** Starts a program as a shell would, in a process group of its own. */
  function startProgram(program, args, { env = {}, input = "" } = {}) {
    const child = spawn(program, args, { cwd: root, env: { ...baseEnv, ...env }, detached: true });
    onTestFinished(() => void child.kill("SIGKILL"));
    child.stdin.end(input);
    const output = { stdout: "", stderr: "" };
    for (const name of Object.keys(output))
      child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
    const ended = once(child, "close").then(([code, signal]) => ({ code, signal, pid: child.pid, ...output }));
    const report = async () => {
      await expect.poll(() => output.stdout).toContain("\n");
      return JSON.parse(output.stdout.split("\n")[0]);
    };
    return { pid: child.pid, output, ended, report };
  }

  /** Starts the launcher. `node` is the version that its Node claims to be; a child of it tells the truth. */
  function start(args, { node = "20.20.2", script = "bin/claw.js", ...options } = {}) {
    const pretend = `data:text/javascript,Object.defineProperty(process.versions, "node", { value: "${node}" })`;
    return startProgram(
      process.execPath,
      [...quickNode().args, "--import", pretend, join(root, script), ...args],
      options,
    );
  }

  const lines = (name) => (existsSync(at(name)) ? readFileSync(at(name), "utf8").split("\n").filter(Boolean) : []);
  return {
    at,
    root,
    registry,
    start,
    startProgram,
    lines,
    run: (args, options) => start(args, options).ended,
    /** All that the cache holds, but for the lock's empty folder. */
    cached: () => readdirSync(at("cache"), { recursive: true }).filter((name) => name !== "lock"),
  };
}
