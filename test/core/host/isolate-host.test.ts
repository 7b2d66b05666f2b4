import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { delimiter, join } from "node:path";
import { PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { codeCachePath } from "../../../core/host/isolate/code-cache.ts";
import { IsolateRuntime } from "../../../core/host/isolate/isolate-runtime.ts";
import { findBubblewraps, launchConfined } from "../../../core/host/isolate/launch.ts";
import { readFrames } from "../../../core/host/isolate/read-frames.ts";
import { DEFAULT_LIMITS } from "../../../core/host/supervisor/runtime.ts";
import { DIST, INSTALL_ROOT } from "../../../core/state/paths.ts";
import { encodeFrame } from "../../../sdk/protocol/framing.ts";
import { recordingLog } from "../../support/sandbox.ts";
import { isAlive, supervised } from "../../support/supervised.ts";
import { tempFolder } from "../../support/temp.ts";

const [bubblewrap] = findBubblewraps({ PATH: process.env.PATH });

describe("code that has escaped its isolate", () => {
  const PROBE = `
    const { secret, allowed, port } = JSON.parse(process.argv[2]);
    const fs = require("node:fs");
    const attempt = (action) => { try { action(); return "done"; } catch (error) { return error.code; } };
    const found = {
      env: Object.keys(process.env).filter((name) => !/^(PWD|__CF_USER_TEXT_ENCODING)$/.test(name)),
      readAllowed: attempt(() => fs.readFileSync(allowed)),
      read: attempt(() => fs.readFileSync(secret)),
      write: attempt(() => fs.writeFileSync(allowed, "x")),
      spawn: attempt(() => require("node:child_process").execFileSync(process.execPath, ["-v"])),
      // The loader opens a file without asking the permission model, as any native code would.
      sees: (() => { try { process.dlopen({ exports: {} }, secret); } catch (error) { return !/no such file/i.test(error.message); } })(),
    };
    const finish = (connect) => { fs.writeSync(3, JSON.stringify({ ...found, connect })); process.exit(); };
    require("node:net").connect(port, "127.0.0.1", () => finish(true)).on("error", () => finish(false));`;
  const DENIED = "ERR_ACCESS_DENIED";
  const CONFINED = { env: [], readAllowed: "done", read: DENIED, write: DENIED, spawn: DENIED };

  async function probe(wrapper) {
    const folder = tempFolder({ "probe.cjs": PROBE, "secret.txt": "planted", "allowed.txt": "" });
    const server = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");
    const [main, secret, allowed] = ["probe.cjs", "secret.txt", "allowed.txt"].map((name) => join(folder, name));
    const child = launchConfined(wrapper, main, [allowed], { secret, allowed, port: server.address().port });
    return JSON.parse(await text(child.stdio[3]));
  }

  test("under Node's permissions has no environment, files or processes", async () => {
    expect(await probe(undefined)).toMatchObject({ ...CONFINED, sees: true, connect: true });
  });

  test.skipIf(!bubblewrap)("under bubblewrap also has no network, and the files are not there at all", async () => {
    expect(await probe(bubblewrap)).toEqual({ ...CONFINED, sees: false, connect: false });
  });
});

describe.skipIf(!bubblewrap)("choosing bubblewrap", () => {
  function standIn(script) {
    const folder = tempFolder({ bwrap: `#!/bin/sh\n${script}` });
    chmodSync(join(folder, "bwrap"), 0o755);
    return folder;
  }
  const BROKEN = 'echo "bwrap: No permissions to create new namespace" >&2; exit 1';

  test("one that fails is passed over for the next that works", async () => {
    const tides = supervised({ env: { PATH: standIn(BROKEN) + delimiter + process.env.PATH } }).add("tides", {});
    expect(await tides.run("ping")).toBe("pong");
    expect(tides.status()).toMatchObject({ confinement: "bubblewrap", crashes: 0 });
  });

  test.skipIf(findBubblewraps({}).length > 0)("with none that works, isolates run and the log says why", async () => {
    const { add, logs } = supervised({ env: { PATH: standIn(BROKEN) } });
    const all = [add("a", {}), add("b", {})];
    expect(await Promise.all(all.map((one) => one.run("ping")))).toEqual(["pong", "pong"]);
    expect(all.map((one) => one.status().confinement)).toEqual(["node-permissions", "node-permissions"]);
    expect(logs.filter((line) => /^warn: .*No permissions to create/.test(line))).toHaveLength(1);
  });

  test("once it has worked, a failure never leads to a host without it", async () => {
    const folder = standIn(`if [ -e "$0.used" ]; then ${BROKEN}; fi; : > "$0.used"; exec ${bubblewrap} "$@"`);
    const { add } = supervised({ env: { PATH: folder } });
    expect(await add("first", {}).run("ping")).toBe("pong");
    await expect(add("second", {}).run("ping")).rejects.toThrow(/could not start.*No permissions/);
  });
});

test.each([
  ["with", bubblewrap],
  ["without", undefined],
])("%s bubblewrap, a host whose guest cannot be stopped dies when the gateway is killed", async (_name, wrapper) => {
  const gateway = `
    import { Supervisor } from "./core/host/supervisor/supervisor.ts";
    import { IsolateRuntime } from "./core/host/isolate/isolate-runtime.ts";
    import { launchHost } from "./core/host/isolate/launch.ts";
    import { DEFAULT_LIMITS } from "./core/host/supervisor/runtime.ts";
    const wrapper = ${JSON.stringify(wrapper)};
    const limits = { ...DEFAULT_LIMITS, stallMs: 600000 };
    const launcher = { launch: () => ({ child: launchHost(wrapper, limits), wrapper }), worked() {}, failed: () => false };
    const supervisor = new Supervisor({ log: console, env: {}, runtime: new IsolateRuntime(console, {}, limits, launcher) });
    const script = "__clawLoad(async (publish) => publish(() => void setTimeout(() => [].includes.call({ length: 2 ** 50 }, 1))))";
    const spec = { id: "a", revision: "1", host: "own", loadScript: async () => script, activation: {}, broker: () => ({}) };
    await supervisor.use(spec, async () => console.log(String(supervisor.status()[0].pid)));`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", gateway], { cwd: INSTALL_ROOT, env: {} });
  onTestFinished(() => void child.kill("SIGKILL"));
  const pid = Number((await once(child.stdout, "data"))[0]);
  onTestFinished(() => void (isAlive(pid) && process.kill(pid, "SIGKILL")));
  expect(isAlive(pid)).toBe(true);
  child.kill("SIGKILL");
  await expect.poll(() => isAlive(pid)).toBe(false);
});

describe("a host that lies", () => {
  /** Starts an extension whose host writes these bytes and then waits, after one with an honest-looking silent host. */
  function hostSaying(bytes) {
    const scripts = [Buffer.alloc(0), bytes].map((said) => {
      const hex = Buffer.concat([encodeFrame({ channel: 0, json: '{"op":"pulse","rss":1}' }), said]).toString("hex");
      return `const pipe = new (require("node:net").Socket)({ fd: 3 }).resume(); pipe.write(Buffer.from("${hex}", "hex"));`;
    });
    const launch = () => ({
      child: launchConfined(undefined, join(tempFolder({ "host.cjs": scripts.shift() }), "host.cjs"), [], {}),
    });
    const runtime = new IsolateRuntime(recordingLog(), {}, DEFAULT_LIMITS, {
      launch,
      worked() {},
      failed: () => false,
    });
    onTestFinished(() => runtime.close());
    return [0, 1].map(() => {
      const heard = [];
      const events = { packet: ({ json }) => heard.push(json), problem() {}, died: (death) => heard.push(death) };
      runtime.start({ script: Promise.resolve(""), shared: false }, events);
      return heard;
    });
  }

  test("is heard only as its own extension, whatever it stamps", async () => {
    const [victim, liar] = hostSaying(
      Buffer.concat([1, 2].map((channel) => encodeFrame({ channel, json: `as ${channel}` }))),
    );
    await expect.poll(() => liar).toEqual(["as 1", { blame: "self", cause: expect.stringContaining("does not hold") }]);
    expect(victim).toEqual([]);
  });

  test.each([
    ["announces a 4 GB frame", Buffer.from("00000001ffffffff00000000", "hex"), /over the limit/],
    ["sends a report that is not JSON", encodeFrame({ channel: 0, json: "{" }), /broke the protocol/],
    [
      "blames another isolate",
      encodeFrame({ channel: 0, json: '{"op":"wedged","isolate":7,"text":"not me"}' }),
      /not me/,
    ],
  ])("is ended and blamed when it %s", async (_name, bytes, cause) => {
    const [victim, liar] = hostSaying(bytes);
    await expect.poll(() => liar).toEqual([{ blame: "self", cause: expect.stringMatching(cause) }]);
    expect(victim).toEqual([]);
  });
});

test("a sender over the message rate is paused and loses nothing; one under it is not paused", async () => {
  const [pipe, frames, errors] = [new PassThrough(), [], []];
  let pauses = 0;
  pipe.on("pause", () => pauses++);
  readFrames(
    pipe,
    { messagesPerSecond: 1000, bytesPerSecond: 1e9 },
    (frame) => frames.push(frame),
    (error) => errors.push(error),
  );
  const send = (count) => pipe.write(Buffer.concat(Array(count).fill(encodeFrame({ channel: 1, json: "{}" }))));
  send(100);
  await expect.poll(() => [frames.length, pauses]).toEqual([100, 0]);
  send(400);
  send(1);
  await expect.poll(() => frames.length).toBe(501);
  expect([pauses > 0, errors]).toEqual([true, []]);
});

test("V8 accepts the build's code cache under a host's flags", async () => {
  const guest = join(DIST, "guest.js");
  const script = `
    const [ivm, fs] = [require("isolated-vm"), require("node:fs")];
    require("./sdk/protocol/optimiser.ts").optimiseLate();
    const cachedData = new ivm.ExternalCopy(new Uint8Array(fs.readFileSync(process.argv[2])).buffer);
    const { cachedDataRejected } = new ivm.Isolate().compileScriptSync(fs.readFileSync(process.argv[1], "utf8"), { cachedData });
    console.log(JSON.stringify({ cachedDataRejected }));`;
  const args = ["--no-node-snapshot", "-e", script, guest, codeCachePath(readFileSync(guest))];
  const { stdout } = spawn(process.execPath, args, { cwd: INSTALL_ROOT, env: {} });
  expect(JSON.parse(await text(stdout))).toEqual({ cachedDataRejected: false });
});
