import type { Command } from "commander";
import { verb, withJson } from "./declare.ts";

const DIR = ["--dir <folder>", "the folder that holds it; ~/.local/bin if absent"] as const;

export function registerShim(program: Command): void {
  const shim = verb(program, "shim", "Let scripts that call `openclaw` run claw", "shim install");
  const commands = (): Promise<typeof import("../commands/shim.ts")> => import("../commands/shim.ts");
  withJson(verb(shim, "install", "Make an `openclaw` command that runs claw", "shim install --dir ~/bin"))
    .option(...DIR)
    .option("--shadow", "make it even if it would be found before another `openclaw` on the PATH")
    .action(async (options) => (await commands()).install(options));
  withJson(verb(shim, "status", "Say what `openclaw` runs", "shim status")).action(async (options) =>
    (await commands()).status(options),
  );
  withJson(verb(shim, "uninstall", "Remove the shim, and no other `openclaw`", "shim uninstall"))
    .option("--dir <folder>", "the folder that holds it; ~/.local/bin and those on the PATH if absent")
    .action(async (options) => (await commands()).uninstall(options));
}
