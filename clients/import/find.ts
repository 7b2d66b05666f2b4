// Where OpenClaw keeps its state. Light, since every first start asks.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { type Environment, resolveUserPath } from "../../core/state/paths.ts";

export const CONFIG_NAMES = ["openclaw.json", "clawdbot.json", "moldbot.json", "moltbot.json"];
const FOLDER_NAMES = [".openclaw", ".clawdbot", ".moldbot", ".moltbot"];
const SIGNS = [...CONFIG_NAMES, "agents", "workspace", "state/openclaw.sqlite", "cron", "credentials", "skills"];

export const holdsState = (folder: string): boolean => SIGNS.some((name) => existsSync(join(folder, name)));

/** The folder that OpenClaw itself would use. It may not exist. */
export function usualFolder(env: Environment): string {
  if (env.OPENCLAW_STATE_DIR) return resolveUserPath(env.OPENCLAW_STATE_DIR, process.cwd());
  const home = resolveUserPath(env.OPENCLAW_HOME || env.HOME || homedir(), process.cwd());
  return FOLDER_NAMES.map((name) => join(home, name)).find(existsSync) ?? join(home, ".openclaw");
}
