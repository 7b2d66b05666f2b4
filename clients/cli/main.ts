// The `claw` command.
import { describeError } from "../../sdk/protocol/error.ts";
import { refuseMistyped } from "./mistyped.ts";
import { say, surviveClosedPipes } from "./output.ts";
import { program } from "./program.ts";

surviveClosedPipes();
try {
  const [, , first = ""] = process.argv;
  if (!/^(-V|--version)$/.test(first) && !program.commands.some((command) => command.name() === first))
    (await import("./contributed-verbs.ts")).addContributedVerbs(program);
  await refuseMistyped(program, process.argv.slice(2));
  await program.parseAsync();
} catch (error) {
  say(`claw: ${describeError(error)}`);
  // Whatever the command left open must not keep the process alive, but what it printed must get out first.
  process.stdout.write("", () => process.stderr.write("", () => process.exit(process.exitCode || 1)));
}
