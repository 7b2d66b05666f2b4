// The files that an entry's command needs in order to start, which its container may read.
import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { type Environment, isInside, resolveUserPath } from "../../state/paths.ts";
import { nodeFolders, SYSTEM } from "../container/bubblewrap-root.ts";
import { whyOutOfReach, workspacesOf } from "../container/folders.ts";
import type { Home } from "../home.ts";
import { realPathOf } from "../workspace/rules.ts";
import type { Entry } from "./entry.ts";

const SCRIPT = /\.([cm]?[jt]s|py|jar|sh|rb|php|dll)$/;
const INTERPRETER = /^(node|python[\d.]*|(ba)?sh|ruby|perl|php)$/;
const PROJECT_FLAG = /^--(directory|project|prefix)$/;
const PROJECT_FILES = ["package.json", "pyproject.toml", "pyvenv.cfg"];
const PART_OF_PROJECT = /^(dist|build|out|lib|src|bin|esm|cjs)$/;

const isFile = (path: string): boolean => existsSync(path) && statSync(path).isFile();
const isProject = (folder: string): boolean => PROJECT_FILES.some((name) => existsSync(join(folder, name)));
const isSystems = (path: string): boolean => [...SYSTEM, ...nodeFolders()].some((top) => isInside(top, path));

/** The package that a file belongs to, or else the folder that it lies in. */
function folderOf(file: string): string {
  const [packages] = /^.*?\/node_modules(?=\/)/.exec(file) ?? [];
  let folder = dirname(file);
  while (!isProject(folder) && PART_OF_PROJECT.test(basename(folder))) folder = dirname(folder);
  return packages ?? (isProject(folder) ? folder : dirname(file));
}

/** Where Node looks for a script's packages. */
function packagesAbove(folder: string): string[] {
  const packages = join(folder, "node_modules");
  const real = existsSync(packages) ? realPathOf(packages) : "";
  const here = basename(real) === "node_modules" ? [real, packages] : [];
  return folder === dirname(folder) ? here : [...here, ...packagesAbove(dirname(folder))];
}

/** A program that the gateway's PATH has, and a container's may lack. */
export function programOnPath(command: string, env: Environment): string | undefined {
  const folders = command.includes("/") ? [] : (env.PATH ?? "").split(delimiter).filter(isAbsolute);
  const found = folders.map((folder) => join(folder, command)).filter(isFile);
  return found.some((path) => isSystems(realPathOf(path))) ? undefined : found[0];
}

/** Its `cwd`, and the folders of its program and its script. A folder among its arguments is not one of them. */
export function ownFolders({ command = "", args, cwd }: Entry, home: Home): string[] {
  const pathOf = (word: string): string[] => (cwd || /^[~/]/.test(word) ? [resolveUserPath(word, cwd ?? "/")] : []);
  const program = command.includes("/") ? pathOf(command) : (programOnPath(command, home.env) ?? []);
  const [operand = ""] = args.filter((word) => !word.startsWith("-"));
  const script = [
    ...(INTERPRETER.test(basename(command)) ? [operand] : []),
    ...args.filter((word) => SCRIPT.test(word)),
  ]
    .flatMap(pathOf)
    .find(isFile);
  const projects = [
    ...args.filter((_, index) => PROJECT_FLAG.test(args[index - 1] ?? "")).flatMap(pathOf),
    ...(basename(command) === "node" && operand ? pathOf(operand).filter(isProject) : []),
  ];
  const workspaces = workspacesOf(home);
  const isTooWide = (path: string): boolean =>
    isInside(path, home.env.HOME ?? homedir()) ||
    whyOutOfReach({ path, access: "ro" }, workspaces, [home.paths.root]) !== undefined;
  // Whoever can write in a workspace could make a link there lead anywhere.
  const withTarget = (file: string): string[] =>
    workspaces.some((root) => isInside(root, file)) ? [file] : [file, realPathOf(file)];
  const files = [program, script ?? []].flat().filter(isFile).flatMap(withTarget);
  const folders = files.flatMap((file) => {
    const packages = /\.[cm]?[jt]s$/.test(file) ? packagesAbove(dirname(file)) : [];
    return [isTooWide(folderOf(file)) ? file : folderOf(file), ...packages];
  });
  const all = [...new Set([...(cwd && !isTooWideToRunIn(cwd) ? [cwd] : []), ...projects, ...folders])];
  const isWithin = (path: string, other: string): boolean =>
    other !== path && isInside(other, path) && !workspaces.some((root) => isInside(other, root));
  return all.filter((path) => !isSystems(path) && !all.some((other) => isWithin(path, other)));
}

/** A container has its own of these. */
const isTooWideToRunIn = (cwd: string): boolean => cwd === "/" || cwd === "/tmp";
