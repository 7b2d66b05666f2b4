// Gives a Linux machine that has no container backend a private bubblewrap from conda-forge.

import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { Interrupted, messageOf, say } from "./launch.js";
import { BUBBLEWRAP, CLI, cacheFolder } from "./places.js";
import { recall, remember } from "./private-node.js";
import { findConda, findProgram, isProgram, searchPath } from "./programs.js";

/** So that a machine with no way to conda-forge does not wait for it at every start. */
const RETRY_AFTER_MS = 24 * 3_600_000;
const USER_SOCKETS = [".docker/run", ".docker/desktop", ".colima/default", ".orbstack/run", ".rd"];

/**
 * @param {string} conda
 * @param {string} prefix
 * @returns {Promise<void>}
 */
async function install(conda, prefix) {
  const { attempt, clearAttempts, fillFromConda } = await import("./install-node.js");
  const { withLock } = await import("./lock.js");
  await withLock(join(dirname(prefix), "lock"), async () => {
    if (isProgram(join(prefix, "bin", "bwrap"))) return;
    say(`Commands need bubblewrap or Docker, and neither is here. Installing bubblewrap in ${dirname(prefix)}`);
    clearAttempts(prefix);
    /** @type {(folder: string) => string} */
    const check = (folder) => execFileSync(join(folder, "bin", "bwrap"), ["--version"], { encoding: "utf8" }).trim();
    await attempt(prefix, (folder) => fillFromConda(conda, folder, "bubblewrap"), check);
  });
}

/**
 * The list of the core's docker-engine.ts, which this file cannot import. A test holds the two together.
 * @param {NodeJS.ProcessEnv} env
 * @returns {string[]}
 */
export function engineSockets({ HOME = homedir(), XDG_RUNTIME_DIR }) {
  const folders = ["/var/run", ...USER_SOCKETS.map((folder) => join(HOME, folder)), XDG_RUNTIME_DIR ?? []];
  return folders.flat().map((folder) => join(folder, "docker.sock"));
}

/**
 * Asks the CLI, since the config may include other files and name variables.
 * @returns {boolean}
 */
function configChoosesDocker() {
  const args = [CLI, "config", "get", "agents.defaults.sandbox", "--json"];
  try {
    const { backend, docker } = JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8", stdio: "pipe" }));
    return backend ? backend === "docker" : Boolean(docker.host);
  } catch {
    // The command itself will say what is wrong with the config.
    return false;
  }
}

/**
 * Many machines have only Docker's client.
 * @returns {boolean}
 */
function hasDockerEngine() {
  return Boolean(process.env.DOCKER_HOST || (engineSockets(process.env).some(existsSync) && findProgram("docker")));
}

/**
 * @param {boolean} evenWithDocker
 * @returns {Promise<string | undefined>}
 */
async function privateBubblewrap(evenWithDocker) {
  const prefix = join(cacheFolder(), BUBBLEWRAP);
  const program = join(prefix, "bin", "bwrap");
  if (isProgram(program)) return program;
  const failed = `${prefix}.failed`;
  const conda = evenWithDocker || !hasDockerEngine() ? findConda() : undefined;
  if (!conda || (existsSync(failed) && Date.now() - statSync(failed).mtimeMs < RETRY_AFTER_MS)) return undefined;
  // Once installed it would be preferred, and commands would leave the engine that the owner chose.
  if (!evenWithDocker && configChoosesDocker()) return undefined;
  try {
    mkdirSync(dirname(prefix), { recursive: true });
    await install(conda, prefix);
    rmSync(failed, { force: true });
    return program;
  } catch (error) {
    if (error instanceof Interrupted) throw error;
    say(`Could not install bubblewrap: ${messageOf(error)}. Commands are refused until it or Docker is installed`);
    try {
      writeFileSync(failed, "");
    } catch {
      // With no cache to write to, the attempt has cost nothing.
    }
    return undefined;
  }
}

/**
 * Puts the private bubblewrap on `PATH`, installing it first if need be. The gateway starts even if that fails.
 * @param {boolean} mayInstall
 * @param {boolean} evenWithDocker
 * @returns {Promise<void>}
 */
export async function provideBubblewrap(mayInstall, evenWithDocker) {
  const remembered = recall(BUBBLEWRAP);
  const program = remembered ?? (mayInstall ? await privateBubblewrap(evenWithDocker) : undefined);
  if (!program) return;
  if (!remembered) remember(BUBBLEWRAP, program);
  process.env.PATH = [searchPath(), dirname(program)].join(delimiter);
}
