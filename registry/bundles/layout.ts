// Reads where a plugin for Claude, Codex or Cursor keeps its parts. It reads nothing outside that folder.
import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { evaluate } from "@humanwhocodes/momoa";
import { isExtensionFolder } from "../../core/host/catalogue/manifest.ts";
import { readText } from "../../core/state/config/files.ts";
import { formatIssue } from "../../core/state/config/issue.ts";
import { parseSource } from "../../core/state/config/json5.ts";
import { isRecord } from "../../core/state/config/key-path.ts";
import { isInside } from "../../core/state/paths.ts";
import { refusal } from "../install/contents.ts";
import { findSkillFile } from "../package/skill-folder.ts";

export type Fields = Record<string, unknown>;

export interface Layout {
  format: string;
  manifest: Fields;
  /** Folders and files, below the bundle's own. */
  skills: string[];
  commands: { file: string; name: string }[];
  /** Each as its author wrote it. */
  servers: Fields;
  leftOut: string[];
}

/** In the order in which OpenClaw chooses among several. */
const MANIFESTS = {
  Codex: ".codex-plugin/plugin.json",
  Cursor: ".cursor-plugin/plugin.json",
  Claude: ".claude-plugin/plugin.json",
  "Agent Plugins": "plugin.json",
};
const MARKETPLACES = [".claude-plugin", ".cursor-plugin", ".agents/plugins"].map((it) => `${it}/marketplace.json`);
/** Claude's needs no manifest. */
const SIGNS = ["skills", "commands", ".mcp.json"];
const MAX_JSON_BYTES = 256 * 1024;
const MAX_DEPTH = 4;
const COMMAND_FILE = /^(?!_|readme\.)(.+)\.(md|mdc|markdown|txt)$/i;

/** By the manifest's key: what it is, and its usual places. */
const NOT_CARRIED: Record<string, [what: string, places: string[]]> = {
  hooks: ["hooks, so nothing that they would check or add is done", ["hooks", "hooks.json", ".cursor/hooks.json"]],
  agents: ["agents", ["agents", ".cursor/agents"]],
  rules: ["rules", ["rules", ".cursor/rules"]],
  outputStyles: ["output styles", ["output-styles"]],
  lspServers: ["language servers", [".lsp.json"]],
  apps: ["apps, which are connectors that OpenAI hosts", [".app.json"]],
  monitors: ["monitors", ["monitors"]],
  settings: ["settings", ["settings.json"]],
};

const has = (folder: string, name: string): boolean => existsSync(join(folder, name));

/** An OpenClaw plugin that also has a bundle's manifest is the former. */
export function isBundleFolder(folder: string): boolean {
  const marks = [...Object.values(MANIFESTS), ...MARKETPLACES, ...SIGNS];
  return marks.some((name) => has(folder, name)) && !isExtensionFolder(folder);
}

/** Below the root and with no link in it. Undefined if nothing is there. */
function placeOf(root: string, path: string): string | undefined {
  const named = resolve(root, path.replace(/^\$\{\w+_ROOT\}/, "."));
  const real = existsSync(named) ? realpathSync(named) : undefined;
  if (!isInside(root, named) || !isInside(root, real ?? named)) throw refusal(`"${path}" leads out of its folder`);
  return real && (relative(root, real) || ".");
}

function readJson(root: string, file: string): Fields {
  const stats = statSync(join(root, file));
  if (!stats.isFile() || stats.size > MAX_JSON_BYTES) throw refusal(`${file} is not a file of at most 256 KiB`);
  const source = parseSource(file, readText(join(root, file)));
  if (!("root" in source)) throw refusal(formatIssue(source));
  const value = source.root ? evaluate(source.root) : {};
  if (!isRecord(value)) throw refusal(`${file} must hold an object`);
  return value;
}

function entriesIn(root: string, folder: string, depth: number): string[] {
  if (depth >= MAX_DEPTH || !statSync(join(root, folder)).isDirectory()) return [];
  return readdirSync(join(root, folder))
    .filter((name) => !/^\.|^node_modules$/.test(name))
    .sort();
}

