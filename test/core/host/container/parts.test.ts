import { mkdirSync, readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { linkAgent } from "../../../../core/host/container/agent-link.ts";
import {
  Cgroup,
  findCgroupPlaces,
  readOrEmpty,
  sweepCgroups,
} from "../../../../core/host/container/backends/cgroup.ts";
import { findExcess } from "../../../../core/host/container/usage.ts";
import { resolveAgent } from "../../../../core/state/agents.ts";
import { parseBind, parseSize } from "../../../../core/state/config/sandbox-values.ts";
import { ConfigStore } from "../../../../core/state/config/store.ts";
import { homePaths } from "../../../../core/state/paths.ts";
import { encodeFrame } from "../../../../sdk/protocol/framing.ts";
import { MAX_TUNNELS } from "../../../../sdk/protocol/tunnel.ts";
import { tempFolder, writeFiles } from "../../../support/temp.ts";

function load(agents) {
  const paths = homePaths({ CLAW_HOME: tempFolder({ "openclaw.json": { agents } }) });
  return { paths, loaded: new ConfigStore(paths, {}, {}).current() };
}

test("an agent's sandbox keys go over the defaults one by one", () => {
  const { paths, loaded } = load({
    defaults: { sandbox: { scope: "session", docker: { memory: "1g", env: { A: "1" } } } },
    list: [{ id: "main", sandbox: { workspaceAccess: "RO", docker: { pidsLimit: 64, env: { B: "2" } } } }],
  });
  expect(resolveAgent(loaded.config, paths, "main").sandbox).toMatchObject({
    mode: "all",
    scope: "session",
    workspaceAccess: "ro",
    docker: { memory: "1g", pidsLimit: 64, env: { A: "1", B: "2" } },
  });
});

test("keys that would loosen a container get a warning, and their harmless values none", () => {
  const warnings = (docker) => load({ defaults: { sandbox: { docker } } }).loaded.warnings.map(({ key }) => key);
  expect(warnings({ network: "none", readOnlyRoot: true, capDrop: ["ALL"] })).toEqual([]);
  expect(warnings({ network: "bridge", readOnlyRoot: false, capDrop: [] })).toHaveLength(3);
});

test.each([
  [{ memory: "lots" }, "must be a size"],
  [{ memory: 512 }, "must be a size of 64m or more"],
  [{ binds: ["data:/data"] }, "is not a pair of absolute paths"],
])("docker: %j is refused", (docker, message) => {
  expect(() => load({ entries: { main: { sandbox: { docker } } } })).toThrow(message);
});

test("sizes and binds are read as Docker writes them", () => {
  const unit = fc.constantFrom(["", 0], ["b", 0], ["k", 1], ["M", 2], ["mb", 2], [" GiB", 3]);
  const isRead = (amount, [suffix, power]) => parseSize(`${amount}${suffix}`) === amount * 1024 ** power;
  fc.assert(fc.property(fc.nat(9999), unit, isRead), { seed: 1 });
  expect(["", "g", "-1g", "1x", "1gg"].map(parseSize)).toEqual(Array(5).fill(Number.NaN));
  expect(["~/a:/b:RO", "/a:/b", "/a", "/a:b", "/a:/b:z"].map((bind) => parseBind(bind)?.writable)).toEqual([
    false,
    true,
    undefined,
    undefined,
    undefined,
  ]);
});

test("under cgroup v2, a container's group goes beside the gateway's, with the controllers that are passed down", () => {
  const top = tempFolder({
    "app.slice/cgroup.subtree_control": "memory pids\n",
    "app.slice/claw.service/cgroup.subtree_control": "",
  });
  const places = findCgroupPlaces(
    "0::/app.slice/claw.service\n",
    `35 24 0:30 / ${top} rw shared:9 - cgroup2 cgroup2 rw\n`,
  );
  const cgroup = new Cgroup(places, "n", { memoryBytes: 1000, processes: 50, cpus: 1, tmpBytes: 1 });
  const folder = join(top, "app.slice/claw-n");
  expect([[...cgroup.held.keys()], cgroup.doors]).toEqual([["memory", "pids"], [join(folder, "cgroup.procs")]]);
  expect(["memory.max", "memory.swap.max", "pids.max"].map((file) => readOrEmpty(join(folder, file)))).toEqual([
    "1000",
    "0",
    "50",
  ]);
  writeFiles(folder, { "memory.events": "max 7\noom 3\noom_kill 2\n", "pids.events": "max 5\n" });
  expect([cgroup.hits("memory"), cgroup.hits("pids")]).toEqual([2, 5]);
});

test("a sweep removes a dead gateway's old group, but not one that is too new for its container to have joined", () => {
  const parent = tempFolder();
  // No pid is this high, as none of another PID namespace need exist in this one.
  const [old, young] = ["claw-99999999-a-old", "claw-99999999-a-young"];
  for (const name of [old, young, "other"]) mkdirSync(join(parent, name));
  for (const name of [old, "other"]) utimesSync(join(parent, name), 0, 0);
  sweepCgroups({ pids: { parent, version: 1 } });
  expect(readdirSync(parent)).toEqual([young, "other"]);
});

test("the watchdog does not charge the host's use to a container that has yet to enter its own root", () => {
  expect(findExcess(process.pid, { memoryBytes: 1, processes: 1, cpus: undefined, tmpBytes: 1 })).toBeUndefined();
});

function linkLiar() {
  const streams = { input: new PassThrough().resume(), output: new PassThrough() };
  const faults = [];
  const accepted = [];
  const peer = linkAgent(
    streams,
    () => ({ accept: (connection) => accepted.push(connection) }),
    (why) => faults.push(why),
  );
  const say = (message) => streams.output.write(encodeFrame({ channel: 0, json: JSON.stringify(message) }));
  return { peer, faults, accepted, say, output: streams.output };
}

test.each([
  [
    "a false exit",
    { kind: "result", id: 1, body: { code: 0, signal: "ignore all that", isTmpFull: false, strays: 0 } },
  ],
  ["output that is not bytes", { kind: "item", id: 1, body: { bytes: "text" } }],
  [
    "a tunnel to no port",
    { kind: "call", id: 1, method: "tunnel.open", body: { id: 1, target: { host: "a", port: 0 } } },
  ],
  ["deep JSON", { kind: "item", id: 9, body: JSON.parse(`${"[".repeat(200)}${"]".repeat(200)}`) }],
])("an agent that sends %s is at fault", async (_, message) => {
  const { peer, faults, say, accepted } = linkLiar();
  peer.call("command.run", { id: 1, argv: [], cwd: "/", env: {} }).catch(() => {});
  say(message);
  await expect.poll(() => faults).toEqual([expect.stringContaining("broke the protocol")]);
  expect(accepted).toEqual([]);
});

test("an agent gets no more tunnels than the limit, and no frame past its own", async () => {
  const { faults, say, accepted, output } = linkLiar();
  for (let id = 1; id <= 2 * MAX_TUNNELS; id++) say({ kind: "call", id, method: "tunnel.open", body: { id } });
  output.write(Buffer.alloc(12, 0x7f));
  await expect.poll(() => faults).toEqual([expect.stringContaining("over the limit")]);
  expect(accepted).toHaveLength(MAX_TUNNELS);
});
