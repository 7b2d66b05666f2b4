// Makes a manifest of a folder that has a HOOK.md and a handler. Runs none of its code.

import { existsSync, readdirSync, realpathSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { ClawError, describeError } from "../../../sdk/protocol/error.ts";
import { HOOK_EVENTS, type HookEvent, isHookEvent } from "../../../sdk/protocol/hook-events.ts";
import { Manifest } from "../../../sdk/protocol/manifest.ts";
import { requestedPermissions } from "../../policy/permission.ts";
import { readText } from "../../state/config/files.ts";
import { isRecord, valueAt } from "../../state/config/key-path.ts";
import { listOf, metadataOf, parseFrontmatter, textOf } from "../../state/frontmatter.ts";
import { isInside } from "../../state/paths.ts";
import { requirementsOf } from "../../state/requirements.ts";
import { validate } from "../../state/validate.ts";
import { readPackage } from "../catalogue/manifest.ts";
import { readHandlerCode } from "./code.ts";

export interface FolderHook extends ReturnType<typeof requirementsOf> {
  name: string;
  principal: string;
  /** Its key in `hooks.internal.entries`. */
  key: string;
  /** The package's folder: all that its code may import from. */
  root: string;
  manifest: Manifest;
  /** Whether it has a `permissions` block. If not, the manifest has only what its events and its replies need. */
  isDeclared: boolean;
  exportName: string;
  /** Events that it names and claw never sends to a folder. */
  unknownEvents: string[];
  emoji?: string;
  homepage?: string;
  /** Its own code. */
  files: string[];
}

const HANDLERS = ["handler.ts", "handler.js", "index.ts", "index.js"];
const MAX_PACK_HOOKS = 50;
/** Names with an underscore are for extensions, whose hooks take another kind of handler. */
export const FOLDER_EVENTS = Object.keys(HOOK_EVENTS).filter((event) => !event.includes("_"));

const invalid = (message: string, remedy?: string): ClawError => new ClawError("INVALID_HOOK", message, remedy);

/** A name as it is written in a principal. */
export const hookNameOf = (written: string): string =>
  written
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .slice(0, 64)
    .toLowerCase()
    .replace(/[^a-z0-9_-]+/g, "-")
    .replace(/^[_-]+|-+$/g, "");

/** In any letter case; the usual spelling wins. */
export function hookFileIn(folder: string): string | undefined {
  try {
    const names = readdirSync(folder).sort();
    const name = names.find((each) => each.toUpperCase() === "HOOK.MD");
    return name && join(folder, name);
  } catch {
    return undefined;
  }
}

const packListOf = (folder: string): unknown => valueAt(readPackage(folder), ["openclaw", "hooks"]);

/** Whether a folder is marked as a hook or a pack of them, sound or not. */
export function isHookPackage(folder: string): boolean {
  try {
    return hookFileIn(folder) !== undefined || listOf(packListOf(folder)).length > 0;
  } catch {
    return false;
  }
}

function confined(root: string, path: string): string {
  const name = relative(root, path);
  if (isInside(root, path) && !existsSync(path)) throw invalid(`${name} does not exist`);
  if (!isInside(root, path) || !isInside(root, realpathSync(path))) throw invalid(`${name} leads outside ${root}`);
  return realpathSync(path);
}

/** The folders of a pack's hooks, or the folder itself. */
export function hookFoldersOf(root: string): string[] {
  const listed = listOf(packListOf(root));
  if (listed.length > MAX_PACK_HOOKS) throw invalid(`a pack may hold at most ${MAX_PACK_HOOKS} hooks`);
  return listed.length > 0 ? [...new Set(listed.map((path) => confined(root, resolve(root, path))))] : [root];
}

/** `fields` and `metadata` are as in a HOOK.md, and `handler` is a real path inside `root`. */
export function describeHook(
  root: string,
  handler: string,
  fields: Record<string, unknown> & { name: string },
  metadata: Record<string, unknown>,
  folderName = "",
): FolderHook {
  // A name in another script leaves nothing for a principal.
  const name = hookNameOf(fields.name) || hookNameOf(folderName);
  if (!name) throw invalid(`"${fields.name}" is no name for a hook`, "Give it a name of letters, digits and dashes");
  const named = [...new Set(listOf(metadata.events ?? fields.events))];
  const events = named.filter((event): event is HookEvent => isHookEvent(event) && FOLDER_EVENTS.includes(event));
  if (events.length === 0) {
    const problem = named.length > 0 ? `claw sends none of its events (${named.join(", ")})` : "it names no event";
    throw invalid(problem, `List some under metadata.openclaw.events: ${FOLDER_EVENTS.join(", ")}`);
  }
  const declared = metadata.permissions ?? fields.permissions;
  if (declared !== undefined && !isRecord(declared)) throw invalid('"permissions" is not a map of permissions');
  const { files, needsNode, sends } = readHandlerCode(root, handler);
  const abilities = events.flatMap((event) => HOOK_EVENTS[event] ?? []);
  const guessed = { ...(sends && { send: true }), ...(abilities.includes("prompt") && { protectedFiles: "ro" }) };
  const draft = {
    id: name,
    version: textOf(fields.version),
    description: textOf(fields.description)?.slice(0, 1000),
    runtime: needsNode ? "container" : "isolate",
    main: relative(root, handler),
    contributes: { hooks: events.map((event) => ({ event, timeoutMs: metadata.timeoutMs })) },
    permissions: { ...(declared ?? guessed), ...Object.fromEntries(abilities.map((ability) => [ability, true])) },
  };
  const principal = `hook:${name}`;
  const manifest = { ...validate(Manifest, draft, "INVALID_HOOK", "HOOK.md"), id: principal };
  requestedPermissions(manifest);
  return {
    name,
    principal,
    root,
    manifest,
    files,
    ...requirementsOf(metadata),
    key: textOf(metadata.hookKey) ?? fields.name,
    isDeclared: declared !== undefined,
    exportName: textOf(metadata.export) ?? "default",
    unknownEvents: named.filter((event) => !FOLDER_EVENTS.includes(event)),
    emoji: textOf(metadata.emoji),
    homepage: textOf(fields.homepage ?? metadata.homepage),
  };
}

/** Both are real paths. `folderName` is its name if HOOK.md gives none. */
export function readHook(root: string, folder: string, folderName: string): FolderHook {
  const file = hookFileIn(folder);
  if (!file) throw invalid("there is no HOOK.md");
  const handler = HANDLERS.map((name) => join(folder, name)).find((path) => existsSync(path));
  if (!handler) throw invalid("it has no handler", `Add one of ${HANDLERS.join(", ")}`);
  const { fields } = parseFrontmatter(readHookFile(confined(folder, file)));
  const metadata = metadataOf(fields);
  if (!metadata)
    throw invalid('the "metadata" in its HOOK.md is neither JSON nor YAML', "Check its quotes and brackets");
  return describeHook(
    root,
    confined(folder, handler),
    { ...fields, name: textOf(fields.name) ?? folderName },
    metadata,
    folderName,
  );
}

function readHookFile(file: string): string {
  try {
    return readText(file);
  } catch (error) {
    throw invalid(`HOOK.md ${describeError(error)}`);
  }
}
