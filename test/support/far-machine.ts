// A machine at the other end of a cable: two network namespaces joined by veth. This machine's network is not touched.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { onEnd } from "./lifetime.ts";
import { tempFolder } from "./temp.ts";

const env = { PATH: "/usr/sbin:/usr/bin:/sbin:/bin" };
const [NEAR, FAR, PORT] = ["192.0.2.1", "192.0.2.2", 18789];

/** Passes what reaches the near end on to a socket file, which is the only way out of that namespace. */
const RELAY = `const net = require("node:net");
  net.createServer((from) => {
    const to = net.connect(process.argv[1]);
    for (const [a, b] of [[from, to], [to, from]]) a.on("error", () => b.destroy()).pipe(b);
  }).listen(${PORT}, "0.0.0.0", () => console.log("ready"));`;

const inside = ({ pid }) => ["nsenter", "--preserve-credentials", "-U", "-n", "-t", String(pid)];

async function hold([program, ...args]) {
  const child = spawn(program, args, { env, stdio: ["pipe", "pipe", "inherit"] });
  onEnd(() => child.kill("SIGKILL"));
  const ended = once(child, "exit").then(([code]) => `${program} ended with ${code}`);
  const failure = await Promise.race([once(child.stdout, "data").then(() => undefined), ended]);
  if (failure) throw new Error(failure);
  return child;
}

/** `prefix` runs a program on the far machine, from which `url` leads to this one's loopback `port`. */
export async function farMachine(port) {
  const file = join(tempFolder(), "relay.sock");
  const server = createServer((from) => {
    const to = connect(port, "127.0.0.1");
    from.on("error", () => to.destroy()).pipe(to);
    to.on("error", () => from.destroy()).pipe(from);
  }).listen(file);
  onEnd(() => server.close());
  const near = await hold(["unshare", "-Urn", process.execPath, "-e", RELAY, file]);
  const far = await hold([...inside(near), "unshare", "-n", "sh", "-c", "echo ready; exec cat"]);
  const ip = (where, ...lines) =>
    execFileSync("env", [...inside(where), "ip", "-batch", "-"], { env, input: lines.join("\n") });
  ip(
    near,
    `link add near type veth peer name far netns ${far.pid}`,
    `addr add ${NEAR}/30 dev near`,
    "link set near up",
  );
  ip(far, `addr add ${FAR}/30 dev far`, "link set far up");
  return {
    prefix: inside(far),
    address: ["--host", NEAR, "--port", String(PORT)],
    /** Neither side is told: packets just stop. */
    unplug: () => ip(near, "link set near down"),
    plugIn: () => ip(near, "link set near up"),
  };
}
