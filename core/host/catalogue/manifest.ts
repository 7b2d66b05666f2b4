import { existsSync, realpathSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { evaluate } from "@humanwhocodes/momoa";
import satisfies from "semver/functions/satisfies.js";
import validRange from "semver/ranges/valid.js";
import metadata from "../../../package.json" with { type: "json" };
import { ClawError, describeError } from "../../../sdk/protocol/error.ts";
import { HOOK_EVENTS } from "../../../sdk/protocol/hook-events.ts";
import { checkJsonBounds } from "../../../sdk/protocol/json-bounds.ts";
import { Manifest } from "../../../sdk/protocol/manifest.ts";
import { requestedPermissions } from "../../policy/permission.ts";
import { readText } from "../../state/config/files.ts";
import { formatIssue } from "../../state/config/issue.ts";
import { parseSource } from "../../state/config/json5.ts";
import { isInside } from "../../state/paths.ts";
import { validate } from "../../state/validate.ts";

export const MANIFEST_FILE = "openclaw.plugin.json";
const MAX_MANIFEST_BYTES = 256 * 1024;
/** Any other field might be a message's text, and the service would then show the secret to whoever reads the chat. */
const CREDENTIAL_FIELD = /(token|secret|key|pass(word)?|auth(orization)?|credential|ticket|guid)$/i;
/** A channel's id begins its session keys, and these words begin others. */
const RESERVED_CHANNELS =
  /^(main|direct|group|channel|guest|plugin|skill|hook|cron|subagent|acp|gateway|webchat|defaults)$/;
const RESERVED_ROUTES = /^\/(v1|channels|oauth|(health|ready|startup)z?|main\.js|style\.css|icon\.svg)(\/|$)/i;

/** Nearly all are plain JSON, which is ten times quicker to parse than JSON5. */
function parseJson(name: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    const source = parseSource(name, text);
    if (!("root" in source)) throw new Error(formatIssue(source));
    return source.root && evaluate(source.root);
  }
}

function readJson(folder: string, name: string): unknown {
  const file = realpathSync.native(join(folder, name));
  const stats = statSync(file);
  if (!isInside(realpathSync.native(folder), file) || !stats.isFile())
    throw new Error(`${name} is not a file in that folder`);
  if (stats.size > MAX_MANIFEST_BYTES) throw new Error(`${name} is over the limit of 256 KiB`);

  const value = parseJson(name, readText(file));
  try {
    checkJsonBounds(JSON.stringify(value ?? null));
  } catch {
    throw new Error(`${name} is nested over 100 deep`);
  }
  return value;
}

interface PackageFile extends Record<string, unknown> {
  name?: string;
  version?: string;
  openclaw?: { extensions?: unknown };
}

/** Empty for a folder with no `package.json`. */
export function readPackage(folder: string): PackageFile {
  return existsSync(join(folder, "package.json")) ? Object(readJson(folder, "package.json")) : {};
}

/** Whether a folder is marked as an extension, sound or not. */
export function isExtensionFolder(folder: string): boolean {
  try {
    return existsSync(join(folder, MANIFEST_FILE)) || readPackage(folder).openclaw?.extensions !== undefined;
  } catch {
    return false;
  }
}

const cut = (text: unknown, length: number): string | undefined =>
  typeof text === "string" ? text.slice(0, length) : undefined;

