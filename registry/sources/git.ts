// A package in a git repository. Its files are read as objects and never checked out, so no hook, filter, attribute or
// submodule of it comes into play. The owner's own git config still applies, for the sake of private repositories.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { ClawError, errorCode } from "../../sdk/protocol/error.ts";
import { excerpt } from "../client/excerpt.ts";
import { isClutter } from "../package/archive.ts";
import {
  checkDistinct,
  digestOfFiles,
  LIMITS,
  MIB,
  overLimit,
  type PackedFile,
  packageRefusal,
  safePath,
  writePackage,
} from "../package/files.ts";
import { endTree } from "./end-tree.ts";
import {
  admitUnsigned,
  badSpec,
  checkExpected,
  type PackageSource,
  type SourceOptions,
  UNSIGNED,
  UNVERSIONED,
} from "./source.ts";
import { type GitSpec, REF } from "./spec.ts";

type Git = (args: string[], extra?: { input?: string; signal?: AbortSignal }) => Promise<Buffer>;

const DEADLINE_MS = 10 * 60_000;
const MAX_FETCH_BYTES = 512 * MIB;
const MAYBE_COMMIT = /^[0-9a-f]{7,64}$/;
const SETTINGS = [
  ...["core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false"],
  // What is fetched stays one pack, whose size can be watched.
  ...["fetch.unpackLimit=1", "http.lowSpeedLimit=1", "http.lowSpeedTime=60"],
].flatMap((setting) => ["-c", setting]);
/** The others could point git at another repository, as they do inside a hook. */
const KEPT_VARIABLES = /^(?!GIT_)|^GIT_(SSH|SSL|ASKPASS|CONFIG|EXEC_PATH)/;

