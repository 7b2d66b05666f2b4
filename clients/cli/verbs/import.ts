import type { Command } from "commander";
import { repeated, verb, withJson, YES } from "./declare.ts";

export function registerImport(program: Command): void {
  const parent = verb(program, "import", "Move in from another program", "import openclaw --dry-run");
  const about =
    "Bring over OpenClaw's config, keys, workspaces, conversations, pairings, jobs, skills, hooks and " +
    "plugins. It only reads dir (~/.openclaw), and is safe to repeat";
  const examples = ["import openclaw --dry-run", "import openclaw ~/.openclaw-work --yes --owner telegram:12345"];
  withJson(verb(parent, "openclaw [dir]", about, ...examples))
    .option("--dry-run", "show the review, and change nothing")
    .option(...YES)
    .option(
      "--owner <channel:id>",
      "an allowed sender who is you; repeat it for each, as the others become guests",
      (id: string, earlier: string[] | false) => repeated(id, earlier || []),
    )
    .option("--no-owner", "make every sender a guest")
    .option("--skip <kind:id>", "a skill, hook or plugin to leave out, such as skill:tides; may be repeated", repeated)
    .action(async (folder, options) => (await import("../../import/command.ts")).importOpenClaw(folder, options));
}
