// Finds a plugin's entry files, loads them as OpenClaw would, and runs their `register`.
import { existsSync, readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ClawError, describeError } from "claw/sdk";
import { type Foreign, host } from "./host.ts";
import { type Imports, importsIn, ownSources } from "./imports.ts";
import { teachNode, virtualModules } from "./sdk-modules.ts";

const USUAL_ENTRIES = ["index.ts", "index.js", "index.mjs", "index.cjs"];

export interface Entry {
  file: string;
  kind?: string | string[] | undefined;
  register(api: Foreign): unknown;
}

export function readPackage(): Foreign {
  const file = join(host.rootDir, "package.json");
  return existsSync(file) ? JSON.parse(new TextDecoder().decode(readFileSync(file))) : {};
}

const isFile = (path: string): boolean =>
  statSync(join(host.rootDir, path), { throwIfNoEntry: false })?.isFile() ?? false;

/** A package that names its TypeScript may ship only what that was built into. */
function spellingsOf(path: string): string[] {
  const built = path.replace(/\.([cm]?)ts$/, ".$1js");
  const inFolder = USUAL_ENTRIES.map((name) => join(path, name));
  return [path, built, join("dist", built.replace(/^(\.\/)?src\//, "")), path.replace(/\.js$/, ".ts"), ...inFolder];
}

function entryFiles(): string[] {
  const { openclaw, clawdbot, moltbot, main } = readPackage();
  const { extensions = [], runtimeExtensions = [] } = openclaw ?? moltbot ?? clawdbot ?? {};
  const named: string[][] = [extensions]
    .flat()
    .map((path, at) => [runtimeExtensions[at] ?? [], spellingsOf(path)].flat());
  return (named.length > 0 ? named : [[...USUAL_ENTRIES, main ?? []].flat()]).map((choices) => {
    const file = choices.find(isFile);
    if (file) return join(host.rootDir, file);
    throw new ClawError("NOT_AN_EXTENSION", `its entry file ${choices[0]} is missing`);
  });
}

async function importWithJiti(file: string): Promise<unknown> {
  const { createJiti } = await import("jiti/static");
  let imports: Imports | undefined;
  const allImports = (): Imports =>
    (imports ??= ownSources(host.rootDir).reduce((found, [, source]) => importsIn(source, found), new Map()));
  const options = { fsCache: join(homedir(), ".cache", "jiti"), jsx: true, virtualModules: virtualModules(allImports) };
  return createJiti(file, options).import(file);
}

/** Built JavaScript needs no compiler, unless it leans on what jiti lets pass, such as a path with no extension. */
async function importFile(file: string): Promise<unknown> {
  if (/\.[cm]?tsx?$/.test(file)) return importWithJiti(file);
  try {
    return await import(pathToFileURL(file).href);
  } catch (error) {
    const { code = "", name } = Object(error);
    if (code.startsWith("ERR_") || name === "SyntaxError" || name === "ReferenceError") return importWithJiti(file);
    throw error;
  }
}

/** CommonJS that was compiled from a module has its default export one level further down. */
function entryIn(exported: Foreign, file: string): Entry {
  for (const each of [exported?.default?.default, exported?.default, exported]) {
    const register = each?.register ?? each?.activate;
    if (typeof register === "function") return { file, kind: each.kind, register: register.bind(each) };
    if (typeof each === "function") return { file, register: each };
  }
  const remedy = 'A plugin that is written for claw needs "runtime" in its manifest';
  throw new ClawError("NOT_AN_EXTENSION", `${file} exports neither a function nor an object with \`register\``, remedy);
}

export async function loadEntries(): Promise<Entry[]> {
  teachNode();
  // jiti gives it to every module, and bundles that were built as ES modules have come to need it.
  Reflect.set(globalThis, "require", createRequire(join(host.rootDir, "package.json")));
  const entries: Entry[] = [];
  for (const file of entryFiles()) {
    const exported = await importFile(file).catch((error) => {
      throw new ClawError("LOAD_FAILED", describeError(error).replace(/\s*Require stack:[\s\S]*/, ""));
    });
    entries.push(entryIn(exported, file));
  }
  return entries;
}
