// Gets a staged package its node_modules. npm runs in a container that can only read registries. It runs no script,
// but for a native build that the owner has agreed to.
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { readPackage } from "../../core/host/catalogue/manifest.ts";
import { Containers } from "../../core/host/container/containers.ts";
import { homeFolder } from "../../core/host/container/home-folder.ts";
import { thirdPartySettings } from "../../core/host/exec/agent-container.ts";
import type { Home } from "../../core/host/home.ts";
import { ContainerProxy } from "../../core/host/proxy/container-proxy.ts";
import { resolveAgent } from "../../core/state/agents.ts";
import { ClawError, errorCode } from "../../sdk/protocol/error.ts";
import { copyFolder } from "../package/copy-folder.ts";
import { removeHomeFolder } from "./homes.ts";
import type { Release } from "./ledger.ts";
import { isAnotherProcess, scratchName } from "./shelf.ts";
import { openGate } from "./standalone-gate.ts";

type Progress = (line: string) => void;

/** A script that runs in a copy of the package, and the package.json that the copy has. */
interface Job {
  script: string;
  manifest: object;
  /** What is taken back from the copy. */
  results: string[];
}

const DEADLINE_MS = 10 * 60_000;
const NPM_LOCKS = ["npm-shrinkwrap.json", "package-lock.json"];
const OTHER_LOCKS = ["pnpm-lock.yaml", "bun.lock", "bun.lockb"];
const BY_HAND = "run `npm install --omit=dev --ignore-scripts` in its folder and install again";
/** A package's .npmrc could name programs to run. Its package.json comes on standard input. */
const PREPARE = `cp -R "$1" "$HOME/package" && cd "$HOME/package" && rm -f .npmrc package.json && cat >package.json`;
const QUIET = "--omit=dev --no-audit --no-fund --loglevel=http --color=false --fetch-retry-mintimeout=1000";
/** Some versions of npm run `prepare` for a git or folder dependency in spite of the first. */
const NO_SCRIPTS = "--ignore-scripts --script-shell=/bin/true --git=/bin/false";
/** node-gyp cannot download Node's headers from there, so it gets those that came with the container's Node. */
const BUILD = `export npm_config_nodedir="$(node -p 'path.resolve(process.execPath, "../..")')" && exec npm rebuild`;

const homeKeyOf = (folder: string): string => `install ${basename(folder)}`;

const failure = (why: string, remedy: string): ClawError =>
  new ClawError("DEPENDENCIES_FAILED", `its dependencies could not be installed: ${why}`, remedy);

async function runNpm(home: Home, folder: string, principal: string, job: Job, tell: Progress): Promise<void> {
  const homeKey = homeKeyOf(folder);
  const { config } = home.config.current();
  const settings = thirdPartySettings(resolveAgent(config, home.paths));
  const gate = openGate(home);
  const complaints = new Set<string>();
  const network = new ContainerProxy({ gate, home }).networkFor({
    grant: () => ({ principal, net: [], secrets: [], abilities: ["packages"], packages: true }),
    // Without its remedy: no grant would reach this container.
    onRefusal: (text) => complaints.add(text.replace(/\. claw grants add .*/, "")),
  });
  const output = new PassThrough();
  createInterface({ input: output }).on("line", (line) => {
    const [, downloaded] = /^npm http fetch GET 200 \S+\/([^/\s]+)\.tgz/.exec(line) ?? [];
    const [, complaint] = /^(?:npm error|sh:|cp:) (?!A complete log)(.+)/.exec(line) ?? [];
    if (downloaded) tell(`  ${downloaded}`);
    if (complaint && complaints.size < 8) complaints.add(complaint.slice(0, 300));
  });

  const containers = new Containers({ home, log: { debug() {}, info() {}, warn: tell, error: tell } });
  try {
    const request = { principal, sessionKey: "install", homeKey, settings, network, readOnly: [folder], env: {} };
    const argv = ["/bin/sh", "-c", `${PREPARE} && ${job.script}`, "sh", folder];
    const npm = await containers.start(request, { argv, cwd: "/", env: {}, keepsInput: true }, (bytes) =>
      output.write(bytes),
    );
    const timer = setTimeout(() => complaints.add("it took over ten minutes") && npm.kill(), DEADLINE_MS);
    // If it has ended already, its exit says why.
    await npm.write(Buffer.from(JSON.stringify(job.manifest)), true).catch(() => {});
    const { code, signal, limit, lost } = await npm.exit.finally(() => clearTimeout(timer));
    if (code === 0) return;
    const ending = limit
      ? `npm reached the limit on ${limit}`
      : (lost ?? `npm ended with ${signal ?? `exit code ${code}`}`);
    throw failure(
      [ending, ...complaints].join("\n"),
      `Only registries can be reached from there. For others, ${BY_HAND}`,
    );
  } catch (error) {
    if (error instanceof ClawError && errorCode(error) !== "DEPENDENCIES_FAILED") {
      throw failure(error.message, error.remedy ? `${error.remedy}. Or ${BY_HAND}` : `Try again, or ${BY_HAND}`);
    }
    throw error;
  } finally {
    await containers.close();
    gate.close();
  }
}

