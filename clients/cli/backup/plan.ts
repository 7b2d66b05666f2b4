// What goes into a backup, and what a new home must know of where it was.
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { Home } from "../../../core/host/home.ts";
import { agentIds, resolveAgent } from "../../../core/state/agents.ts";
import { substitute } from "../../../core/state/config/environment.ts";
import { realFolder } from "../../../core/state/config/files.ts";
import { readConfigInUse } from "../../../core/state/config/last-good.ts";
import type { Reading } from "../../../core/state/config/load.ts";
import { type Environment, type HomePaths, homePaths, isInside, resolveUserPath } from "../../../core/state/paths.ts";
import metadata from "../../../package.json" with { type: "json" };
import { ClawError } from "../../../sdk/protocol/error.ts";
import { isOwnState } from "../home-contents.ts";
import { FORMAT, isReserved, type Manifest, movedPlace, PASSING } from "./format.ts";

/** A file or folder, by its real path, and its name at the top of the new home. */
export interface Source {
  path: string;
  name: string;
}

export interface Plan {
  manifest: Manifest;
  sources: Source[];
  /** Real paths that are left out, wherever they are met. */
  skipped: string[];
}

type Key = (string | number)[];
type Workspace = { id: string; path: string };

/** The keys whose value may be relative to the home. */
const PATH_KEY =
  /^agents\..*\.workspace$|\.(extraDirs|load\.paths)\.\d+$|^secrets\.providers\..*\.path$|tokenFile$|^gateway\.tls\.\w+Path$/;

function* stringsIn(value: unknown, key: Key = []): Generator<[Key, string]> {
  if (typeof value === "string") yield [key, value];
  else if (typeof value === "object" && value !== null)
    for (const [name, inner] of Object.entries(value))
      yield* stringsIn(inner, [...key, Array.isArray(value) ? Number(name) : name]);
}

export function workspacesOf(paths: HomePaths, { loaded: { config } }: Reading): Workspace[] {
  return agentIds(config).map((id) => ({ id, path: resolveAgent(config, paths, id).workspace }));
}

/** Links at the top are followed, since people keep a config or a workspace elsewhere that way. */
function ownSources({ root }: HomePaths): Source[] {
  return readdirSync(root)
    .filter((name) => !isReserved(name) && existsSync(join(root, name)))
    .map((name) => ({ name, path: realpathSync(join(root, name)) }));
}

/** What the owner keeps under a name that a backup cannot have, such as `Backups`. */
const leftOut = ({ root }: HomePaths): string[] =>
  readdirSync(root)
    .filter((name) => isReserved(name) && !PASSING.test(name) && !isOwnState(name))
    .map((name) => join(root, name));

/** Adds the workspaces that no source holds yet, each under a name that is free. */
function addWorkspaces(sources: Source[], workspaces: Workspace[]): void {
  const real = workspaces
    .filter(({ path }) => existsSync(path))
    .map(({ id, path }) => ({ id, path: realpathSync(path) }));
  for (const { id, path } of real.toSorted((a, b) => a.path.length - b.path.length)) {
    if (sources.some((source) => isInside(source.path, path))) continue;
    let name = `workspace-${id}`;
    for (let count = 2; sources.some((source) => source.name === name); count++) name = `workspace-${id}-${count}`;
    sources.push({ name, path });
  }
}

/** Each path that the config names, with its key. */
function configuredPaths(
  paths: HomePaths,
  { written, loaded }: Reading,
): { key: Key; path: string; isPath: boolean }[] {
  return [...stringsIn(written)].flatMap(([key, typed]) => {
    const { text } = substitute(typed, loaded.env);
    const isPath = PATH_KEY.test(key.join("."));
    const path = resolveUserPath(text, paths.root);
    // A relative one that stays in the home is right wherever the home is.
    const isWhole = /^(\/|~\/(?!\.openclaw\/workspace))/.test(text);
    const leavesHome = isPath && !text.startsWith("~/.openclaw/workspace") && !isInside(paths.root, path);
    return isWhole || leavesHome ? [{ key, path, isPath }] : [];
  });
}

function fromCatalogue(env: Environment): { instances: Manifest["instances"]; linked: string[] } {
  const home = new Home(env);
  try {
    const rows = home.db.all<{ source: string }>("SELECT source FROM installs WHERE source LIKE 'link:%'");
    const instances = home.catalogue().instances.map(({ principal, source }) => [principal, source]);
    return { instances: Object.fromEntries(instances), linked: rows.map(({ source }) => source.slice("link:".length)) };
  } finally {
    home.db.close();
  }
}

export function planBackup(env: Environment, scope: Manifest["scope"]): Plan {
  const paths = homePaths(env);
  if (!existsSync(paths.config) && (scope === "config" || !existsSync(paths.database)))
    throw new ClawError("BACKUP_FAILED", `There is nothing to back up in ${paths.root}`, "Check CLAW_HOME");
  const about = { clawBackup: FORMAT, version: metadata.version, createdAt: new Date().toISOString(), scope };
  if (scope === "config") {
    const sources = [{ name: basename(paths.config), path: realpathSync(paths.config) }];
    return { sources, skipped: [], manifest: { ...about, moves: [], settings: [], instances: {}, elsewhere: [] } };
  }

  const { reading } = readConfigInUse(paths, env, process.cwd());
  const isUsable = reading.errors.length === 0;
  if (!isUsable && scope === "all") {
    const remedy = "Mend it (`claw config validate`), or add --no-include-workspace";
    throw new ClawError("BACKUP_FAILED", "The config has errors, so the workspaces cannot be found", remedy);
  }
  const root = realpathSync(paths.root);
  const workspaces = isUsable ? workspacesOf(paths, reading) : [];
  const left = scope === "all" ? [] : [paths.workspace, ...workspaces.map(({ path }) => path)].map(realFolder);
  const sources = ownSources(paths).filter(({ path }) => !left.includes(path));
  if (scope === "all") addWorkspaces(sources, workspaces);

  const moves = [
    ...[...new Set([root, paths.root])].map((from) => ({ from, to: "" })),
    ...sources.filter(({ path }) => dirname(path) !== root).map(({ path, name }) => ({ from: path, to: name })),
  ];
  for (const { path } of workspaces) {
    const to = movedPlace(moves, realFolder(path));
    if (to && movedPlace(moves, path) !== to) moves.push({ from: path, to });
  }
  const configured = configuredPaths(paths, reading).map((each) => ({ ...each, to: movedPlace(moves, each.path) }));
  const settings = configured.flatMap(({ key, to }) => (to === undefined ? [] : { key, to }));

  let known: ReturnType<typeof fromCatalogue> = { instances: {}, linked: [] };
  try {
    known = fromCatalogue(env);
  } catch {
    // A home that this claw cannot open is all the more worth backing up.
  }
  const used = [...configured.filter(({ isPath }) => isPath).map(({ path }) => path), ...known.linked];
  const included = reading.loaded.files.filter((file) => file !== join(process.cwd(), ".env"));
  const elsewhere = [...new Set([...used, ...included])].filter(
    (path) => existsSync(path) && movedPlace(moves, path) === undefined,
  );
  const manifest = {
    ...about,
    moves,
    settings,
    instances: known.instances,
    elsewhere: [...elsewhere, ...leftOut(paths)],
  };
  // The home itself, as a workspace may hold it.
  return { manifest, sources, skipped: [root, join(root, "sandboxes", "running"), ...left] };
}
