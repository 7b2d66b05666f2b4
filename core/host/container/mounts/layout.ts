// Decides what of the host a container sees. It only reads, and is asked before each command.

import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { ClawError } from "../../../../sdk/protocol/error.ts";
import { isPrivateName, isProtectedName, type WorkspaceRules } from "../../../policy/workspace.ts";
import { parseBind } from "../../../state/config/sandbox-values.ts";
import { isInside, resolveUserPath } from "../../../state/paths.ts";
import { lookAt, realPathOf } from "../../../state/real-path.ts";
import type { Home } from "../../home.ts";
import { findBubblewraps } from "../../isolate/launch.ts";
import { ownFiles, skillFoldersIn } from "../../workspace/own-files.ts";
import { isHiddenTwin, loadRules } from "../../workspace/rules.ts";
import { rebase } from "../../workspace/walk.ts";
import { nodeFolders } from "../backends/bubblewrap-root.ts";
import { copyFolder } from "../home-folder.ts";
import type { ContainerRequest } from "../request.ts";
import { KERNEL_FOLDERS, placeFolders } from "./folders.ts";
import { applyMasks, type Placement } from "./masks.ts";
import { memoryIn } from "./private-memory.ts";
import { protectRepositories } from "./private-root.ts";
import { canShareRoot, isSteering, ownersDotEntries, STEERING_NAMES } from "./shared-root.ts";

export interface Layout {
  /** In the order of mounting. */
  placements: Placement[];
  /** claw's own files, by their real paths. */
  hidden: string[];
  workspace?: {
    rules: WorkspaceRules;
    /** The root as the owner spells it, which may lead through a link. */
    spelled: string;
    /**
     * `shared`: the real root, writable. `plain`: the real root, read-only. `private`: a folder that stands for it.
     * `scratch`: one that holds only what was lent, and whose new files go to `out`.
     */
    root: "shared" | "plain" | "private" | "scratch";
    out?: string | undefined;
    isWritable: boolean;
    isThirdParty: boolean;
    /** Under a private root: the entries at the top that it may not make or change. */
    reserved: string[];
  };
}

/** Where a skill's container finds the folder of which it runs a copy. */
export const SKILL_ORIGINAL = "/run/skill";

const ENGINE_FOLDERS = [".docker", ".colima", ".orbstack", ".rd"];

const overlap = (a: string, b: string): boolean => isInside(a, b) || isInside(b, a);
const as = (sight: Placement["sight"], paths: string[]): Placement[] => paths.map((path) => ({ path, sight }));

/** Whoever reaches an engine's socket or key owns its machine. */
function engineFiles({ env, paths }: Home, { docker }: ContainerRequest["settings"]): string[] {
  const sockets = [docker.host, env.DOCKER_HOST].map((address) => /^(?:unix:\/\/|(?=\/))(.+)/.exec(address ?? "")?.[1]);
  const folders = ENGINE_FOLDERS.map((name) => join(env.HOME ?? homedir(), name));
  return [...sockets, ...folders, docker.tls?.key, env.DOCKER_CERT_PATH, env.XDG_RUNTIME_DIR]
    .flatMap((path) => (path ? resolveUserPath(path, paths.root) : []))
    .filter(existsSync);
}

/** A third party's skill is mounted only in its own container. */
function maskSkills({ skill }: ContainerRequest, root: string, home: Home): Placement[] {
  const mask = (folder: string): Placement[] => {
    if (!lookAt(folder)?.isDirectory()) return [];
    // No mount can be made in a hidden folder. At the top, a private root leaves it out instead.
    if (!skill || !isInside(folder, skill.root) || dirname(folder) === root) return as("hidden", [folder]);
    const others = folder === skill.root ? [] : readdirSync(folder).flatMap((name) => mask(join(folder, name)));
    return [...as("ro", [folder]), ...others];
  };
  return skillFoldersIn(home, root).flatMap(mask);
}

/** Mounts single entries of a workspace. One that is missing, masked or reached through a link is left out. */
function placeEach(sight: Placement["sight"], paths: string[], masks: Placement[], rules: WorkspaceRules): Placement[] {
  const closed = [...masks.filter((mask) => mask.sight !== sight), ...as("hidden", rules.protectedTargets)];
  return paths.flatMap((path) => {
    const stats = realPathOf(path) === path && lookAt(path);
    if (!stats || isHiddenTwin(rules, stats) || closed.some((mask) => isInside(mask.path, path))) return [];
    return applyMasks({ path, sight, at: path }, [...masks, ...closed]);
  });
}

