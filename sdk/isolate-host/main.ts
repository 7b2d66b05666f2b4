// The process that holds isolates. It has no secrets and decides nothing: it carries packets, stamping each with the
// isolate that sent it, and reports what it sees. Plain JavaScript can bring it down, so the gateway does not rely on it.
import { Socket } from "node:net";
import type ivm from "isolated-vm";
import { encodeFrame, type Frame, FrameReader } from "../protocol/framing.ts";
import { gatherWrites } from "../protocol/gather-writes.ts";
import {
  CONTROL_CHANNEL,
  type Code,
  type HostCommand,
  type HostReport,
  type HostSettings,
  PIPE_FD,
} from "../protocol/isolate-host.ts";
import { optimiseLate } from "../protocol/optimiser.ts";
import { GuestIsolate, type IsolateHost } from "./guest-isolate.ts";

const WATCH_MS = 50;
const REPORTED_GROWTH_BYTES = 16 * 1024 * 1024;
const PIPE_ROOM_BYTES = 1024 * 1024;

const settings: HostSettings = JSON.parse(process.argv[2] ?? "");
const pipe = new Socket({ fd: PIPE_FD });
const isolates = new Map<number, GuestIsolate>();
const addon = { exports: {} as { ivm: typeof ivm } };
process.dlopen(addon, settings.addon);
optimiseLate();

/** `process.exit()` would wait for a spinning guest. The first process of a namespace cannot signal itself, though. */
function die(): void {
  process.kill(process.pid, "SIGKILL");
  process.exit(1);
}

function write(frame: Frame): void {
  const encoded = encodeFrame(frame);
  gatherWrites(pipe);
  pipe.write(encoded);
}

const report = (message: HostReport): void => write({ channel: CONTROL_CHANNEL, json: JSON.stringify(message) });

let reportedRss = 0;
function pulse(): void {
  reportedRss = process.memoryUsage.rss();
  report({ op: "pulse", rss: reportedRss });
}

function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

let watcher: NodeJS.Timeout | undefined;
/** Runs only while a guest does. Time counts only as far as the process got the CPU, so a busy machine blames no one. */
function watch(): void {
  if (watcher) return;
  let [lastWall, lastCpu] = [process.uptime(), cpuMs()];
  watcher = setInterval(() => {
    const [wall, cpu] = [process.uptime(), cpuMs()];
    const running = [...isolates.values()].filter((isolate) => isolate.running).length;
    // The cap is for a tick that comes late, most of which may belong to an earlier turn.
    const share = Math.min((wall - lastWall) * 1000, (cpu - lastCpu) / running, 10 * WATCH_MS);
    [lastWall, lastCpu] = [wall, cpu];
    for (const isolate of isolates.values()) isolate.charge(share);
    if (process.memoryUsage.rss() > reportedRss + REPORTED_GROWTH_BYTES) pulse();
    if (running > 0) return;
    clearInterval(watcher);
    watcher = undefined;
  }, WATCH_MS);
}

let drained: Promise<void> | undefined;
function room(): Promise<void> | undefined {
  if (pipe.writableLength < PIPE_ROOM_BYTES) return undefined;
  drained ??= new Promise<void>((resolve) => pipe.once("drain", resolve)).then(() => {
    drained = undefined;
  });
  return drained;
}

const host: IsolateHost = { ivm: addon.exports.ivm, settings, room, watch };

function create(id: number, runtime: Code): GuestIsolate {
  return new GuestIsolate(host, runtime, {
    packet: (packet) => write({ ...packet, channel: id }),
    report: (op, text) => report({ op, isolate: id, text }),
    gone: () => isolates.delete(id),
  });
}

function obey(command: HostCommand, bytes: Uint8Array = new Uint8Array()): void {
  if (command.op === "ping") {
    for (const isolate of isolates.values()) isolate.checkRest();
    pulse();
  } else if (command.op === "create") isolates.set(command.isolate, create(command.isolate, { ...command, bytes }));
  else if (command.op === "load") isolates.get(command.isolate)?.load({ ...command, bytes });
  else isolates.get(command.isolate)?.dispose();
}

const reader = new FrameReader();
pipe.on("data", (chunk: Buffer) => {
  for (const frame of reader.read(chunk)) {
    if (frame.channel === CONTROL_CHANNEL) obey(JSON.parse(frame.json), frame.bytes);
    else isolates.get(frame.channel)?.deliver(frame);
  }
});
pipe.on("end", die).on("error", die);
process.on("uncaughtException", (error) => {
  console.error(error);
  die();
});
pulse();
