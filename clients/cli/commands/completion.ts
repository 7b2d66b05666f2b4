import { existsSync } from "node:fs";
import { basename } from "node:path";
import type { Command } from "commander";
import { homePaths } from "../../../core/state/paths.ts";
import { ClawError, describeError } from "../../../sdk/protocol/error.ts";
import { installCompletion } from "../completion/profiles.ts";
import { completionScript, type Shell } from "../completion/scripts.ts";
import { print, warn } from "../output.ts";

function usualShell(): Shell {
  const name = basename(process.env.SHELL ?? "");
  if (name === "bash" || name === "zsh" || name === "fish") return name;
  throw new ClawError("USAGE", "Cannot tell which shell you use", "Name it: claw completion bash, zsh or fish");
}

export async function completion(
  program: Command,
  named: Shell | undefined,
  options: { shell?: Shell; install?: boolean },
): Promise<void> {
  const shell = named ?? options.shell ?? usualShell();
  if (options.install) return print(`Completion is set up in ${installCompletion(shell)}, for each new shell`);
  try {
    // A press of Tab must not make a home.
    if (existsSync(homePaths(process.env).root)) (await import("../contributed-verbs.ts")).addContributedVerbs(program);
  } catch (error) {
    warn(`Extensions' commands are left out: ${describeError(error)}`);
  }
  process.stdout.write(completionScript(program, shell));
}