/** Removes the homes of this process's installs, and of those that were killed. */
async function sweepHomes(homes: string): Promise<void> {
  for (const name of existsSync(homes) ? readdirSync(homes) : []) {
    const pid = /^install-scratch-(\d+)-/.exec(name)?.[1];
    if (pid && !isAnotherProcess(Number(pid))) await removeHomeFolder(join(homes, name));
  }
}

/** Gives the checked copy of what the job left. Call inside `withStaged`, which clears that scratch folder away. */
async function runJob(home: Home, folder: string, principal: string, job: Job, tell: Progress): Promise<string> {
  const used = homeFolder(home.paths, homeKeyOf(folder));
  try {
    await runNpm(home, folder, principal, job, tell);
    // No process of the container is left, so what it made can no longer change.
    const made = join(realpathSync(used), "package");
    if (realpathSync(made) !== made) throw failure("a link took the place of its folder", `Try again, or ${BY_HAND}`);
    const checked = join(dirname(folder), scratchName());
    mkdirSync(checked, { mode: 0o700 });
    await copyFolder(made, checked).catch((error) => {
      if (!(error instanceof ClawError)) throw error;
      const why = error.message.replace(`Cannot install ${made}: `, "with its dependencies, ");
      throw new ClawError(error.code, why, error.remedy);
    });
    // There is no node_modules if all were optional and for other systems.
    for (const name of job.results.filter((result) => existsSync(join(checked, result)))) {
      rmSync(join(folder, name), { recursive: true, force: true });
      renameSync(join(checked, name), join(folder, name));
    }
    return checked;
  } finally {
    await sweepHomes(dirname(used));
  }
}

function withoutOpenClaw({ dependencies }: Record<string, unknown>): object {
  const hosts = ["openclaw", "clawdbot", "moltbot"];
  const wanted = Object.entries(Object(dependencies)).filter(([name]) => !hosts.includes(name));
  return { dependencies: Object.fromEntries(wanted) };
}

/** For a package with no lock file of its own, follows `locked` if given, and gives the versions that npm chose. */
export async function installDependencies(
  home: Home,
  folder: string,
  principal: string,
  { locked, tell, isOpenClaws }: { locked?: Release["dependencies"]; tell: Progress; isOpenClaws?: boolean },
): Promise<Release["dependencies"]> {
  const own = NPM_LOCKS.find((name) => existsSync(join(folder, name)));
  const foreign = own ? undefined : OTHER_LOCKS.find((name) => existsSync(join(folder, name)));
  tell(`Downloading its dependencies in a container, by ${own ?? (locked ? "claw's lock file" : "package.json")}`);
  if (foreign) tell(`npm cannot read ${foreign}, so the versions may differ from it`);
  const whole = readPackage(folder);
  // npm looks up even what it leaves out, and the peer of an extension is claw.
  const manifest = own ? whole : { ...whole, devDependencies: undefined, peerDependencies: undefined };
  // The layer stands in for OpenClaw, which would otherwise come whole, also as the peer of a dependency.
  if (isOpenClaws && !own) Object.assign(manifest, withoutOpenClaw(whole));
  const lent = !own && locked ? join(folder, "package-lock.json") : undefined;
  if (lent) writeFileSync(lent, JSON.stringify({ lockfileVersion: 3, packages: locked }), { flag: "wx" });
  // The other machine may use another mirror.
  const command = own || lent ? "ci" : "install --omit-lockfile-registry-resolved";
  const peers = isOpenClaws ? "--legacy-peer-deps" : "";
  const job = { script: `exec npm ${command} ${peers} ${QUIET} ${NO_SCRIPTS}`, manifest, results: ["node_modules"] };
  const checked = await runJob(home, folder, principal, job, tell);
  if (lent) rmSync(lent);
  return own ? undefined : JSON.parse(readFileSync(join(checked, "package-lock.json"), "utf8")).packages;
}

/** Runs the install scripts of a package and of its dependencies. Only what they leave in these two folders is kept. */
export async function buildNativeParts(home: Home, folder: string, principal: string, tell: Progress): Promise<void> {
  tell("Building its native parts in a container");
  const job = { script: `${BUILD} ${QUIET}`, manifest: readPackage(folder), results: ["node_modules", "build"] };
  await runJob(home, folder, principal, job, tell);
}
