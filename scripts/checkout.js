// Brings a checkout's node_modules/ and dist/ up to date. It runs before any install, so it has no dependencies.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { say } from "../bin/launch.js";
import { withLock } from "../bin/lock.js";
import { CLI, COMPILE_CACHE, ROOT, SETUP, UNFINISHED } from "../bin/places.js";
import { requireProgram, runStep, searchPath } from "../bin/programs.js";

const SOURCE_FOLDERS = ["clients", "compat", "core", "extensions", "hooks", "registry", "scripts", "sdk", "skills"];
const SOURCES = [...SOURCE_FOLDERS, "package.json", "package-lock.json", "tsconfig.json"];
const LAST_BUILD = join(SETUP, "last-build");

/**
 * @typedef {object} LockedPackage
 * @property {string} [version]
 * @property {string} [integrity]
 * @property {boolean} [optional]
 * @property {string[]} [os]
 * @property {string[]} [cpu]
 * @property {string[]} [libc]
 */

/**
 * The environment for tools, in which `node` is the running one.
 * @returns {NodeJS.ProcessEnv}
 */
export function toolEnvironment() {
  return { ...process.env, PATH: [dirname(process.execPath), searchPath()].join(delimiter) };
}

/**
 * @param {string} path
 * @returns {Record<string, LockedPackage>}
 */
function readLock(path) {
  return JSON.parse(readFileSync(join(ROOT, path), "utf8")).packages;
}

/**
 * Tools ship their binaries as optional packages, one for each platform. This platform's are not optional to us.
 * @param {LockedPackage} locked
 * @returns {boolean}
 */
function isNeeded({ optional, os, cpu, libc }) {
  if (!optional) return true;
  if (!os?.includes(process.platform) || (cpu && !cpu.includes(process.arch))) return false;
  if (!libc) return true;
  const { header } = /** @type {{ header: { glibcVersionRuntime?: string } }} */ (process.report.getReport());
  return libc.includes(header.glibcVersionRuntime ? "glibc" : "musl");
}

/**
 * Compares the lock file with the record that npm writes at the end of an install, so one made by hand counts too.
 * @returns {boolean}
 */
function isInstalled() {
  const record = "node_modules/.package-lock.json";
  if (!existsSync(join(ROOT, record))) return false;
  const installed = readLock(record);
  return Object.entries(readLock("package-lock.json")).every(([path, locked]) => {
    if (path === "") return true;
    const present = existsSync(join(ROOT, path)) ? installed[path] : undefined;
    return present ? present.version === locked.version && present.integrity === locked.integrity : !isNeeded(locked);
  });
}

/** @returns {Promise<void>} */
async function install() {
  say("Installing dependencies");
  const npm = realpathSync(requireProgram("npm"));
  // npm leaves out optional packages that do not support the Node it runs on, so it has to run on this one.
  // It looks for the machine's settings beside its Node, so ask first where they usually are.
  const env = { ...process.env, PATH: searchPath() };
  const settings = execFileSync(npm, ["config", "get", "globalconfig"], { cwd: ROOT, env, encoding: "utf8" }).trim();
  const args = ["ci", "--ignore-scripts", "--include=dev", "--include=optional", "--no-audit", "--no-fund"];
  args.push("--globalconfig", settings);
  const options = { cwd: ROOT, env: toolEnvironment() };
  // A version manager's npm may be a shell script or a binary.
  await (npm.endsWith(".js") ? runStep(process.execPath, [npm, ...args], options) : runStep(npm, args, options));
}

/**
 * @param {string} path
 * @returns {string[]} A line for each file at or below the path.
 */
function describeFiles(path) {
  const stats = statSync(join(ROOT, path), { throwIfNoEntry: false });
  if (!stats) return [];
  if (!stats.isDirectory()) return [`${path} ${stats.size} ${stats.mtimeMs}`];
  return readdirSync(join(ROOT, path)).flatMap((name) => describeFiles(join(path, name)));
}

/**
 * Changes when a file is edited, added or removed. Comparing dates with dist/ would miss a removal, and the build
 * leaves unchanged outputs untouched.
 * @param {string[]} paths
 * @returns {string}
 */
function fingerprint(paths) {
  return createHash("sha256").update(paths.flatMap(describeFiles).join("\n")).digest("hex");
}

/** @returns {boolean} */
function isFresh() {
  if (!existsSync(LAST_BUILD) || existsSync(UNFINISHED)) return false;
  return readFileSync(LAST_BUILD, "utf8") === fingerprint(SOURCES) + fingerprint(["dist"]);
}

/** @returns {Promise<void>} */
async function build() {
  say("Building");
  // Taken first, so that an edit during the build counts as a change.
  const sources = fingerprint(SOURCES);
  if (!existsSync(CLI)) writeFileSync(UNFINISHED, "");
  await runStep(process.execPath, [join(ROOT, "scripts", "build.ts")], { cwd: ROOT, env: toolEnvironment() });
  // Chunks are named by their content, so entries for old ones would pile up.
  rmSync(COMPILE_CACHE, { recursive: true, force: true, maxRetries: 3 });
  writeFileSync(LAST_BUILD, sources + fingerprint(["dist"]));
  rmSync(UNFINISHED, { force: true });
}

/**
 * Installs dependencies if need be, and builds.
 * @param {"never" | "if-stale" | "always"} when When to build.
 * @returns {Promise<void>}
 */
export async function setUp(when) {
  const isReady = isInstalled() && (when === "never" || (when === "if-stale" && isFresh()));
  // Nothing is written when nothing is to do, so a built checkout may be read-only.
  if (isReady) return;
  await withLock(join(SETUP, "lock"), async () => {
    if (!isInstalled()) await install();
    if (when === "always" || (when === "if-stale" && !isFresh())) await build();
  });
}
