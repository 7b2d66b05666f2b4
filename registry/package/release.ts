// Makes an author's folder into what a registry takes, having read it as an installer will.
import { existsSync, mkdtempSync, realpathSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import semver from "semver";
import { readManifest, readPackage } from "../../core/host/catalogue/manifest.ts";
import type { PackageKind } from "../../core/state/installs.ts";
import { ClawError } from "../../sdk/protocol/error.ts";
import { archiveFormat, readArchive, readArchiveFile } from "./archive.ts";
import { type PackedFile, writePackage } from "./files.ts";
import { readHookPackage } from "./hook-package.ts";
import { packFiles, type Selection, selectFiles } from "./pack.ts";
import { readSkillFile } from "./skill-folder.ts";

export interface Draft extends Selection {
  kind: PackageKind;
  /** A skill's slug, or a package's name. */
  name: string;
  displayName: string;
  /** Only a skill may leave it to the registry. */
  version: string | undefined;
  /** A .zip of a skill, and a .tgz of anything else. */
  bytes: Buffer;
}

export interface DraftOptions {
  /** For a skill: in place of its folder's name. */
  slug?: string;
  /** For what does not say its own. */
  version?: string;
}

type Identity = Pick<Draft, "name" | "displayName" | "version">;

const unfit = (why: string, remedy: string): ClawError => new ClawError("PACKAGE_UNFIT", why, remedy);

function agreedVersion(claims: Record<string, unknown>): string | undefined {
  const given = Object.entries(claims).filter(([, version]) => version !== undefined);
  if (new Set(given.map(([, version]) => version)).size > 1) {
    const said = given.map(([place, version]) => `${place} says ${version}`).join(", but ");
    throw unfit(`Its version is unclear: ${said}`, "Make them agree");
  }
  const [place, version] = given[0] ?? [];
  if (version === undefined || (typeof version === "string" && semver.valid(version) === version)) return version;
  throw unfit(`The version "${version}", from ${place}, is not semver`, 'Write it as "1.2.3"');
}

function identifySkill(folder: string, folderName: string, { slug, version }: DraftOptions): Identity {
  const skill = readSkillFile(folder, folderName);
  const name =
    slug ??
    folderName
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "-")
      .replace(/^-|-$/g, "");
  if (!/^[a-z0-9]+(-[a-z0-9]+)*$/.test(name)) {
    throw unfit(`"${slug ?? folderName}" cannot be a slug`, "Give --slug one of small letters, digits and hyphens");
  }
  const claim = version ? { "--version": version } : { "SKILL.md": skill.version };
  return { name, displayName: skill.name, version: agreedVersion(claim) };
}

function identifyPackage(folder: string, folderName: string, kind: PackageKind, options: DraftOptions): Identity {
  const manifest = kind === "plugin" ? readManifest(folder) : undefined;
  const { id, version: own } = manifest ?? readHookPackage(folder, folderName);
  if (manifest?.main && !existsSync(join(folder, manifest.main))) {
    throw unfit(`Its entry file ${manifest.main} is not in the package`, "Build it, and see that nothing ignores it");
  }
  const { name = id, version: listed } = readPackage(folder);
  const place = manifest ? "openclaw.plugin.json" : "HOOK.md";
  const version = agreedVersion({ "package.json": listed, [place]: own, "--version": options.version });
  if (!version) throw unfit("It has no version", `Give it a "version" in ${place} or package.json`);
  return { name, displayName: id, version };
}

/** Registries take a package's name and version from its package.json, which a plugin or hook need not have. */
function withPackageFile(files: PackedFile[], folder: string, { name, version }: Identity): PackedFile[] {
  const written = readPackage(folder);
  if (written.name && written.version) return files;
  const bytes = Buffer.from(`${JSON.stringify({ ...written, name, version }, null, 2)}\n`);
  return [...files.filter(({ path }) => path !== "package.json"), { path: "package.json", bytes }];
}

/** `path` is a folder, or an archive that was made of one. */
export async function draftRelease(path: string, kind: PackageKind, options: DraftOptions = {}): Promise<Draft> {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw unfit(`There is no ${path}`, `Name the ${kind}'s folder`);
  const format = kind === "skill" ? "zip" : "tgz";
  const archive = stats.isDirectory() ? undefined : await readArchiveFile(path);
  const selection = archive ? { files: await readArchive(archive), leftOut: [] } : selectFiles(path, format);
  // Read from a copy, so that a file which is needed but ignored is missed here and not by the first user.
  const copy = realpathSync(mkdtempSync(join(tmpdir(), "claw-pack-")));
  try {
    await writePackage(selection.files, copy);
    const folderName = archive ? basename(path).replace(/\..*/, "") : basename(path);
    const isSkill = kind === "skill";
    const identity = isSkill
      ? identifySkill(copy, folderName, options)
      : identifyPackage(copy, folderName, kind, options);
    const files = isSkill ? selection.files : withPackageFile(selection.files, copy, identity);
    const isAsGiven = archive && !isSkill && archiveFormat(archive) === format && files === selection.files;
    return { ...selection, ...identity, kind, files, bytes: isAsGiven ? archive : await packFiles(files, format) };
  } catch (error) {
    if (!(error instanceof ClawError)) throw error;
    throw new ClawError(
      error.code,
      error.message.replaceAll(copy, () => path),
      error.remedy,
    );
  } finally {
    rmSync(copy, { recursive: true, force: true });
  }
}
