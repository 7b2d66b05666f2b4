import { homedir } from "node:os";
import { isAbsolute, join, relative, resolve, sep } from "node:path";
import { INSTALL_ROOT } from "./install-root.ts";

export { INSTALL_ROOT };
export const DIST: string = join(INSTALL_ROOT, "dist");

export type Environment = Readonly<Record<string, string | undefined>>;

/** Where one installation keeps its state. */
export interface HomePaths {
  root: string;
  config: string;
  workspace: string;
  extensions: string;
  skills: string;
  hooks: string;
  credentials: string;
  database: string;
  logs: string;
  /** Whatever can be made again. */
  cache: string;
}

export function homePaths(env: Environment): HomePaths {
  const root = resolveUserPath(env.CLAW_HOME || "~/.claw", process.cwd());
  return {
    root,
    config: join(root, "openclaw.json"),
    workspace: join(root, "workspace"),
    extensions: join(root, "extensions"),
    skills: join(root, "skills"),
    hooks: join(root, "hooks"),
    credentials: join(root, "credentials"),
    database: join(root, "claw.sqlite"),
    logs: join(root, "logs"),
    cache: join(root, "cache"),
  };
}

/** Resolves a path as a person writes it: with `~`, or relative to `base`. */
export function resolveUserPath(path: string, base: string): string {
  return resolve(
    base,
    path.replace(/^~(?=$|[/\\])/, () => homedir()),
  );
}

/** Whether `path` is `folder` or lies below it. Compares text only, so resolve links first. */
export function isInside(folder: string, path: string): boolean {
  const rest = relative(folder, path);
  return rest !== ".." && !rest.startsWith(`..${sep}`) && !isAbsolute(rest);
}
