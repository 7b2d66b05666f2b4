import { Argument, type Command, Option } from "commander";
import { verb, withJson } from "./declare.ts";

const backup = () => import("../commands/backup.ts");
const SHELLS = ["bash", "zsh", "fish"];

function registerBackup(program: Command): void {
  const parent = verb(program, "backup", "Save all of claw's state in one file, and restore it", "backup create");
  withJson(
    verb(parent, "create", "Write a backup, also while the gateway runs", "backup create -o ~/Backups/ --verify"),
  )
    .option("-o, --output <path>", "the file, or a folder for it; this folder if absent")
    .option("--verify", "read it back afterwards")
    .option("--no-include-workspace", "leave out the agents' workspaces")
    .option("--only-config", "only openclaw.json")
    .option("--dry-run", "print what it would hold, and write nothing")
    .action(async (options) => (await backup()).create(options));
  withJson(verb(parent, "verify <archive>", "Check that a backup is whole", "backup verify claw-backup.tar.gz")).action(
    async (file, options) => (await backup()).verify(file, options),
  );
  const example = "backup restore claw-backup.tar.gz --target ~/claw-copy";
  withJson(verb(parent, "restore <archive>", "Make a home from a backup", example))
    .option("--target <folder>", "the new home, instead of CLAW_HOME")
    .option("--force", "if that home is in use, move what is there into its backups/ folder")
    .action(async (file, options) => (await backup()).restore(file, options));
}

export function registerUpkeep(program: Command): void {
  registerBackup(program);

  const examples = ["completion --install", "completion zsh > ~/.zfunc/_claw"];
  verb(program, "completion", "Print or install the script that completes commands in a shell", ...examples)
    .addArgument(new Argument("[shell]", "the one in $SHELL, if absent").choices(SHELLS))
    .addOption(new Option("-s, --shell <shell>").choices(SHELLS).hideHelp())
    .option("-i, --install", "have each new shell load it")
    .addOption(new Option("-y, --yes").hideHelp())
    .addOption(new Option("--write-state").hideHelp())
    .action(async (shell, options) => (await import("../commands/completion.ts")).completion(program, shell, options));

  withJson(verb(program, "uninstall", "Remove the service and, if you say so, claw's data", "uninstall --all --yes"))
    .option("--service", "the service, which is all that goes if nothing is named")
    .option("--state", "the config, keys, conversations and installed packages")
    .option("--workspace", "the workspaces that lie in claw's home")
    .option("--all", "all of those, and the shells' completion")
    .option("-y, --yes", "do not ask")
    .option("--dry-run", "print what would go, and remove nothing")
    .addOption(new Option("--non-interactive").hideHelp())
    .action(async (options) => (await import("../commands/uninstall.ts")).uninstall(options));
}
