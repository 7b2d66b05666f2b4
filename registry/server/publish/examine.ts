// Reads a package as installing would. None of its code runs.
import { mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { isExtensionFolder, readManifest, readPackage } from "../../../core/host/catalogue/manifest.ts";
import { isHookPackage } from "../../../core/host/hook-folders/folder.ts";
import { missingPermissions, type Permission, requestedPermissions } from "../../../core/policy/permission.ts";
import { valueAt } from "../../../core/state/config/key-path.ts";
import { ClawError, describeError } from "../../../sdk/protocol/error.ts";
import { analyseSkill, findWarnings, proposeFromCode } from "../../analysis/index.ts";
import { type PackedFile, writePackage } from "../../package/files.ts";
import { readHookPackage } from "../../package/hook-package.ts";
import type { Compatibility, Findings } from "../store/types.ts";
import type { Submission } from "./submission.ts";

const MAX_SUMMARY = 500;

const unscoped = (name: string): string => name.replace(/^@.*\//, "");
const textOf = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);

async function examineSkill(folder: string, { name }: Submission, knownNames: string[]): Promise<Findings> {
  const { file, permissions, warnings } = await analyseSkill(folder, { folderName: name, knownNames });
  return { installsAs: "skills", summary: file.description, permissions, warnings };
}

function compatibilityOf(packageFile: Record<string, unknown>, claw: string | undefined): Compatibility {
  const at = (...path: string[]): string | undefined => textOf(valueAt(packageFile, ["openclaw", ...path]));
  return {
    pluginApiRange: at("compat", "pluginApi"),
    minGatewayVersion: at("compat", "minGatewayVersion"),
    builtWithOpenClawVersion: at("build", "openclawVersion"),
    claw,
  };
}

type Declared = Omit<Findings, "warnings" | "summary"> & { summary?: string; version?: string };

function readPlugin(folder: string): Declared {
  const manifest = readManifest(folder);
  return {
    installsAs: "plugins",
    version: manifest.version,
    summary: manifest.description,
    runtimeId: manifest.id,
    compatibility: compatibilityOf(readPackage(folder), manifest.engines?.claw),
    permissions: requestedPermissions(manifest),
  };
}

async function readHooks(folder: string, name: string): Promise<Declared> {
  const { id, version, description, hooks } = readHookPackage(folder, unscoped(name));
  const proposed = hooks.every(({ isDeclared }) => isDeclared) ? [] : await proposeFromCode(folder);
  const permissions: Permission[] = [];
  for (const wanted of [...hooks.map(({ manifest }) => requestedPermissions(manifest)), proposed]) {
    permissions.push(...missingPermissions(wanted, permissions));
  }
  return { installsAs: "hooks", version, summary: description, runtimeId: id, permissions };
}

async function examinePackage(folder: string, submission: Submission, knownNames: string[]): Promise<Findings> {
  const { name, version, family } = submission;
  const isHook = !isExtensionFolder(folder) && isHookPackage(folder);
  if (isHook && family === "code-plugin") throw new Error("it is a hook, whose family is bundle-plugin");
  const { version: declaredVersion, ...declared } = isHook ? await readHooks(folder, name) : readPlugin(folder);
  const packageFile = readPackage(folder);
  const ownName = textOf(packageFile.name) ?? name;
  const ownVersion = textOf(packageFile.version) ?? declaredVersion ?? version;
  if (![name, unscoped(name)].includes(ownName) || ownVersion !== version) {
    throw new Error(`its files say that it is ${ownName}@${ownVersion}`);
  }
  const summary = declared.summary ?? textOf(packageFile.description) ?? "";
  const warnings = await findWarnings(folder, { name, knownNames });
  return { ...declared, summary, warnings, dependencies: packageFile.dependencies };
}

/** `knownNames` are those that it might imitate. */
export async function examine(
  scratch: string,
  submission: Submission,
  files: PackedFile[],
  knownNames: string[],
): Promise<Findings> {
  const { family, name, version } = submission;
  const folder = await mkdtemp(join(scratch, "examine-"));
  try {
    await writePackage(files, folder);
    const findings = await (family === "skill" ? examineSkill : examinePackage)(folder, submission, knownNames).catch(
      (error) => {
        const why = describeError(error).replaceAll(`${folder}/`, "").replaceAll(folder, "the package");
        throw new ClawError("INVALID", `Cannot publish ${name}@${version}: ${why}`);
      },
    );
    return { ...findings, summary: findings.summary.slice(0, MAX_SUMMARY).toWellFormed() };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
