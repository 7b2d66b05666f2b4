// The offer to import, at the first start.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Environment, homePaths, INSTALL_ROOT } from "../../core/state/paths.ts";
import { say } from "../cli/output.ts";
import { askLine } from "../cli/prompt.ts";
import { holdsState, usualFolder } from "./find.ts";

/** In claw's home, once the owner has answered the offer or imported. */
export const OFFERED_FILE = "import.offered";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** In a process of its own, since this one may go on to be a gateway, which should hold no importer or installer. */
async function importApart(env: Environment): Promise<boolean> {
  const args = [join(INSTALL_ROOT, "bin", "claw.js"), "import", "openclaw"];
  const child = spawn(process.execPath, args, { env, stdio: "inherit" });
  let isStopped = false;
  const stop = (signal: NodeJS.Signals): void => {
    isStopped = true;
    child.kill(signal);
  };
  for (const signal of SIGNALS) process.on(signal, stop);
  const [code] = await once(child, "exit");
  for (const signal of SIGNALS) process.off(signal, stop);
  if (isStopped) process.exit(code ?? 1);
  return code === 0;
}

/** Whether it imported. Where nobody can answer it prints one line, and only while claw has no config of its own. */
export async function offerImport({
  env,
  isInteractive,
}: {
  env: Environment;
  isInteractive: boolean;
}): Promise<boolean> {
  const { root, config } = homePaths(env);
  const folder = usualFolder(env);
  if (existsSync(join(root, OFFERED_FILE)) || !holdsState(folder)) return false;
  const later = "claw import openclaw";
  if (!isInteractive) {
    if (!existsSync(config)) say(`Found OpenClaw in ${folder}. To bring it over, run: ${later}`);
    return false;
  }
  const answer = await askLine(`Found OpenClaw in ${folder}. See what can be brought over? It is not changed. [Y/n] `);
  if (answer === undefined) return false;
  mkdirSync(root, { recursive: true, mode: 0o700 });
  writeFileSync(join(root, OFFERED_FILE), "");
  if (/^(y(es)?)?$/i.test(answer.trim()) && (await importApart(env))) return true;
  say(`You can do it later with: ${later}`);
  return false;
}