/** An OpenClaw plugin may have only a `package.json`, whose name then gives the id. */
function readDeclaration(folder: string): unknown {
  const declared = existsSync(join(folder, MANIFEST_FILE)) ? Object(readJson(folder, MANIFEST_FILE)) : undefined;
  if (declared && "runtime" in declared) return declared;
  const { name, version, description, openclaw } = readPackage(folder);
  if (!declared && !openclaw?.extensions) throw new Error(`there is no ${MANIFEST_FILE}`);
  // Authors keep only the version in `package.json` up to date.
  const whole = { id: name, description, ...declared, version: version ?? declared?.version };
  // OpenClaw reads none of these, so they may hold anything. An install records the first two.
  for (const key of ["contributes", "permissions", "main", "instances", "container", "isolation"]) delete whole[key];
  const id = typeof whole.id === "string" ? whole.id.replace(/^@.*\//, "").toLowerCase() : whole.id;
  const kind = [whole.kind].flat().filter((each) => each === "memory" || each === "context-engine");
  const words = { name: cut(whole.name, 100), description: cut(whole.description, 1000) };
  return { ...whole, ...words, id, kind: kind.length > 0 ? kind : undefined };
}

function checkMeaning(manifest: Manifest, folder: string): void {
  const { tools = [], providers = [], hooks = [], channels = [], skills = [] } = manifest.contributes ?? {};
  const slots = [manifest.kind ?? []].flat();
  if (new Set(slots).size < slots.length) throw new Error('"kind" names a slot twice');
  requestedPermissions(manifest);
  if (manifest.main && !isInside(folder, resolve(folder, manifest.main)))
    throw new Error('"main" is outside the folder');
  if (manifest.engines?.claw && !validRange(manifest.engines.claw))
    throw new Error('"engines.claw" is not a semver range');
  if (new Set(tools.map(({ name }) => name.toLowerCase())).size < tools.length)
    throw new Error("two tools share a name");
  for (const { name, parameters } of tools) {
    if (parameters.type !== "object") throw new Error(`the parameters of "${name}" must have "type": "object"`);
  }
  for (const { id, secret, baseUrl } of providers) {
    if (!manifest.permissions?.secrets?.[secret])
      throw new Error(`permissions.secrets lacks ${secret}, the key of "${id}"`);
    if (!URL.canParse(baseUrl)) throw new Error(`the baseUrl of "${id}" is not a URL`);
  }
  for (const [name, { hosts, in: place }] of Object.entries(manifest.permissions?.secrets ?? {})) {
    const use = { hmac: "signs", route: "admits callers", reveal: "is seen" }[place];
    if (
      place === "reveal" &&
      !channels.some(({ settings }) => settings?.some(({ secrets }) => secrets?.includes(name)))
    )
      throw new Error(`only a channel's credential may be revealed, which ${name} is not`);
    if (Boolean(use) !== (hosts.length === 0))
      throw new Error(`the secret ${name} must have ${use ? `no hosts, as it only ${use}` : "a host"}`);
    if (channels.length > 0 && /^(body|query|frame):/.test(place) && !CREDENTIAL_FIELD.test(place))
      throw new Error(`a channel's secret must go in a field that is named for one, and ${name} goes in ${place}`);
  }
  if (new Set(hooks.map(({ event }) => event)).size < hooks.length) throw new Error("two hooks share an event");
  for (const { event } of hooks) {
    const ability = HOOK_EVENTS[event];
    if (ability && !manifest.permissions?.[ability]) throw new Error(`a hook on ${event} needs permissions.${ability}`);
  }
  for (const { id, settings = [] } of channels) {
    if (RESERVED_CHANNELS.test(id)) throw new Error(`no channel may be called "${id}"`);
    const lacking = settings
      .flatMap(({ secrets = [] }) => secrets)
      .find((name) => !manifest.permissions?.secrets?.[name]);
    if (lacking) throw new Error(`permissions.secrets lacks ${lacking}, a credential of "${id}"`);
  }
  if (manifest.contributes?.services?.length && !manifest.permissions?.background)
    throw new Error("a service needs permissions.background");
  for (const { path, auth } of manifest.contributes?.routes ?? []) {
    if (RESERVED_ROUTES.test(path)) throw new Error(`the route ${path} belongs to claw itself`);
    if (typeof auth === "object" && manifest.permissions?.secrets?.[auth.secret]?.in !== "route")
      throw new Error(`permissions.secrets lacks ${auth.secret} with "in": "route", the token of ${path}`);
  }
  if (skills.some((path) => !isInside(folder, resolve(folder, path))))
    throw new Error('"skills" leads outside the folder');
}

/** Throws if it is not a sound manifest for that folder. */
export function checkManifest(declared: unknown, folder: string): Manifest {
  const manifest = validate(Manifest, declared, "INVALID_MANIFEST", MANIFEST_FILE);
  checkMeaning(manifest, folder);
  return manifest;
}

/** Reads and checks a folder's manifest. Runs none of its code. */
export function readManifest(folder: string): Manifest {
  try {
    const manifest = checkManifest(readDeclaration(folder), folder);
    if (manifest.runtime && !manifest.main) throw new Error('"main" must name the entry file');
    return manifest;
  } catch (error) {
    throw new ClawError("INVALID_MANIFEST", `Cannot read the extension in ${folder}: ${describeError(error)}`);
  }
}

/** Why this version of claw cannot run a sound extension, if it cannot. */
export function incompatibility({ id, engines }: Manifest): string | undefined {
  if (!engines?.claw || satisfies(metadata.version, engines.claw, { includePrerelease: true })) return undefined;
  return `"${id}" needs claw ${engines.claw}, and this is ${metadata.version}`;
}

/** An OpenClaw plugin has no `runtime` until what it registers has been recorded. */
export function unreviewed({ id, runtime }: Manifest): string | undefined {
  return runtime ? undefined : `it is an OpenClaw plugin that waits for your review. Run \`claw plugins enable ${id}\``;
}