function planWorkspace(request: ContainerRequest, rules: WorkspaceRules, home: Home): Omit<Layout, "hidden"> {
  const { root, hidden, readOnly, protectedTargets } = rules;
  const { access, protectedFiles, lent, out, memory, root: spelled = root } = request.workspace ?? {};
  if (hidden.some((path) => isInside(path, root))) {
    const message = `Cannot use "${spelled}" as a workspace: claw's own state and secrets are never in reach`;
    throw new ClawError("OUT_OF_REACH", message, "Set agents.defaults.workspace to a folder of its own");
  }
  const isWritable = access === "rw" && !readOnly.includes(root);
  const isThirdParty = !protectedFiles || !request.principal.startsWith("agent:");
  const masks = [...as("hidden", hidden), ...as("ro", readOnly), ...maskSkills(request, root, home)];
  if (memory) masks.push(...as("hidden", memoryIn(rules, memory === "absent")));
  const common = { rules, spelled: resolve(spelled), isWritable, isThirdParty, reserved: [] };
  const inRoot = (name: string): string => join(root, name);
  const output = placeEach("rw", out ? [inRoot(out)] : [], masks, rules);
  if (lent) {
    const placements = [...placeEach("ro", lent.map(inRoot), masks, rules), ...output];
    return {
      placements,
      workspace: { ...common, root: "scratch", isWritable: output.length > 0, out: output[0]?.path },
    };
  }
  const names = readdirSync(root).sort();
  const owners = isThirdParty || !isWritable ? [] : ownersDotEntries(home.paths, root, names);

  // A read-only root could not hold a placeholder to mask where a file has yet to be made.
  if (!isThirdParty && (!memory || (memory === "masked" && isWritable))) {
    const placements = applyMasks({ path: root, sight: isWritable ? "rw" : "ro" }, [...masks, ...as("ro", owners)]);
    if (!isWritable) return { placements, workspace: { ...common, root: "plain" } };
    if (placements[0]?.sight === "rw" && canShareRoot(root, names)) {
      // These are placed last, over whatever else lies in them, and are made at the start if they are missing.
      const steering = [...new Set([...STEERING_NAMES, ...names.filter(isSteering)])].map(inRoot);
      const free = placements.filter(
        ({ path, sight }) => sight === "hidden" || !steering.some((top) => isInside(top, path)),
      );
      const unseen = steering.filter((path) => path === inRoot("skills") || (memory && isPrivateName(basename(path))));
      const [top, ...rest] = free.filter(({ path }) => !unseen.includes(path)) as [Placement, ...Placement[]];
      const held = steering.map((path): Placement => ({ path, sight: unseen.includes(path) ? "hidden" : "ro" }));
      return { placements: [top, ...held, ...rest], workspace: { ...common, root: "shared" } };
    }
  }

  const kept = isThirdParty ? names.filter(isProtectedName) : names.filter(isSteering);
  masks.push(...as(protectedFiles ? "ro" : "hidden", [...protectedTargets, ...kept.map(inRoot)]), ...as("ro", owners));
  const atTop = masks.filter(({ path }) => dirname(path) === root);
  const placements = names.map(inRoot).flatMap((path) => {
    const stats = lookAt(path);
    const sights = atTop.filter((mask) => mask.path === path).map(({ sight }) => sight);
    // Other files are carried in and out, so that they can be replaced and removed.
    const isMounted = stats?.isDirectory() || (stats?.isFile() && sights.includes("ro"));
    return isMounted && !sights.includes("hidden") ? applyMasks({ path, sight: isWritable ? "rw" : "ro" }, masks) : [];
  });
  placements.push(...output);
  const tops = masks.flatMap(({ path }) =>
    isInside(root, path) ? (path.slice(root.length + 1).split("/")[0] ?? []) : [],
  );
  return { placements, workspace: { ...common, root: "private", reserved: [...new Set(tops)] } };
}

/** claw's own files on the host, by their real paths. */
interface OwnFiles {
  root: string;
  /** What holds secrets or state, wherever it lies. */
  state: string[];
  masks: Placement[];
}

