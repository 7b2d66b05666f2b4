import { type Command, Option } from "commander";
import { repeated, verb, wholeNumber, withJson } from "./declare.ts";

/** Each has OpenClaw's flag `--<name>-api-key`. */
const KEY_FLAG_OWNERS = `anthropic openai openrouter gemini mistral moonshot zai xai groq deepseek together
  cerebras fireworks huggingface nvidia lmstudio custom`.split(/\s+/);

/** OpenClaw's flags that have another name here. */
const OPENCLAW_FLAGS = [
  ...["--auth-choice", "--token", "--token-provider", "--custom-base-url", "--custom-model-id", "--custom-provider-id"],
  ...KEY_FLAG_OWNERS.map((name) => `--${name}-api-key`),
].map((flag) => `${flag} <value>`);

/** OpenClaw's flags that are refused with the reason, and those that concern what claw does not ask. */
const OTHER_OPENCLAW_FLAGS = `--mode <mode>, --tailscale <mode>, --reset, --reset-scope <scope>, --remote-url <url>,
  --remote-token <token>, --accept-risk, --flow <flow>, --classic, --modern, --tui, --skip-skills, --skip-ui,
  --skip-search, --skip-hooks, --skip-health, --skip-bootstrap, --node-manager <name>, --daemon-runtime <name>,
  --token-profile-id <id>, --token-expires-in <time>, --custom-image-input, --custom-text-input, --import-secrets,
  --suppress-gateway-token-output, --tailscale-reset-on-exit, --wizard`.split(/,\s+/);

const choice = (flags: string, description: string, ...values: string[]): Option =>
  new Option(flags, description).choices(values);

export function registerOnboarding(program: Command): void {
  const command = verb(
    program,
    "onboard",
    "Set claw up: model, sandbox, spending cap, a channel and the service",
    "onboard",
    "onboard --non-interactive --provider anthropic --api-key - --daily-cap 5 --install-daemon < key.txt",
  )
    .aliases(["setup", "configure"])
    .option("--non-interactive", "ask nothing: what no flag answers stays as it is")
    .option("--provider <id>", "whose models to use, such as anthropic, openai or ollama")
    .option("--api-key <key>", "its key, or - to read it from standard input; else its variable is read")
    .option("--base-url <url>", "the address of a server of your own")
    .addOption(
      choice("--custom-compatibility <api>", "which API that speaks", "openai", "openai-responses", "anthropic"),
    )
    .option("--model <name>", "the model, instead of the provider's usual one")
    .addOption(choice("--secret-input-mode <mode>", "ref leaves the key in its variable", "plaintext", "ref"))
    .option("--skip-model", "leave the model as it is, unchecked")
    .addOption(choice("--sandbox <kind>", "where the agent's commands run", "auto", "bubblewrap", "docker", "off"))
    .option("--daily-cap <dollars>", "the most to spend in a day, or none")
    .option("--monthly-cap <dollars>", "the most to spend in a month, or none")
    .option("--distil", "distil the daily notes into long-term memory each night")
    .option("--no-distil", "do not")
    .option("--channel <name>", "a chat service to connect, such as telegram")
    .option("--channel-token <token>", "its credential; else its variable, or standard input, is read")
    .option("--channel-set <key=value>", "any other setting of it; repeat for more", repeated)
    .option("-y, --yes", "accept the permissions of a channel that has to be installed first")
    .option("--owner <id>", "your own sender id on it, in place of pairing by a code")
    .addOption(new Option("--skip-channels", "connect none").conflicts(["channel", "owner"]))
    .option("--install-daemon", "install the service, and start it")
    .option("--no-install-daemon", "do not")
    .addOption(new Option("--skip-daemon").hideHelp())
    .option("--workspace <folder>", "the agent's folder")
    .option("--gateway-port <port>", "the gateway's port", wholeNumber(0, 65_535))
    .addOption(choice("--gateway-bind <mode>", "where it listens", "loopback", "lan", "tailnet", "auto", "custom"))
    .addOption(choice("--gateway-auth <mode>", "how clients prove who they are", "token", "password"))
    .addOption(
      new Option("--gateway-token <token>", "its token, if not a generated one").conflicts("gatewayTokenRefEnv"),
    )
    .option("--gateway-token-ref-env <name>", "the variable that holds its token")
    .option("--gateway-password <password>", "its password")
    .option("--import-from <program>", "first bring over what openclaw has")
    .option("--import-source <folder>", "its folder, if not ~/.openclaw");
  for (const flags of [...OPENCLAW_FLAGS, ...OTHER_OPENCLAW_FLAGS]) command.addOption(new Option(flags).hideHelp());
  withJson(command).action(async (options) => (await import("../commands/onboard.ts")).onboard(options));
}
