// Turns what the owner typed into a source of packages. Each kind of source is loaded only when it is named.
import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { PackageKind } from "../../core/state/installs.ts";
import { resolveUserPath } from "../../core/state/paths.ts";
import { ClawError } from "../../sdk/protocol/error.ts";
import { folderSource, holdsPackage } from "./folder.ts";
import { badSpec, type PackageSource, type SourceOptions } from "./source.ts";
import { ARCHIVE_ENDING, type NamedSpec, parseSpec } from "./spec.ts";

export type { Expectation, Fetched, PackageSource, SourceOptions } from "./source.ts";

async function pathSource(text: string, kind: PackageKind, options: SourceOptions): Promise<PackageSource> {
  const path = resolveUserPath(text, process.cwd());
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats?.isFile()) return (await import("./archive.ts")).archiveFileSource(path, options);
  if (!stats && ARCHIVE_ENDING.test(path)) throw badSpec(text, "there is no such file", "Check its name");
  if (!stats && /^\w[\w-]*\/\w[\w.-]*$/.test(text)) {
    throw badSpec(text, "there is no such folder", `For a registry's, write @${text}; for GitHub's, github:${text}`);
  }
  return folderSource(path, kind, options);
}

async function namedSource(spec: NamedSpec, kind: PackageKind, options: SourceOptions): Promise<PackageSource> {
  const { type, name, wanted } = spec;
  const tried: string[] = [];
  if (type !== "npm") {
    const [{ Registry }, { findListing }, { registrySource }] = await Promise.all([
      import("../client/registry.ts"),
      import("../client/catalogue.ts"),
      import("./registry.ts"),
    ]);
    const registry = new Registry({ ...options, registry: spec.registry ?? options.registry });
    const listing = await findListing(registry, kind, name);
    if (listing) return registrySource(registry, listing, kind, wanted, options);
    tried.push(registry.host);
  }
  // Skills are not published on npm, where a mistyped name would find some stranger's library.
  if (type === "npm" || (type === "name" && kind !== "skill")) {
    if (type === "name") options.onProgress?.(`${tried[0]} has no ${name}, so trying npm`);
    const source = await (await import("./npm.ts")).npmSource(spec, options);
    if (source) return source;
    tried.push("npm");
  }
  const remedy = `Look for it with \`claw ${kind}s search\`, or write a folder as ./NAME`;
  throw new ClawError("PACKAGE_NOT_FOUND", `There is no ${kind} "${name}" on ${tried.join(" or ")}`, remedy);
}

/** Finds out what `text` names, which may take a request. Nothing is downloaded before `fetchInto`. */
export async function resolveSource(text: string, kind: PackageKind, options: SourceOptions): Promise<PackageSource> {
  const spec = parseSpec(text);
  if (spec.type === "path") return pathSource(spec.path, kind, options);
  if (spec.type === "url") return (await import("./archive.ts")).archiveUrlSource(spec.url, options);
  if (spec.type === "git") return (await import("./git.ts")).gitSource(spec, options);
  const isHere = spec.type === "name" && !options.registry && (await holdsPackage(resolve(text.trim()), kind));
  return isHere ? pathSource(text.trim(), kind, options) : namedSource(spec, kind, options);
}