/** The skills at a place, which may be one, or lie in folders that only group them. */
function skillsAt(root: string, path: string, seen: Set<string>, depth = 0): string[] {
  const place = placeOf(root, path);
  if (!place || seen.has(place)) return [];
  seen.add(place);
  if (findSkillFile(join(root, place))) return [place];
  return entriesIn(root, place, depth).flatMap((name) => skillsAt(root, join(place, name), seen, depth + 1));
}

/** `git/sync.md` is the command `git-sync`. */
function commandsAt(root: string, path: string, seen: Set<string>, steps: string[] = []): Layout["commands"] {
  const file = placeOf(root, path);
  if (!file || seen.has(file) || findSkillFile(join(root, file))) return [];
  seen.add(file);
  const name = statSync(join(root, file)).isFile() && COMMAND_FILE.exec(path.replace(/.*\//, ""))?.[1];
  if (name) return [{ file, name: [...steps.slice(0, -1), name].join("-") }];
  const below = entriesIn(root, file, steps.length);
  return below.flatMap((each) => commandsAt(root, join(file, each), seen, [...steps, each]));
}

function refuseMarketplace(root: string): void {
  const file = MARKETPLACES.map((name) => placeOf(root, name)).find(Boolean);
  if (!file) return;
  const listed = [readJson(root, file).plugins].flat().map((each) => Object(each).source);
  const folders = listed.map((source) => Object(source).path ?? source).filter((each) => typeof each === "string");
  const inside = folders.filter((each) => isInside(root, resolve(root, each)) && has(root, each));
  // One that lists its own folder is that plugin too.
  if (inside.some((each) => resolve(root, each) === root)) return;
  const first = relative(root, resolve(root, inside[0] ?? "plugins/NAME"));
  throw refusal(
    `it is a marketplace of ${listed.length} plugins, and they are installed one by one`,
    `Name one's folder: add /${first} to a path, or #path:${first} to a git address. ${file} lists them`,
  );
}

/** `root` is a real path. */
export function readLayout(root: string): Layout {
  const [format = "Claude", name] = Object.entries(MANIFESTS).find(([, each]) => has(root, each)) ?? [];
  if (!name) refuseMarketplace(root);
  const manifest = name ? readJson(root, placeOf(root, name) ?? name) : {};
  const leftOut: string[] = [];

  /** What the manifest names adds to the usual places. */
  function placesFor(key: string, usual: string[]): string[] {
    const named = [manifest[key] ?? []].flat().filter((each) => typeof each === "string");
    for (const path of named.filter((each) => !placeOf(root, each)))
      leftOut.push(`${path}, which its manifest names and it does not have`);
    return [...new Set([...named, ...usual].flatMap((path) => placeOf(root, path) ?? []))];
  }

  const commandPlaces = placesFor("commands", ["commands", ".cursor/commands"]);
  if (isRecord(manifest.commands)) leftOut.push("commands that are written out in its manifest");
  const skillPlaces = placesFor("skills", ["skills", ...(findSkillFile(root) && !has(root, "skills") ? ["."] : [])]);
  const [seenSkills, seenCommands] = [new Set<string>(), new Set<string>()];
  const skills = [...skillPlaces, ...commandPlaces].flatMap((place) => skillsAt(root, place, seenSkills));
  const commands = commandPlaces.flatMap((place) => commandsAt(root, place, seenCommands));

  const files = placesFor("mcpServers", [".mcp.json", "mcp.json"]).filter((file) => {
    if (!file.endsWith(".json")) leftOut.push(`${file}, since MCP servers are read only from JSON`);
    return file.endsWith(".json");
  });
  const lists = [...[manifest.mcpServers].flat().filter(isRecord), ...files.map((file) => readJson(root, file))];
  const servers = lists.map(({ $schema: _, ...list }) => list.mcpServers ?? list.mcp_servers ?? list.servers ?? list);

  for (const [key, [what, usual]] of Object.entries(NOT_CARRIED))
    if (manifest[key] !== undefined || usual.some((path) => has(root, path))) leftOut.push(`its ${what}`);
  // Of two with one name, that of the earlier list counts.
  return { format, manifest, skills, commands, servers: Object.assign({}, ...servers.reverse()), leftOut };
}