/** One of `readOnly`. A skill's own folder is shown apart, and a writable copy of it takes its place. */
function placeReadOnly(
  folder: string,
  request: ContainerRequest,
  { workspace }: Layout,
  own: OwnFiles,
  { paths }: Home,
): Placement[] {
  const path = realPathOf(resolve(folder));
  const root = workspace?.rules.root;
  // A container may have put a link anywhere in the workspace.
  const named = workspace && rebase(resolve(folder), workspace.rules.root, [workspace.spelled]);
  const wasRedirected = named && root && isInside(root, named) && named !== path;
  if (path === own.root || own.state.some((secret) => isInside(secret, path)) || wasRedirected) {
    throw new ClawError(
      "OUT_OF_REACH",
      `Cannot show "${folder}" to a container: it leads to files that are out of reach`,
    );
  }
  if (!existsSync(path)) return [];
  const { skill } = request;
  if (skill?.root !== folder) return applyMasks({ path, sight: "ro", at: resolve(folder) }, own.masks);
  const copy = realPathOf(copyFolder(paths, request.homeKey));
  const aliases = root ? skill.names.map((name) => join(root, "skills", name)) : [];
  const places = [folder, ...aliases.filter((alias) => !overlap(path, alias))];
  return [
    ...applyMasks({ path, sight: "ro", at: SKILL_ORIGINAL }, own.masks),
    ...places.map((at): Placement => ({ path: copy, sight: "rw", at })),
  ];
}

/** One of the owner's `sandbox.docker.binds`. */
function placeBind(written: string, { hidden, workspace }: Layout, { masks }: OwnFiles, { paths }: Home): Placement[] {
  const bind = parseBind(written);
  const path = realPathOf(resolveUserPath(bind?.source ?? "/", paths.root));
  const stats = lookAt(path);
  const refuse = (why: string): ClawError =>
    new ClawError("BIND_REFUSED", `Cannot bind "${written}": ${why}`, "Change or remove it in sandbox.docker.binds");
  if (!bind || !(stats?.isDirectory() || stats?.isFile())) throw refuse("there is no such file or folder");
  if ([...hidden, ...KERNEL_FOLDERS].some((place) => overlap(place, path))) {
    throw refuse("it would expose claw's own files, an engine's socket or the kernel's folders");
  }
  if (workspace && overlap(workspace.rules.root, path))
    throw refuse("the workspace has its own rules, in sandbox.workspaceAccess");
  const isCode = masks.some((mask) => isInside(mask.path, path));
  return applyMasks({ path, sight: bind.writable && !isCode ? "rw" : "ro", at: resolve(bind.target) }, masks);
}

export async function planLayout(request: ContainerRequest, home: Home): Promise<Layout> {
  const { paths } = home;
  const files = ownFiles(home);
  const secrets = [...files.hidden, ...engineFiles(home, request.settings)];
  const code = [...files.readOnly, ...nodeFolders(), ...findBubblewraps(home.env)];
  const real = (list: string[]): string[] => list.map((path) => realPathOf(path));
  const root = realPathOf(paths.root);
  const state = real([paths.credentials, paths.config, paths.database, join(paths.root, "sandboxes"), ...secrets]);
  const hidden = [root, ...state.filter((path) => !isInside(root, path))];
  const own: OwnFiles = { root, state, masks: [...as("hidden", hidden), ...as("ro", real(code))] };

  let layout: Layout = { placements: [], hidden };
  if (request.workspace) {
    const grants = [{ principal: request.principal, workspace: request.workspace.access }];
    const scope = { root: request.workspace.root, grants, home: paths, hidden: secrets, readOnly: code };
    const rules = await loadRules({ ...scope, withoutMemory: request.workspace.memory !== undefined }, "rw");
    layout = { ...planWorkspace(request, rules, home), hidden };
  }
  const guarded = request.guardsRepositories ? (request.folders ?? []).filter(({ access }) => access === "rw") : [];
  const repositories = await Promise.all(guarded.map(({ path }) => protectRepositories(realPathOf(path))));
  layout.placements.push(
    ...placeFolders(request, [...own.masks, ...repositories.flat()], home),
    ...(request.readOnly ?? []).flatMap((folder) => placeReadOnly(folder, request, layout, own, home)),
    ...request.settings.docker.binds.flatMap((written) => placeBind(written, layout, own, home)),
  );
  return layout;
}
