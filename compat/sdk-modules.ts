// Answers imports of `openclaw/…`, both for Node's own loader and for jiti, which loads TypeScript.
import { readFileSync } from "node:fs";
import { findPackageJSON, registerHooks } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import * as typebox from "typebox";
import { type Foreign, host, lacks } from "./host.ts";
import { HOST_PACKAGE, type Imports, importsIn } from "./imports.ts";
import { lacking, SDK_MODULES } from "./plugin-sdk/index.ts";

type Module = Record<string, unknown>;

/** OpenClaw has these beside it, so plugins leave them out of their dependencies. */
const LIBRARIES: Record<string, Module> = { typebox, "@sinclair/typebox": typebox };
const MADE = "file:///claw-modules/";
const TABLE = Symbol.for("claw.modules");

function isShipped(name: string): boolean {
  try {
    return findPackageJSON(name, pathToFileURL(`${host.rootDir}/package.json`)) !== undefined;
  } catch {
    return false;
  }
}

const isOurs = (path: string): boolean =>
  HOST_PACKAGE.test(path) || (Object.hasOwn(LIBRARIES, path) && !isShipped(path));

export const knownModule = (path: string): Module | undefined =>
  LIBRARIES[path] ?? SDK_MODULES[path.replace(/(\/index)?\.js$/, "")];

/** Each of `names` is there, if only as a stand-in that says what it stands for. */
function moduleFor(path: string, names: Set<string> | undefined): Module {
  const known = knownModule(path);
  if (!known) lacks(`the SDK path ${path}`);
  if (!known && !names) {
    throw Object.assign(new Error(`Cannot find module '${path}': claw lacks it`), { code: "ERR_MODULE_NOT_FOUND" });
  }
  const standIns = [...(names ?? [])].map((name) => [name, lacking(path, name)]);
  return { ...Object.fromEntries(standIns), ...known };
}

/** `require` names nothing ahead of its use. */
function required(module: Module, path: string): Module {
  const isName = (name: string | symbol): name is string =>
    typeof name === "string" && !/^(then|default|__esModule|toJSON)$/.test(name);
  return new Proxy(module, {
    get: (target, name) => Reflect.get(target, name) ?? (isName(name) ? lacking(path, name) : undefined),
  });
}

function sourceOf(index: number, module: Module, isRequired: boolean): string {
  const whole = `globalThis[Symbol.for("${TABLE.description}")][${index}]`;
  if (isRequired) return `module.exports = ${whole};`;
  const lines = Object.keys(module)
    .filter((name) => name !== "default")
    .map((name, at) => `const _${at} = whole[${JSON.stringify(name)}]; export { _${at} as ${JSON.stringify(name)} };`);
  return `const whole = ${whole}; export default whole.default ?? whole;\n${lines.join("\n")}`;
}

/** Node links an ES module's names before it runs, so each importer gets a module with the names that it asks for. */
export function teachNode(): void {
  const made: Module[] = [];
  const scanned = new Map<string, Imports>();
  Reflect.set(globalThis, TABLE, made);
  function importsOf(url = ""): Imports {
    const isFile = url.startsWith("file:") && /\.[cm]?[jt]s$/.test(url);
    const imports = scanned.get(url) ?? importsIn(isFile ? readFileSync(fileURLToPath(url), "utf8") : "");
    scanned.set(url, imports);
    return imports;
  }
  registerHooks({
    resolve(path, context, next) {
      if (!isOurs(path)) return next(path, context);
      const module = moduleFor(path, importsOf(context.parentURL).get(path));
      const isRequired = [...context.conditions].includes("require");
      const index = made.push(isRequired ? required(module, path) : module) - 1;
      return { url: `${MADE}${index}.${isRequired ? "cjs" : "mjs"}`, shortCircuit: true };
    },
    load(url, context, next) {
      if (!url.startsWith(MADE)) return next(url, context);
      const index = Number.parseInt(url.slice(MADE.length), 10);
      const isRequired = url.endsWith(".cjs");
      const source = sourceOf(index, made[index] ?? {}, isRequired);
      return { format: isRequired ? "commonjs" : "module", source, shortCircuit: true };
    },
  });
}

/** jiti does not say who imports, so `imports` gives those of all of the plugin's files. */
export function virtualModules(imports: () => Imports): Record<string, Foreign> {
  return new Proxy(
    {},
    {
      has: (_, path) => isOurs(String(path)),
      get: (_, path) =>
        moduleFor(String(path), HOST_PACKAGE.test(String(path)) ? imports().get(String(path)) : undefined),
    },
  );
}
