// Reads one SKILL.md, which a stranger wrote, in a folder that a container may be changing meanwhile.

import { isUtf8 } from "node:buffer";
import { closeSync, constants, fstatSync, openSync, readlinkSync, readSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import { ClawError, errorCode } from "../../../sdk/protocol/error.ts";
import { Manifest, type Permissions } from "../../../sdk/protocol/manifest.ts";
import { requestedPermissions } from "../../policy/permission.ts";
import { isRecord } from "../../state/config/key-path.ts";
import { flagOf, listOf, metadataOf, parseFrontmatter, textOf } from "../../state/frontmatter.ts";
import { isInside } from "../../state/paths.ts";
import { platformsOf, requirementsOf } from "../../state/requirements.ts";
import { validate } from "../../state/validate.ts";
import { head } from "../content.ts";
import type { InstallSpec, SkillFile } from "./skill.ts";

export const SKILL_FILE = "SKILL.md";

const MAX_FILE_BYTES = 256_000;
const MAX_LABEL_CHARS = 128;
const MAX_DESCRIPTION_CHARS = 1024;
const MAX_INSTALL_SPECS = 20;
const O_NOFOLLOW_ANY = 0x2000_0000;
const OPEN_FLAGS =
  constants.O_NONBLOCK | constants.O_NOCTTY | (process.platform === "darwin" ? O_NOFOLLOW_ANY : constants.O_NOFOLLOW);
/** What a model reads and a person does not see. The two joiners stay, as emoji and several scripts need them. */
const INVISIBLE = /(?![\u200c\u200d])[\p{Cc}\p{Cf}\u{e0000}-\u{e0fff}]/gu;

/** For each kind of install spec, the fields that name its target and what a target may look like. */
const TARGETS: Record<InstallSpec["kind"], [fields: string[], form: RegExp]> = {
  brew: [["formula", "cask"], /^(?!.*\.\.)\w[\w@+./-]*$/],
  node: [["package"], /^(@\w[\w.-]*\/)?\w[\w.-]*(@[\w.^~+-]+)?$/],
  go: [["module"], /^\w[\w.~/-]*(@[\w.+-]+)?$/],
  uv: [["package"], /^\w[\w.,=<>!~*[\]@+-]*$/],
  download: [["url"], /^https?:\/\/\S+$/i],
};

/** Shared by all reads, so what one gives lasts only until the next. */
let readBuffer: Buffer | undefined;

const invalid = (message: string, remedy?: string): ClawError => new ClawError("INVALID_SKILL", message, remedy);

/** Among a folder's entries, the skill's file in any letter case. The usual spelling wins. */
export function skillFileAmong(names: string[]): string | undefined {
  return names.includes(SKILL_FILE) ? SKILL_FILE : names.find((name) => /^skill\.md$/i.test(name));
}

function openInside(file: string): [fd: number, realPath: string] {
  try {
    return [openSync(file, OPEN_FLAGS), file];
  } catch (error) {
    if (errorCode(error) !== "ELOOP") throw error;
    const real = realpathSync.native(file);
    if (isInside(dirname(file), real)) return [openSync(real, OPEN_FLAGS), real];
    throw invalid("it is a link that leads out of its folder", "Put the file itself there");
  }
}

/** `file` lies in a folder that is named by its real path. Whatever is swapped in, nothing outside that is read. */
function readBytes(file: string): Buffer {
  const [fd, real] = openInside(file);
  try {
    const stats = fstatSync(fd);
    if (!stats.isFile()) throw invalid("it is not a regular file", "Put a text file there");
    if (process.platform === "linux" && readlinkSync(`/proc/self/fd/${fd}`) !== real) throw invalid("it was moved");
    if (stats.size > MAX_FILE_BYTES) {
      throw invalid("it is over the limit of 256 kB", "Move the bulk to other files, and name them in it");
    }
    readBuffer ??= Buffer.allocUnsafe(MAX_FILE_BYTES);
    return readBuffer.subarray(0, readSync(fd, readBuffer, 0, stats.size, 0));
  } finally {
    closeSync(fd);
  }
}

/** One line, all of it visible. */
function lineOf(value: unknown, maxChars: number = MAX_LABEL_CHARS): string | undefined {
  const text = textOf(Array.isArray(value) ? listOf(value).join(", ") : value);
  if (!text) return undefined;
  const line = /[^ -~]| {2}/.test(text) ? text.replace(/\s+/g, " ").replace(INVISIBLE, "").trim() : text;
  return head(line, maxChars) || undefined;
}

/** The first paragraph of prose, or else the title. */
function summaryOf(body: string): string | undefined {
  const start = body.slice(0, 8 * MAX_DESCRIPTION_CHARS).replace(/<!--.*?(-->|$)|```.*?(```|$)/gs, "");
  const prose = start.replace(/^(#+ .*|.*\n[=-]{3,}|[-=*_]{3,}|\[?!\[.*)[ \t]*$/gm, "").replace(/^> ?/gm, "");
  return prose.split(/\n\s*\n/).find((paragraph) => /\p{L}/u.test(paragraph)) ?? /^#+ (.+)/m.exec(start)?.[1];
}

/** Nothing for a spec of an unknown kind, or whose target could pass for an option or a path. */
function installSpecOf(spec: unknown): InstallSpec[] {
  if (!isRecord(spec)) return [];
  const kind = textOf(spec.kind ?? spec.type)?.toLowerCase() as InstallSpec["kind"];
  if (!Object.hasOwn(TARGETS, kind)) return [];
  const [fields, form] = TARGETS[kind];
  const target = fields.map((field) => textOf(spec[field])).find(Boolean);
  if (!target || !form.test(target)) return [];
  const [id, label, archive, sha256] = [spec.id, spec.label, spec.archive, spec.sha256].map((value) => lineOf(value));
  const strip = Number(textOf(spec.stripComponents));
  const stripComponents = Number.isInteger(strip) && strip >= 0 ? strip : undefined;
  const [bins, os, extract] = [listOf(spec.bins), platformsOf(spec.os), flagOf(spec.extract)];
  return [{ kind, id, label, bins, os, target, archive, extract, stripComponents, sha256 }];
}

function checkedPermissions(permissions: unknown): Permissions | undefined {
  if (!permissions) return undefined;
  const manifest = validate(Manifest, { id: "skill", permissions }, "INVALID_SKILL", "in its frontmatter");
  requestedPermissions(manifest);
  return manifest.permissions;
}

/** What the text of a `SKILL.md` says. Throws with the bare cause. */
export function parseSkillFile(text: string, folderName: string): SkillFile {
  const { fields, body } = parseFrontmatter(text);
  const metadata = metadataOf(fields);
  const name = lineOf(fields.name) ?? lineOf(folderName) ?? "skill";
  const { always, requires } = requirementsOf(metadata);
  const isDispatched = textOf(fields["command-dispatch"] ?? fields.command_dispatch)?.toLowerCase() === "tool";
  return {
    name,
    description: lineOf(fields.description || summaryOf(body), MAX_DESCRIPTION_CHARS) ?? "",
    version: lineOf(fields.version),
    homepage: lineOf(metadata?.homepage ?? fields.homepage, MAX_DESCRIPTION_CHARS),
    emoji: lineOf(metadata?.emoji, 16),
    key: lineOf(metadata?.skillKey) ?? name,
    isUserInvocable: flagOf(fields["user-invocable"] ?? fields.user_invocable) ?? true,
    isModelInvocable: !flagOf(fields["disable-model-invocation"] ?? fields.disable_model_invocation),
    dispatchTool: isDispatched ? lineOf(fields["command-tool"] ?? fields.command_tool) : undefined,
    always,
    requires,
    primaryEnv: lineOf(metadata?.primaryEnv),
    installSpecs: metadata?.install ? [metadata.install].flat().slice(0, MAX_INSTALL_SPECS).flatMap(installSpecOf) : [],
    permissions: checkedPermissions(fields.permissions),
    warning: metadata ? undefined : "Its metadata is neither YAML nor JSON5, so its requirements are not known",
  };
}

/** Reads and checks a file whose folder is named by its real path. `folderName` is the name of a skill that gives none. */
export function readSkillAt(file: string, folderName: string): SkillFile {
  try {
    const bytes = readBytes(file);
    const text = bytes.toString();
    if (text.trim() === "") throw invalid("it is empty", "Write in it what the skill does, and how");
    const skill = parseSkillFile(text, folderName);
    // A stray byte further down spoils one character, which is no reason to do without the skill.
    const isGarbled = `${skill.name}${skill.description}`.includes("\ufffd") && !isUtf8(bytes);
    if (isGarbled || text.includes("\0")) throw invalid("it is not UTF-8 text", "Save it as UTF-8");
    return skill;
  } catch (error) {
    const { message, remedy } = error as ClawError;
    throw invalid(`Cannot read ${file}: ${message}`, remedy);
  }
}
