// Real programs, given nothing but the forwarder's variables, in real containers.
import net from "node:net";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { beforeAll, describe, expect, test } from "vitest";
import { WebSocketServer } from "ws";
import { KEY, listen, PLACEHOLDER, secret, serve, setHosts } from "../../../hostile/egress-rig.ts";
import { ENGINE_TIMEOUT, skipDocker, startEngine } from "../../../support/docker.ts";
import { openContainers } from "../container/harness.ts";
import { internetOf, startProxy } from "./rig.ts";
import { gitServer, npmRegistry, pythonIndex } from "./sites.ts";

const echo = ({ headers }, response) => {
  const text = `sent ${headers.authorization}\n`;
  if (!headers["accept-encoding"]?.includes("gzip")) return response.end(text);
  response.setHeader("content-encoding", "gzip").end(gzipSync(text));
};

/** Each prints the answers to the URLs that follow it. */
const CLIENTS = {
  curl: 'curl -sS -H "Authorization: Bearer $KEY"',
  // Python 3.13 verifies like this by default.
  "strict urllib": `python3 -c '
import os, ssl, sys, urllib.request as web
for url in sys.argv[1:]:
    context = ssl.create_default_context()
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    request = web.Request(url, headers={"Authorization": "Bearer " + os.environ["KEY"]})
    print(web.urlopen(request, context=context).read().decode(), end="")'`,
  requests: `python3 -c '
import os, sys
from pip._vendor import requests
for url in sys.argv[1:]:
    print(requests.get(url, headers={"Authorization": "Bearer " + os.environ["KEY"]}).text, end="")'`,
  "Node's fetch": `node -e '
const headers = { authorization: "Bearer " + process.env.KEY };
for (const url of process.argv.slice(1)) process.stdout.write(await (await fetch(url, { headers })).text())'`,
  "Node's http": `node -e '
const headers = { authorization: "Bearer " + process.env.KEY };
for (const url of process.argv.slice(1)) {
  const { get } = await import(url.split(":")[0]);
  for await (const chunk of await new Promise((done) => get(url, { headers }, done))) process.stdout.write(chunk);
}'`,
};

describe("under bubblewrap", () => suite("bubblewrap"));
describe.skipIf(skipDocker)("under Docker", () => suite("docker"));

