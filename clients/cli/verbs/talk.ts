import { type Command, Option } from "commander";
import { verb, wholeNumber, withGatewayAddress, withJson } from "./declare.ts";

function withSession(command: Command): Command {
  return withGatewayAddress(
    command
      .option("--session-key <key>", "the conversation to continue or begin, instead of the main one")
      .option("--agent <id>", "the agent to talk to")
      .option("--thinking <level>", "off, minimal, low, medium, high, xhigh or adaptive"),
  );
}

export function registerTalk(program: Command): void {
  withSession(verb(program, "chat", "Chat in the terminal", "chat", "chat --session-key holiday"))
    .alias("tui")
    .option("--history-limit <count>", "how many earlier messages to show", wholeNumber(0, 1000), 10)
    // OpenClaw's name for --session-key.
    .addOption(new Option("--session <key>").hideHelp())
    .action(async (options) => (await import("../commands/chat.ts")).chat(options));
  const agent = verb(program, "agent", "Send one message, and print the answer", 'agent --message "Summarise notes.md"')
    .requiredOption("-m, --message <text>", "what to say")
    .option("--session-id <id>", "the conversation, by its transcript's id")
    .option("--timeout <seconds>", "the run's deadline; 0 for none", wholeNumber(0, 2_000_000))
    .option("--deliver", "also send the answer to a chat")
    .option("--channel <name>", "the channel to deliver on")
    .option("--account <id>", "one of its accounts")
    .option("-t, --to <chat>", "a chat's id, or user:<id>; you, if absent")
    // OpenClaw's other names for those three.
    .addOption(new Option("--reply-channel <name>").hideHelp())
    .addOption(new Option("--reply-account <id>").hideHelp())
    .addOption(new Option("--reply-to <chat>").hideHelp())
    // OpenClaw's way to ask for what happens here anyway when no gateway runs.
    .addOption(new Option("--local").hideHelp());
  withJson(withSession(agent)).action(async (options) => (await import("../commands/agent.ts")).agent(options));
}
