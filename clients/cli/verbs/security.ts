import { type Command, Option } from "commander";
import { verb, withJson } from "./declare.ts";

/** Call it after `claw audit` has been declared, since it adds to that. */
export function registerSecurity(program: Command): void {
  const security = verb(program, "security", "Look for risky settings and grants", "security audit");
  const examples = ["security audit", "security audit --deep --json"];
  withJson(verb(security, "audit", "List risky settings and grants, each with the command that mends it", ...examples))
    .option("--deep", "also check the files of third parties' skills, plugins and hooks")
    .option("--fix", "make the safe fixes: file modes, and groupPolicy open to allowlist")
    // OpenClaw's audit probes a running gateway with these. claw's reads the home.
    .addOption(new Option("--token <token>").hideHelp())
    .addOption(new Option("--password <password>").hideHelp())
    .action(async (options) => (await import("../commands/security.ts")).audit(options));

  const audit = program.commands.find((command) => command.name() === "audit");
  if (audit) addWhy(audit);
}

function addWhy(audit: Command): void {
  const description = "Trace a decision back to the text that came before it, by its ID or an approval's";
  withJson(verb(audit, "why <id>", description, "audit why 412", "audit why 3f9a01c2 --full"))
    .option("--full", "show each text whole")
    .action(async (id, _, command) => (await import("../commands/audit-why.ts")).why(id, command.optsWithGlobals()));
}
