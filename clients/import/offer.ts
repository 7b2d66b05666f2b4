// The offer to import, at the first start.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Environment, homePaths } from "../../core/state/paths.ts";
import { describeError } from "../../sdk/protocol/error.ts";
import { say } from "../cli/output.ts";
import { askLine } from "../cli/prompt.ts";
import { holdsState, usualFolder } from "./find.ts";

/** In claw's home, once the owner has answered the offer or imported. */
export const OFFERED_FILE = "import.offered";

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
  try {
    if (/^(y(es)?)?$/i.test(answer.trim())) {
      await (await import("./command.ts")).importOpenClaw(undefined, {});
      return true;
    }
  } catch (error) {
    say(describeError(error));
  }
  say(`You can do it later with: ${later}`);
  return false;
}
