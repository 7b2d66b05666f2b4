import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chmodSync, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { hasProcess, sharedShell } from "../support/exec.ts";
import { farMachine } from "../support/far-machine.ts";
import { CLAW, createHome } from "../support/gateway.ts";
import { onEnd, shared } from "../support/lifetime.ts";
import { SYSTEM_PATH } from "../support/programs.ts";
import { quickNode } from "../support/quick-node.ts";
import { pluginFiles } from "../support/scenario.ts";
import { createDevice } from "../support/socket-client.ts";
import { tempFolder } from "../support/temp.ts";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const until = (read) => expect.poll(read, { timeout: 60_000 });
const invoking = "return (await call.nodes.invoke(args)).payload";

const shell = sharedShell({
  plugins: [
    pluginFiles("granted", { granted: invoking }, { permissions: { nodes: true } }),
    pluginFiles("ungranted", { ungranted: invoking }),
  ],
});

describe("claw node run, in another network namespace", () => {
  const paired = shared(async () => {
    const { gateway, home } = await shell();
    const cable = await farMachine(gateway.port);
    const bin = tempFolder({ "notify-send": '#!/bin/sh\nprintf "%s\\n" "$@" > "$HOME/notified"\n' });
    chmodSync(join(bin, "notify-send"), 0o755);
    const own = createHome({ env: { PATH: `${bin}:${SYSTEM_PATH}` } });
    const { code } = JSON.parse((await home.warm(["devices", "invite", "--json"])).stdout);
    const args = ["node", "run", ...cable.address, "--token", code, "--display-name", "Far Box"];
    const child = spawn("env", [...cable.prefix, process.execPath, ...quickNode().args, CLAW, ...args], {
      env: { ...quickNode().env, ...own.env },
    });
    const exited = once(child, "exit");
    onEnd(() => child.kill("SIGKILL"));
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
    await until(() => output).toMatch(/claw devices approve \w+/);
    const before = JSON.parse((await home.warm(["nodes", "status", "--json"])).stdout).nodes;
    await home.arrange(/claw (devices approve \w+)/.exec(output)[1].split(" "));
    await until(() => output).toContain("Connected");
    const read = (name) => (existsSync(join(own.user, name)) ? readFileSync(join(own.user, name), "utf8") : undefined);
    return { cable, own, before, read, exited, output: () => output };
  });

  async function rig() {
    const parts = await shell();
    const node = await paired();
    const there = (command, args = {}) => parts.sh(command, { host: "node", node: "far-box", ...args });
    async function answered(decision, command, args = {}) {
      const running = there(command, args);
      await parts.answer(await parts.question(), decision);
      return running;
    }
    return { ...parts, node, there, answered };
  }

  test("is a node only once approved, and then runs what the owner approves and nothing that they deny", async () => {
    const { node, there, question, answer, answered, home } = await rig();
    expect(node.before).toEqual([]);
    expect(statSync(join(node.own.path, "credentials", "node.json")).mode & 0o777).toBe(0o600);
    expect((await home.warm(["nodes", "list"])).stdout).toMatch(/Far Box.* connected/);

    const running = there("cat /proc/net/dev | tee devices; exit 3");
    const asked = await question();
    expect(asked.shown.where).toMatch(/^On the node "Far Box" \(\w{12}\), outside the sandbox, in \//);
    expect(node.read("devices")).toBeUndefined();
    await answer(asked, "allow-once");
    expect(await running).toMatch(/far:[\s\S]*Exit code 3; agent:main, on the node "Far Box"/);
    expect(node.read("devices")).toContain("far:");

    expect(await answered("deny", "touch denied")).toContain("The owner denied it");
    expect(node.read("denied")).toBeUndefined();
  });

  test('"always" covers that command on that node, and not on the host', async () => {
    const { there, answered, home } = await rig();
    expect(await answered("allow-always", "uname -s")).toContain("Linux");
    expect(await there("uname -s")).toContain("Linux");
    expect((await home.warm(["approvals", "check", "--", "uname -s"])).stdout).toMatch(/^ask/);
    await home.arrange(["approvals", "allowlist", "add", "/usr/bin/id", "--node", "far-box"]);
    expect(await there("/usr/bin/id")).toContain("uid=");
  });

  test("refuses by its own policy what nobody approved, and with ask off what the gateway says was approved", async () => {
    const { node, there, home, client } = await rig();
    await home.arrange(["config", "set", "tools.exec.security", "full"]);
    onEnd(() => home.arrange(["config", "unset", "tools.exec.security"]));
    expect(await there("touch unapproved")).toMatch(/own exec policy denied.*not approved/);

    await node.own.arrange(["config", "set", "tools.exec.ask", "off"]);
    onEnd(() => node.own.arrange(["config", "unset", "tools.exec.ask"]));
    const params = { command: ["touch", "unapproved"], approved: true };
    const lie = () => client.send("node.invoke", { command: "system.run", params, idempotencyKey: randomUUID() });
    expect((await lie()).error.details.code).toBe("SYSTEM_RUN_DENIED");
    expect(node.read("unapproved")).toBeUndefined();
    await node.own.arrange(["approvals", "allowlist", "add", "touch"]);
    expect((await lie()).payload.payload).toMatchObject({ exitCode: 0, success: true });
    expect(node.read("unapproved")).toBe("");
  });

  test("a command there takes input and a terminal, and ends when it is killed or its time is up", async () => {
    const { answered, tool, jobOf } = await rig();
    const sessionId = jobOf(await answered("allow-once", "read x; echo got $x; sleep 98761 > x", { background: true }));
    await tool("process", { action: "write", sessionId, data: "this\n" });
    await until(() => tool("process", { action: "log", sessionId })).toContain("got this");
    await until(() => hasProcess("sleep\x0098761")).toBe(true);
    await tool("process", { action: "kill", sessionId });
    await until(() => hasProcess("sleep\x0098761")).toBe(false);
    expect(await answered("allow-once", "stty size", { pty: true })).toContain("30 120");
    expect(await answered("allow-once", "sleep 98762 > x", { timeout: 0.2 })).toContain("time limit");
    await until(() => hasProcess("sleep\x0098762")).toBe(false);
  });

  test("the owner's own command gives its whole output and its exit code", async () => {
    const { home } = await rig();
    const { code, stdout } = await home.warm([
      "nodes",
      "run",
      "--env",
      "A=b c",
      "--raw",
      'seq 200000; echo "$A"; exit 4',
    ]);
    const lines = Array.from({ length: 200_000 }, (_, index) => index + 1);
    expect([code, stdout === `${lines.join("\n")}\nb c\n`]).toEqual([4, true]);
  });

  test("a notification's text reaches the notifier as text", async () => {
    const { node, tool } = await rig();
    expect(await tool("nodes", { action: "notify", title: "-u $(id)", body: "<b>C:\\new</b> & `id`" })).toContain(
      "true",
    );
    expect(node.read("notified")).toMatch(/\n--\n-u \$\(id\)\n&lt;b&gt;C:\\\\new&lt;\/b&gt; &amp; `id`\n$/);
  });

  test("notices a cut link and comes back by itself, and the command under way runs once and loses no output", async () => {
    const { node, answered } = await rig();
    const running = answered(
      "allow-once",
      "echo ran >> runs; echo before; until [ -e go ]; do sleep 0.5; done; echo after",
    );
    await until(() => node.read("runs")).toBe("ran\n");
    node.cable.unplug();
    writeFileSync(join(node.own.user, "go"), "");
    await until(node.output).toContain("Lost the link");
    node.cable.plugIn();
    const text = await running;
    expect([text.match(/^(before|after)$/gm), node.read("runs")]).toEqual([["before", "after"], "ran\n"]);
    expect(text).toMatch(/was cut[\s\S]*Exit code 0/);
  });

  test("revoking it ends the command under way, and it must be approved again", async () => {
    const { node, answered, home, client } = await rig();
    const running = answered("allow-once", "sleep 98763 > x");
    await until(() => hasProcess("sleep\x0098763")).toBe(true);
    await home.arrange(["devices", "revoke", "--device", "Far Box", "--role", "node"]);
    expect(await running).toMatch(/disconnected. It may have run in part or whole, and was not started again/);
    await until(() => hasProcess("sleep\x0098763")).toBe(false);
    await until(() => client.events("device.pair.requested")).toHaveLength(1);
    await home.arrange(["devices", "reject", client.events("device.pair.requested")[0].requestId]);
    expect(await node.exited).toEqual([1, null]);
    await until(node.output).toContain("rejected");
  });
});

describe("a device that speaks the protocol", () => {
  /** Paired and connected until the test ends. It answers with what `handlers` give, or never. */
  async function device({ gateway, client }, displayName, handlers) {
    const options = {
      ...{ device: createDevice(), role: "node", client: { displayName } },
      tamper: (params) => ({ ...params, commands: Object.keys(handlers) }),
    };
    const { requestId } = (await gateway.connect(options)).hello.error.details;
    await client.request("device.pair.approve", { requestId });
    const link = await gateway.connect(options);
    link.socket.on("message", (data) => {
      const { event, payload } = JSON.parse(String(data));
      const answer = event === "node.invoke.request" && handlers[payload.command](JSON.parse(payload.paramsJSON));
      if (!answer) return;
      // A test may cut the connection before the receipt comes.
      link
        .send("node.invoke.result", { id: payload.id, ok: true, payloadJSON: JSON.stringify(answer) })
        .catch(() => {});
    });
    const invoke = (command, extra = {}, from = client) =>
      from.send("node.invoke", { nodeId: displayName, command, idempotencyKey: randomUUID(), ...extra });
    return { ...link, id: options.device.id, options, invoke, calls: () => link.events("node.invoke.request") };
  }

  test("has no operator's method or event, whatever scopes it asks for", async () => {
    const parts = await shell();
    const node = await device(parts, "nosy", {});
    expect(node.hello.payload.auth).toMatchObject({ role: "node", scopes: [] });
    for (const method of [...parts.client.hello.payload.features.methods, "constructor"]) {
      expect((await node.send(method)).error.message, method).toBe("unauthorized role: node");
    }
    expect((await parts.client.send("node.event")).error.message).toBe("unauthorized role: operator");
    await parts.client.say("private words");
    await node.request("node.event", { event: "agent.request" });
    const events = node.frames.flatMap(({ event }) => (event && event !== "tick" ? [event] : []));
    expect(events).toEqual(["connect.challenge"]);
  });

  test("a picture needs the owner's config, in either spelling, and then reaches the model as a picture", async () => {
    const parts = await shell();
    const { tool, home, model, file } = parts;
    const node = await device(parts, "phone", {
      "camera.snap": () => ({ format: "jpg", base64: PNG }),
      "lamp.set": (it) => it,
    });
    const lamp = () =>
      tool("nodes", { action: "invoke", node: "phone", invokeCommand: "lamp.set", invokeParamsJson: '{"on":1}' });
    const snap = () => tool("nodes", { action: "camera_snap", node: "phone" });
    expect(await lamp()).toContain('{"on":1}');
    expect(await snap()).toContain("gateway.nodes.allowCommands");
    expect((await node.invoke("lamp.other")).error.message).toContain("does not declare");
    for (const nodes of [
      { allowCommands: ["camera.snap"], commands: { deny: ["lamp.set"] } },
      { commands: { allow: ["camera.snap", "lamp.set"] }, denyCommands: ["lamp.set"] },
    ]) {
      await home.arrange(["config", "set", "gateway.nodes", JSON.stringify(nodes)]);
      expect(readFileSync(file(/out\/nodes\/\w+\.png/.exec(await snap())[0]), "base64")).toBe(PNG);
      expect(JSON.stringify(model.requests.at(-1))).toContain(`data:image/png;base64,${PNG}`);
      expect(await lamp()).toContain("denies it");
    }
    expect(node.calls().map(({ command }) => command)).toEqual(["lamp.set", "camera.snap", "camera.snap"]);
  });

  test("its shell is reached only through exec policy or by an admin, and the rest only with a grant", async () => {
    const parts = await shell();
    const { tool, gateway, home, sh, question, answer } = parts;
    parts.client.allowFlow();
    const done = () => ({ exitCode: 0, stdout: "done" });
    const shellCommands = ["system.run", "System.Run", "system.run.start", "system.execApprovals.set"];
    const node = await device(parts, "plain", {
      ...Object.fromEntries(shellCommands.map((name) => [name, done])),
      hello: done,
    });
    const writer = await gateway.connect({ scopes: ["operator.write"] });
    for (const command of [...shellCommands, " system.run "]) {
      expect(await tool("nodes", { action: "invoke", node: "plain", invokeCommand: command })).toContain(
        "not allowed this way",
      );
      expect(await tool("granted", { node: "plain", command })).toContain("not allowed this way");
      expect((await node.invoke(command, {}, writer)).error.message).toContain("not allowed this way");
    }
    expect((await writer.send("node.run", { command: "id" })).error.message).toContain("missing scope");
    expect(await tool("nodes", { action: "run", command: ["id"] })).toContain("Use the exec tool");
    expect(await tool("ungranted", { node: "plain", command: "hello" })).toContain("was not granted");
    await home.arrange(["config", "set", "tools.exec.security", "deny"]);
    expect((await node.invoke("system.run")).error.message).toContain("security is deny");
    await home.arrange(["config", "unset", "tools.exec.security"]);
    expect(node.calls()).toEqual([]);

    expect(await tool("granted", { node: "plain", command: "hello" })).toContain("done");
    expect((await node.invoke("hello", {}, writer)).ok).toBe(true);
    const running = sh("echo hi", { host: "node", node: "plain" });
    await answer(await question(), "allow-once");
    expect(await running).toMatch(/done\n\[Exit code 0/);
    expect(JSON.parse(node.calls().at(-1).paramsJSON)).toMatchObject({
      command: ["/bin/sh", "-c", "echo hi"],
      approved: true,
    });
  });

  test("one that hangs, floods or vanishes costs only its own call, and a repeated key calls nothing", async () => {
    const parts = await shell();
    let count = 0;
    const good = await device(parts, "good", { count: () => ({ count: ++count }), hang() {} });
    const bad = await device(parts, "bad", { hang() {} });
    const repeat = (extra = {}) => good.invoke("count", { idempotencyKey: "one", ...extra });
    expect((await Promise.all([repeat(), repeat()])).map(({ payload }) => payload.payload.count)).toEqual([1, 1]);
    expect((await repeat({ params: { other: true } })).error.message).toContain("another call");
    const late = () => bad.invoke("hang", { timeoutMs: 50, idempotencyKey: "late" });
    for (const { error } of [await late(), await late()]) expect(error.details.code).toBe("NODE_TIMEOUT");
    expect(bad.calls()).toHaveLength(1);

    const waiting = good.invoke("hang");
    await until(good.calls).toHaveLength(2);
    const forged = { id: good.calls()[1].id, nodeId: good.id, ok: true };
    expect(await bad.request("node.invoke.result", forged)).toMatchObject({ ignored: true });
    bad.socket.removeAllListeners("message");
    for (let sent = 0; sent < 10_000; sent++) bad.socket.send(`{"type":"req","id":"${sent}","method":"node.event"}`);
    expect((await good.invoke("count")).payload.payload).toEqual({ count: 2 });
    bad.socket.terminate();
    good.socket.terminate();
    expect((await waiting).error.message).toMatch(/disconnected before it answered, so it may or may not/);
  });

  test("rotating, revoking and removing each cut its connection and end its token", async () => {
    const parts = await shell();
    const { gateway, client, home } = parts;
    const node = await device(parts, "tablet", {});
    const withToken = (deviceToken) => gateway.connect({ ...node.options, auth: { deviceToken } });
    const { code } = await client.request("device.pair.invite");
    const { token } = JSON.parse((await home.warm(["devices", "rotate", "tablet", "--json"])).stdout);
    expect(await node.closed).toBe(1008);
    expect((await withToken(node.hello.payload.auth.deviceToken)).hello.ok).toBe(false);
    expect((await gateway.connect({ ...node.options, token: code })).hello.error.code).toBe("NOT_PAIRED");
    for (const mistaken of [{ token }, { token: code }]) {
      expect((await gateway.connect({ device: node.options.device, ...mistaken })).hello.ok).toBe(false);
    }
    const again = await withToken(token);
    await client.request("device.token.revoke", { deviceId: node.id, role: "node" });
    expect([again.hello.ok, await again.closed, (await withToken(token)).hello.ok]).toEqual([true, 1008, false]);

    const { requestId } = (await gateway.connect(node.options)).hello.error.details;
    await client.request("device.pair.approve", { requestId });
    const last = await gateway.connect(node.options);
    expect(last.hello.payload.auth.deviceToken).not.toBe(token);
    await home.arrange(["devices", "remove", node.id.slice(0, 12)]);
    expect(await last.closed).toBe(1008);
    expect((await gateway.connect(node.options)).hello.error.code).toBe("NOT_PAIRED");
  });

  test("an operator's wider scopes wait for somebody who holds them", async () => {
    const { gateway, client } = await shell();
    const options = { device: createDevice(), scopes: ["operator.pairing"] };
    const limited = await gateway.connect(options);
    const auth = { deviceToken: limited.hello.payload.auth.deviceToken };
    const wider = () => gateway.connect({ ...options, auth, scopes: ["operator.admin"] });
    const { requestId } = (await wider()).hello.error.details;
    expect((await limited.send("device.pair.approve", { requestId })).error.message).toContain("missing scope");
    const rotation = { deviceId: options.device.id, scopes: ["operator.admin"] };
    expect((await limited.send("device.token.rotate", rotation)).error.message).toContain("not approved for");
    await client.request("device.pair.approve", { requestId });
    expect((await wider()).hello.payload.auth.scopes).toEqual(["operator.admin"]);
  });
});

test("what the owner decides while no gateway runs holds when one does", async () => {
  const home = createHome();
  const options = { device: createDevice(), role: "node", client: { displayName: "shed\u001b[2J\n" } };
  const first = await home.start();
  await first.connect(options);
  await first.stop();
  expect((await home.warm(["devices", "list"])).stdout).toMatch(/shed \[2J +node/);
  expect((await home.warm(["devices", "approve", "nothing"])).code).toBe(1);
  await home.arrange(["devices", "approve"]);
  const { token } = JSON.parse((await home.warm(["devices", "rotate", options.device.id, "--json"])).stdout);
  expect((await home.warm(["nodes", "status"])).stdout).toContain("disconnected");
  expect((await (await home.start()).connect({ ...options, token })).hello.ok).toBe(true);
});
