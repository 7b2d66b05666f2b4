import { type Command, Option } from "commander";
import { defaultVerb, verb, wholeNumber, withGatewayAddress, withJson } from "./declare.ts";

const client = () => import("../commands/gateway-client.ts");
const service = () => import("../commands/service.ts");

async function run(options: { port?: number; bind?: string }): Promise<void> {
  const isInteractive = Boolean(process.stdin.isTTY && process.stderr.isTTY);
  await (await import("../../import/offer.ts")).offerImport({ env: process.env, isInteractive });
  await (await import("../commands/gateway-run.ts")).runGateway(options);
}

function addServiceVerbs(parent: Command): void {
  const add = (name: string, description: string): Command =>
    withJson(verb(parent, name, description, `gateway ${name}`));
  const force = ["--force", "do not wait for running turns, which then go on at the next start"] as const;
  add("install", "Run the gateway as a service of systemd or launchd, from now on")
    .option("--port <port>", "set gateway.port first", wholeNumber(0, 65_535))
    .option("--token <token>", "set gateway.auth.token first")
    .option("--no-linger", "on Linux, let it stop when you log out")
    // OpenClaw's way to ask for what happens here anyway.
    .addOption(new Option("--force").hideHelp())
    .addOption(new Option("--runtime <name>").choices(["node"]).hideHelp())
    .action(async (options) => (await import("../commands/service-install.ts")).install(options));
  add("start", "Start the service").action(async (options) => (await service()).start(options));
  add("stop", "Stop the gateway, however it was started, once its running turns have ended")
    .option(...force)
    .action(async (options) => (await service()).stop(options));
  add("restart", "Stop the gateway, and start the service")
    .option(...force)
    .action(async (options) => (await service()).restart(options));
  add("status", "Show the gateway and its service; fails unless it answers")
    .addOption(new Option("--deep").hideHelp())
    .addOption(new Option("--require-rpc").hideHelp())
    .action(async (options) => (await service()).status(options));
  add("uninstall", "Stop and remove the service. Your data stays").action(async (options) =>
    (await service()).uninstall(options),
  );
}

export function registerGateway(program: Command): void {
  const gateway = verb(program, "gateway", "Run the gateway, as a service or not", "gateway install").alias("daemon");
  defaultVerb(gateway, "run", "Run the gateway in the foreground", "gateway run --port 19000")
    .option("--port <port>", "listen on this port instead of gateway.port", wholeNumber(0, 65_535))
    .option("--bind <mode>", "listen here instead of gateway.bind, such as loopback or lan")
    .action(run);
  addServiceVerbs(gateway);
  withJson(verb(gateway, "token", "Print the token that makes a client the owner", "gateway token")).action(
    async (options) => (await client()).token(options),
  );
  const call = verb(
    gateway,
    "call <method>",
    "Call a method, and print its result",
    `gateway call sessions.list --params '{"limit": 5}'`,
  );
  withJson(withGatewayAddress(call))
    .option("--params <json>", "its parameters", "{}")
    .action(async (method, options) => (await client()).call(method, options));

  withJson(withGatewayAddress(verb(program, "health", "Fail unless the gateway answers", "health"))).action(
    async (options) => (await client()).health(options),
  );
  withJson(verb(program, "dashboard", "Print the web chat's address, with its token", "dashboard"))
    .addOption(new Option("--no-open").hideHelp())
    .action(async (options) => (await client()).dashboard(options));
}
