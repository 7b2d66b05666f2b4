// Starts one container for a request, and sees that it got what was planned before any command runs in it.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { ClawError } from "../../../sdk/protocol/error.ts";
import { parseBind, parseSize } from "../../state/config/sandbox-values.ts";
import type { SandboxSettings } from "../../state/config/sections/sandbox.ts";
import { digestOf } from "../../state/digest.ts";
import type { Logger } from "../../state/log.ts";
import { type HomePaths, isInside } from "../../state/paths.ts";
import { realPathOf } from "../../state/real-path.ts";
import type { Backend, ContainerLimits, ContainerSpec } from "./backends/backend.ts";
import { Container } from "./container.ts";
import { DiskWatch } from "./disk-watch.ts";
import { copyFolder, homeFolder, safeName } from "./home-folder.ts";
import { type Layout, SKILL_ORIGINAL } from "./mounts/layout.ts";
import { changedWhileStarting, identify, Stage } from "./mounts/stage.ts";
import { newName } from "./names.ts";
import type { ContainerRequest } from "./request.ts";

export const CONTAINER_HOME = "/home/agent";

const MAX_TMP_BYTES = 2 ** 30;
const SET_UP_MS = 10 * 60_000;

export function limitsOf({ docker, diskGrowth }: SandboxSettings): ContainerLimits & { diskGrowthBytes: number } {
  const memoryBytes = parseSize(docker.memory);
  const tmpBytes = Math.min(MAX_TMP_BYTES, Math.floor(memoryBytes / 2));
  return {
    memoryBytes,
    processes: docker.pidsLimit,
    cpus: docker.cpus,
    tmpBytes,
    diskGrowthBytes: parseSize(diskGrowth),
  };
}

/** Where a container finds its home. Nothing is mounted in the home, where a link could lead the mount astray. */
export function homeTarget({ workspace, readOnly = [], folders = [], settings }: ContainerRequest): string {
  const targets = [
    ...(workspace ? [workspace.root, realPathOf(workspace.root)] : []),
    ...readOnly,
    ...folders.map(({ path }) => path),
    ...settings.docker.binds.flatMap((bind) => parseBind(bind)?.target ?? []),
  ];
  const isTaken = targets.some((target) => isInside(CONTAINER_HOME, target) || isInside(target, CONTAINER_HOME));
  return isTaken ? "/agent-home" : CONTAINER_HOME;
}

export async function launchContainer(
  backend: Backend,
  request: ContainerRequest,
  layout: Layout,
  { paths, log }: { paths: HomePaths; log: Logger },
): Promise<Container> {
  if (!backend.seesHost && (layout.workspace || layout.placements.length > 0)) {
    const message = "A Docker engine on another machine cannot see the workspace or any other folder of this one";
    throw new ClawError("REMOTE_ENGINE", message, 'Set sandbox.workspaceAccess to "none", or use a local engine');
  }
  const name = newName();
  const stage = new Stage(paths, name, log);
  const { diskGrowthBytes, ...limits } = limitsOf(request.settings);
  let container: Container;
  try {
    if (request.skill) mkdirSync(copyFolder(paths, request.homeKey), { recursive: true, mode: 0o700 });
    await stage.open(layout);
    const { mounts } = stage;
    const folder = homeFolder(paths, request.homeKey);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const home = { key: safeName(request.homeKey), folder, target: homeTarget(request) };
    const spec: ContainerSpec = { name, home, mounts, limits, hidden: layout.hidden };
    const written = [folder, ...mounts.filter(({ writable }) => writable).map(({ source }) => source)];
    const outermost = written.filter((path) => !written.some((other) => other !== path && isInside(other, path)));
    const disk = backend.seesHost ? new DiskWatch(outermost, diskGrowthBytes) : undefined;
    container = new Container({ running: await backend.start(spec), spec, stage, disk, network: request.network });
  } catch (error) {
    await stage.close();
    throw error;
  }

  try {
    const { home } = container.parts.spec;
    const targets = [...stage.expected.keys()];
    const params = {
      home: home.target,
      workspace: layout.workspace?.spelled,
      paths: [home.target, ...targets],
      links: request.links,
      isSkills: request.skill !== undefined,
      copy: request.skill && { from: SKILL_ORIGINAL, to: request.skill.root },
    };
    // No command has run yet, so the agent can still be believed. An engine in a virtual machine has other numbers.
    const [[homeSeen, ...seen]] = await Promise.all([container.ask("prepare", params), request.network.setUp()]);
    const canCompare = backend.name === "bubblewrap" || homeSeen === identify(home.folder);
    const wrong = targets.find((target, index) => canCompare && seen[index] !== stage.expected.get(target));
    if (wrong || !stage.isCurrent()) throw changedWhileStarting(wrong ?? "A mounted folder");
    return container;
  } catch (error) {
    await container.end("it could not be started");
    throw error;
  }
}

/** Only the home lasts, so the set-up command runs once for each home, and again when its text changes. */
export async function setUpHome(container: Container, command: string, env: Record<string, string>): Promise<void> {
  const { folder, target } = container.parts.spec.home;
  const record = `${folder}.set-up`;
  const done = digestOf(command, identify(folder));
  if (existsSync(record) && readFileSync(record, "utf8") === done) return;
  let output = "";
  const running = container.run({ argv: ["/bin/sh", "-c", command], cwd: target, env }, (bytes) => {
    output = `${output}${Buffer.from(bytes)}`.slice(-1000);
  });
  const timer = setTimeout(running.kill, SET_UP_MS);
  const { code, signal, lost } = await running.exit.finally(() => clearTimeout(timer));
  if (code === 0) return writeFileSync(record, done);
  const message = `sandbox.docker.setupCommand failed (${lost ?? signal ?? `exit code ${code}`}): ${output.trim()}`;
  throw new ClawError(
    "SETUP_FAILED",
    message,
    "It runs without root, for ten minutes at most, and can install only into the home",
  );
}
