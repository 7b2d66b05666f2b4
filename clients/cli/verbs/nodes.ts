import { type Command, Option } from "commander";
import { defaultVerb, repeated, TLS_FINGERPRINT, verb, wholeNumber, withGatewayAddress, withJson } from "./declare.ts";

const devices = () => import("../commands/devices.ts");
const nodes = () => import("../commands/nodes.ts");
const remote = (command: Command): Command => withJson(withGatewayAddress(command));
const NODE = ["--node <node>", "its id, name or address; not needed when there is one"] as const;
const milliseconds = wholeNumber(1, 600_000);

function addAnswers(parent: Command): void {
  const name = parent.name();
  remote(verb(parent, "approve [requestId]", "Let a device in", `${name} approve 3f9a01c2`))
    .option("--latest", "the newest request, when several wait")
    .action(async (id, options) => (await devices()).approve(id, options));
  remote(verb(parent, "reject <requestId>", "Turn a request down", `${name} reject 3f9a01c2`)).action(
    async (id, options) => (await devices()).reject(id, options),
  );
}

function registerDevices(program: Command): void {
  const parent = verb(program, "devices", "Pair nodes and clients, and end their access", "devices approve 3f9a01c2");
  remote(defaultVerb(parent, "list", "Show what is waiting and what is paired", "devices list")).action(
    async (options) => (await devices()).list(options),
  );
  remote(verb(parent, "invite", "Print a code with which a node may ask to be paired", "devices invite")).action(
    async (options) => (await devices()).invite(options),
  );
  addAnswers(parent);
  remote(verb(parent, "remove <device>", "Forget a device, and cut its connections", "devices remove laptop")).action(
    async (device, options) => (await devices()).remove(device, options),
  );
  const forToken = (name: string, description: string): Command =>
    remote(verb(parent, `${name} [device]`, description, `devices ${name} --device laptop --role node`))
      .option("--device <device>", "its id or name")
      .addOption(new Option("--role <role>", "which token, if it has two").choices(["operator", "node"]));
  forToken("rotate", "Give a device a new token, and cut its connections")
    .option("--scope <scope...>", "keep only these of its scopes")
    .action(async (device, options) => (await devices()).rotate(device, options));
  forToken("revoke", "End a device's token until you approve it again").action(async (device, options) =>
    (await devices()).revoke(device, options),
  );
}

function registerNode(program: Command): void {
  const example = "node run --host 192.168.1.5 --token <code> --display-name laptop";
  const parent = verb(program, "node", "Make this machine a node of a gateway elsewhere", example);
  defaultVerb(parent, "run", "Run the node in the foreground. It remembers its gateway and name", example, "node run")
    .option("--host <host>", "the gateway's address (127.0.0.1)")
    .option("--port <port>", "its port (18789)", wholeNumber(1, 65_535))
    .option("--tls", "connect with TLS")
    .option(...TLS_FINGERPRINT)
    .addOption(new Option("--url <url>", "all three in one").conflicts(["host", "port", "tls"]))
    .option("--token <token>", "a code from `claw devices invite`, or a token (OPENCLAW_GATEWAY_TOKEN)")
    .option("--display-name <name>", "its name (this machine's)")
    .action(async (options) => (await import("../../node/run.ts")).runNode(options));
}

export function registerNodes(program: Command): void {
  registerDevices(program);
  registerNode(program);
  const parent = verb(program, "nodes", "See and call paired nodes", "nodes status", "nodes run -- uname -a");
  remote(defaultVerb(parent, "status", "Show the paired nodes", "nodes status --connected"))
    .alias("list")
    .option("--connected", "only those that are connected")
    .action(async (options) => (await nodes()).status(options));
  const forNode = (usage: string, description: string, ...examples: string[]): Command =>
    remote(verb(parent, usage, description, ...examples)).option(...NODE);
  forNode("describe [node]", "Show a node and its commands", "nodes describe --node laptop").action(
    async (node, options) => (await nodes()).describe({ node, ...options }),
  );
  forNode(
    "invoke",
    "Call a command that a node declares",
    `nodes invoke --command system.which --params '{"bins": ["git"]}'`,
  )
    .requiredOption("--command <command>", "its name")
    .option("--params <json>", "its parameters", "{}")
    .option("--invoke-timeout <ms>", "how long to wait for it (30000)", milliseconds)
    .option("--idempotency-key <key>", "a repeat within five minutes gets the first outcome")
    .action(async (options) => (await nodes()).invoke(options));
  forNode("notify", "Show a notification on a node", 'nodes notify --title Ping --body "The build is done"')
    .option("--title <text>", "its title")
    .option("--body <text>", "its text")
    .addOption(new Option("--priority <priority>", "how urgent").choices(["passive", "active", "timeSensitive"]))
    .action(async (options) => (await nodes()).notify(options));
  forNode(
    "run [command...]",
    "Run a command on a node, as approved by you",
    "nodes run -- uname -a",
    "nodes run --raw 'ls | wc -l'",
  )
    .option("--raw <line>", "a line for the shell")
    .option("--cwd <folder>", "its folder on the node")
    .option("--env <name=value>", "a further variable", repeated)
    .option("--command-timeout <ms>", "when it is killed", wholeNumber(1, 2_000_000_000))
    .action(async (words, options) => (await nodes()).run(words, options));
  forNode("rename", "Give a node another name", "nodes rename --node 3f9a01c2 --name builder")
    .requiredOption("--name <name>", "the new one")
    .action(async (options) => (await devices()).rename(options));
  remote(verb(parent, "pending", "Show the nodes that wait for approval", "nodes pending")).action(async (options) =>
    (await devices()).pendingNodes(options),
  );
  addAnswers(parent);
}