function suite(backend) {
  // The proxy and the forwarder are the same on both. Docker's own are its image, its loopback and what it mounts.
  const once = backend === "docker" ? () => {} : test;
  const clients = backend === "docker" ? ["curl", "Node's fetch"] : Object.keys(CLIENTS);
  let docker = {};
  beforeAll(async () => {
    if (backend !== "docker") return;
    const { host, image } = await startEngine();
    docker = { host, image };
  }, ENGINE_TIMEOUT);

  /** Returns a function that runs a script in one container, and resolves with all that it printed. */
  function shellOn({ network }) {
    const { run } = openContainers({ backend, docker });
    const request = { network, env: { KEY: PLACEHOLDER } };
    return async (script) => (await run(`set -e; cd "$(mktemp -d)"; ${script}`, request)).text;
  }
  const sh = (rig, script) => shellOn(rig)(script);

  test.each(clients)("%s uses a key that it never sees, a tunnel and plain HTTP", async (client) => {
    const internet = await internetOf({ "keyed.example": echo, "open.example": echo });
    const plain = await serve(echo);
    const named = `plain.example:${plain.port}`;
    setHosts({ "plain.example": "127.0.0.1" });
    const rig = await startProxy({
      env: internet.env,
      net: ["keyed.example", "open.example", named, plain.host],
      secrets: [secret("header:authorization", ["keyed.example"])],
    });
    const output = await sh(rig, `${CLIENTS[client]} https://keyed.example/ https://open.example/ http://${named}/`);
    expect(output).toBe(`sent Bearer [redacted]\n${`sent Bearer ${PLACEHOLDER}\n`.repeat(2)}`);
    expect(internet.requests[0].headers.authorization).toBe(`Bearer ${KEY}`);
  });

  once("git pushes and clones with a password that it never sees", async () => {
    const internet = await internetOf({ "git.example": gitServer(KEY) });
    const rig = await startProxy({
      env: internet.env,
      net: ["git.example"],
      secrets: [secret("basic", ["git.example"])],
    });
    const script = `url=https://git:$KEY@git.example/repo; git init -q -b main a; head -c 2000000 /dev/urandom >a/data
      git -C a add .; git -C a -c user.name=t -c user.email=t@example.com commit -qm data
      git -C a push -q $url main; git clone -q $url b; cmp a/data b/data; echo same`;
    expect(await sh(rig, script)).toBe("same\n");
  });

  once("Node's WebSocket logs in with a frame", async () => {
    const internet = await internetOf({ "live.example": echo });
    new WebSocketServer({ server: internet.server }).on("connection", (peer) => {
      peer.on("message", (data) => peer.send(`${JSON.parse(data).token === KEY} ${data}`));
    });
    const secrets = [secret("frame:token", ["live.example"])];
    const script = `node -e 'const socket = new WebSocket("wss://live.example/");
      socket.onopen = () => socket.send(JSON.stringify({ token: process.env.KEY }));
      socket.onmessage = ({ data }) => { console.log(data); socket.close() }'`;
    const output = await sh(await startProxy({ env: internet.env, net: ["live.example"], secrets }), script);
    expect(output).toBe('true {"token":"[redacted]"}\n');
  });

  const imported = "PYTHONPATH=lib python3 -c 'import tide; print(tide.level)'";
  const INSTALLS = {
    npm: `echo {} >package.json; npm install --cache cache tide | grep -v -e '^added 1 package' -e '^$' || true
      node -p 'require("tide")'`,
    pip: `python3 -m pip install -q --no-cache-dir --target lib tide; ${imported}`,
    uv: `uv pip install -q --no-cache --python python3 --target lib tide; ${imported}`,
  };
  for (const [program, script] of Object.entries(INSTALLS)) {
    // The image has uv, but the host's system need not.
    if ((program === "uv") !== (backend === "docker")) continue;

    test(`${program} installs from the public registry with no grant, question or noise`, async () => {
      const index = pythonIndex("https://files.pythonhosted.org");
      const sites = { "registry.npmjs.org": npmRegistry(), "pypi.org": index, "files.pythonhosted.org": index };
      const rig = await startProxy({ env: (await internetOf(sites)).env, packages: true });
      expect([await sh(rig, script), rig.refusals]).toEqual(["high tide\n", []]);
    });

    test(`${program} installs from the owner's registry on loopback`, async () => {
      const [npm, pypi] = [await serve(npmRegistry()), await serve(pythonIndex())];
      const config = { packages: { npm: npm.url, pypi: `${pypi.url}/simple` } };
      const rig = await startProxy({ config, packages: true });
      expect([await sh(rig, script), rig.refusals]).toEqual(["high tide\n", []]);
    });
  }

  test("a program that knows no proxy reaches a granted loopback port, and a command's own server too", async () => {
    const greeter = () => listen(net.createServer((socket) => socket.end("hello")));
    const [granted, other] = [await greeter(), await greeter()];
    const script = `python3 -c '
import http.server, socket, subprocess, threading
for host in "localhost", "127.0.0.1": print(socket.create_connection((host, ${granted.port})).recv(9).decode())
print(socket.socket().connect_ex(("127.0.0.1", ${other.port})) != 0, flush=True)
http.server.SimpleHTTPRequestHandler.log_message = lambda *_: None
own = http.server.HTTPServer(("127.0.0.1", 8000), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=own.serve_forever, daemon=True).start()
open("page", "w").write("mine")
subprocess.run(["curl", "-sS", "http://localhost:8000/page", "http://127.0.0.1:8000/page"])'`;
    const rig = await startProxy({ net: [`localhost:${granted.port}`] });
    expect([await sh(rig, script), other.sockets]).toEqual(["hello\nhello\nTrue\nminemine", []]);
  });

  once("plain TCP reaches a named host through the proxy, as the manual shows", async () => {
    const { port, host } = await listen(net.createServer((socket) => socket.end("hello\n")));
    setHosts({ "db.example": "127.0.0.1" });
    const script = `curl -sS gopher://db.example:${port}; python3 -c '
import http.client, os
proxy = http.client.HTTPConnection(os.environ["https_proxy"].removeprefix("http://"))
proxy.set_tunnel("db.example", ${port})
proxy.connect()
print(proxy.sock.getpeername()[0])'`;
    expect(await sh(await startProxy({ net: [`db.example:${port}`, host] }), script)).toBe("hello\n127.0.0.1\n");
  });

  test("a warm container follows its grant: a port and a key come and go", async () => {
    const site = await serve(echo);
    const internet = await internetOf({ "keyed.example": echo });
    const rig = await startProxy({ env: internet.env });
    const run = shellOn(rig);
    const script = `for url in ${site.url} https://keyed.example/; do ${CLIENTS.curl} $url 2>/dev/null || echo no; done`;
    expect(await run(script)).toBe("no\nno\n");
    rig.grant.net.push({ pattern: site.host }, { pattern: "keyed.example" });
    rig.grant.secrets.push(secret("header:authorization", [site.host, "keyed.example"]));
    expect(await run(script)).toBe("sent Bearer [redacted]\n".repeat(2));
    expect(site.requests[0].headers.authorization).toBe(`Bearer ${KEY}`);
    // Node's own files name private keys, and a container sees them wherever Node is installed.
    const files = `find /tmp "$HOME" -path '${join(process.execPath, "../..")}' -prune -o -type f -exec cat {} +`;
    const search = `(env; cat /proc/*/environ; ${files}) 2>/dev/null | tr -d '\\0'`;
    const held = await run(`set +e; ${search}`);
    expect([held.includes(PLACEHOLDER), held.includes(KEY), held.includes("PRIVATE KEY")]).toEqual([
      true,
      false,
      false,
    ]);
    expect(await run(`set +e; printf '%s KEY' PRIVATE >planted; ${search}`)).toContain("PRIVATE KEY");
    rig.grant.net.length = 0;
    expect(await run(script)).toBe("no\nno\n");
  });

  once("many connections at once, large bodies and clients that give up leave nothing open", async () => {
    const mirror = async (request, response) => {
      if (request.url !== "/never") response.end(Buffer.concat(await request.toArray()));
    };
    const internet = await internetOf({ "keyed.example": mirror, "open.example": mirror });
    const secrets = [secret("basic", ["keyed.example"])];
    const { network } = await startProxy({ env: internet.env, net: ["keyed.example", "open.example"], secrets });
    const connections = [];
    const accept = (connection, target) => network.accept(connections[connections.push(connection) - 1], target);
    const script = `head -c 3000000 /dev/urandom >data
      for host in keyed.example open.example; do
        curl -sS -T data https://$host/ | cmp - data
        curl --no-progress-meter -Z --parallel-immediate -d x "https://$host/[1-8]" | wc -c
        curl -s -m 1 https://$host/never || echo $?
      done`;
    expect(await sh({ network: { ...network, accept } }, script)).toBe("8\n28\n".repeat(2));
    await expect.poll(() => connections.filter(({ destroyed }) => !destroyed).length).toBe(0);
  });

  once("a refusal that curl hides reaches the caller in words", async () => {
    const rig = await startProxy();
    expect(await sh(rig, "curl -sS https://evil.example/ || true")).toContain("403");
    expect(rig.refusals).toEqual([expect.stringContaining("claw grants add skill:tides --net evil.example")]);
  });
}
