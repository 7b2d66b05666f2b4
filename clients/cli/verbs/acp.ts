import type { Command } from "commander";
import { verb, withGatewayAddress } from "./declare.ts";

export function registerAcp(program: Command): void {
  const about = "Serve claw to an editor, over the Agent Client Protocol on stdio";
  withGatewayAddress(verb(program, "acp", about, "acp", "acp --session main"))
    .option("--token-file <path>", "a file that holds the token")
    .option("--password <password>", "another name for --token")
    .option("--password-file <path>", "another name for --token-file")
    .option("--session <key>", "the conversation to continue or begin, instead of a new one for each of the editor's")
    .option("--session-label <label>", "that conversation, by its label")
    .option("--require-existing", "fail if that conversation does not exist")
    .option("--reset-session", "start it afresh")
    .option("--no-prefix-cwd", "do not tell the agent which folder the editor is in")
    .option("-v, --verbose", "name each request on standard error")
    .action(async (options) => (await import("../acp/serve.ts")).serve(options));
}