/** Runs `work` with git in an empty repository, which is removed afterwards. */
async function withRepository<T>(
  url: string,
  { home }: SourceOptions,
  work: (git: Git, folder: string) => Promise<T>,
): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "claw-git-"));
  const env = {
    ...Object.fromEntries(Object.entries(home.env).filter(([name]) => KEPT_VARIABLES.test(name))),
    GIT_DIR: folder,
    GIT_ALLOW_PROTOCOL: `https:http:ssh:git${url.startsWith("file:") ? ":file" : ""}`,
    GIT_TERMINAL_PROMPT: "0",
  };
  const git: Git = async (args, { input, signal } = {}) => {
    signal?.throwIfAborted();
    const running = promisify(execFile)("git", [...SETTINGS, ...args], {
      maxBuffer: LIMITS.unpackedBytes + 8 * MIB,
      env,
      cwd: folder,
      encoding: "buffer",
    });
    running.child.stdin?.on("error", () => {}).end(input);
    // Git leaves its helpers running when it is stopped, and they would go on fetching.
    const stop = (): void => endTree(running.child);
    const deadline = setTimeout(stop, DEADLINE_MS);
    signal?.addEventListener("abort", stop);
    const ended = running.finally(() => {
      clearTimeout(deadline);
      signal?.removeEventListener("abort", stop);
    });
    const { stdout } = await ended.catch((error) => {
      if (signal?.aborted) throw signal.reason;
      if (errorCode(error) === "ENOENT") throw new ClawError("GIT_MISSING", `Fetching ${url} needs git`, "Install git");
      const said = excerpt(String(error.stderr), 400);
      throw new ClawError(
        "GIT_FAILED",
        `Cannot fetch ${url}: ${said || "git was stopped at its limit of time or size"}`,
      );
    });
    return stdout;
  };
  try {
    await git(["init", "--quiet", "--bare", "--template="]);
    return await work(git, folder);
  } finally {
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

async function fetchCommit(git: Git, repository: string, url: string, ref = "HEAD"): Promise<string> {
  const packs = join(repository, "objects", "pack");
  mkdirSync(packs, { recursive: true });
  const tooLarge = new AbortController();
  const watch = setInterval(() => {
    const sizes = readdirSync(packs).map((name) => statSync(join(packs, name), { throwIfNoEntry: false })?.size ?? 0);
    if (Math.max(...sizes) > MAX_FETCH_BYTES) tooLarge.abort(overLimit(`${MAX_FETCH_BYTES / MIB} MiB a repository`));
  }, 200);
  const fetch = (...args: string[]): Promise<Buffer> =>
    git(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", ...args], { signal: tooLarge.signal });
  let name = "FETCH_HEAD";
  try {
    await fetch("--depth=1", "--", url, ref).catch((error) => {
      // A server gives no commit by a shortened id, and some give none by id at all.
      if (errorCode(error) !== "GIT_FAILED" || !MAYBE_COMMIT.test(ref)) throw error;
      name = ref;
      return fetch("--", url, "refs/heads/*:refs/fetched/heads/*", "refs/tags/*:refs/fetched/tags/*");
    });
  } finally {
    clearInterval(watch);
  }
  const found = await git(["rev-parse", "--verify", "--quiet", `${name}^{commit}`]).catch(() => {
    throw new ClawError("GIT_FAILED", `${url} has no branch, tag or commit "${ref}"`);
  });
  return found.toString().trim();
}

async function readTree(
  git: Git,
  commit: string,
  subfolder: string,
): Promise<{ files: PackedFile[]; notes: string[] }> {
  const tree = `${commit}:${subfolder}`;
  const type = await git(["cat-file", "-t", tree]).catch(() => "");
  if (String(type).trim() !== "tree") throw packageRefusal(`it has no folder "${subfolder}"`, "Check the address");
  const lines = (await git(["ls-tree", "-r", "-l", "-z", tree]))
    .toString()
    .split("\0", LIMITS.entries + 2)
    .filter(Boolean);
  if (lines.length > LIMITS.entries) throw overLimit(`${LIMITS.entries} files and folders`);
  const entries = lines
    .map((line) => {
      const [, mode = "", id = "", size, name = ""] = /^(\d+) \w+ (\w+) +(\S+)\t(.*)$/s.exec(line) ?? [];
      return { mode, id, size: Number(size), path: safePath(name) };
    })
    .filter(({ path }) => !isClutter(path));
  const blobs = entries.filter(({ mode }) => mode.startsWith("100"));
  const others = entries.filter(({ mode }) => !mode.startsWith("100")).map(({ path }) => path);
  checkDistinct(blobs);
  if (blobs.reduce((sum, { size }) => sum + size, 0) > LIMITS.unpackedBytes) {
    throw overLimit(`${LIMITS.unpackedBytes / MIB} MiB unpacked`);
  }
  const output = await git(["cat-file", "--batch"], { input: blobs.map(({ id }) => `${id}\n`).join("") });
  // Each object is a line about it, its bytes and a newline.
  let next = 0;
  const files = blobs.map(({ path, mode, size }) => {
    const start = output.indexOf("\n", next) + 1;
    next = start + size + 1;
    return { path, bytes: output.subarray(start, start + size), isExecutable: mode === "100755" };
  });
  return {
    files,
    notes: others.length > 0 ? [`Links and submodules are left out: ${others.slice(0, 5).join(", ")}`] : [],
  };
}

/** Only the repository can say where in `feature/x/skills/tides` the branch ends. */
async function splitTreePath(
  url: string,
  treePath: string,
  options: SourceOptions,
): Promise<{ ref: string; subfolder: string }> {
  const [first = ""] = treePath.split("/");
  const patterns = [`refs/heads/${first}/*`, `refs/tags/${first}/*`];
  const listing = await withRepository(url, options, (git) => git(["ls-remote", "--", url, ...patterns]));
  const refs = [...listing.toString().matchAll(/\trefs\/\w+\/(.+)/g)].map(([, name]) => name);
  const ref = refs.find((name) => `${treePath}/`.startsWith(`${name}/`)) ?? first;
  if (!REF.test(ref)) throw badSpec(url, `"${ref}" is not a branch, tag or commit`);
  return { ref, subfolder: treePath.slice(ref.length + 1) };
}

export async function gitSource(spec: GitSpec, options: SourceOptions): Promise<PackageSource> {
  const { url, treePath } = spec;
  const { ref, subfolder } = treePath ? await splitTreePath(url, treePath, options) : spec;
  const specOf = (at: string | undefined): string => {
    const fragment = [at, subfolder && `path:${subfolder}`].filter(Boolean).join("::");
    return `${url.includes("://") ? "git+" : ""}${url}${fragment && `#${fragment}`}`;
  };
  const repository = url.replace(/\/?\.git$/, "");
  const label = subfolder ? `${subfolder} in ${repository}` : repository;
  return {
    ...UNVERSIONED,
    source: `git:${repository}${subfolder && `#${subfolder}`}`,
    label,
    name: basename(subfolder || repository.replace(":", "/")),
    spec: specOf(ref),
    async fetchInto(folder, alsoExpected) {
      admitUnsigned(label, options);
      options.onProgress?.(`Fetching ${url}`);
      return withRepository(url, options, async (git, scratch) => {
        const commit = await fetchCommit(git, scratch, url, ref);
        const { files, notes } = await readTree(git, commit, subfolder);
        const digest = digestOfFiles(files);
        checkExpected(label, { digest }, options.expect, alsoExpected);
        await writePackage(files, folder);
        return { digest, exact: specOf(commit), notes: [...notes, UNSIGNED] };
      });
    },
  };
}
