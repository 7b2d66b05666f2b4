// The real OpenCode, from its makers' package for this platform. It is 80 MB, so it is no dependency: the first test
// run fetches it into claw's cache.
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { cacheFolder } from "../../bin/places.js";

const VERSION = "1.19.5";
/** The baseline build runs without AVX2. */
const PACKAGE = `opencode-${process.platform}-${process.arch}${process.arch === "x64" ? "-baseline" : ""}`;
const run = promisify(execFile);

export async function opencodeProgram() {
  const folder = join(cacheFolder(), `${PACKAGE}-${VERSION}`);
  if (!existsSync(folder)) {
    mkdirSync(cacheFolder(), { recursive: true });
    const cwd = mkdtempSync(`${folder}.`);
    try {
      await run("npm", ["pack", "--ignore-scripts", `${PACKAGE}@${VERSION}`], { cwd });
      await run("tar", ["xzf", `${PACKAGE}-${VERSION}.tgz`], { cwd });
      if (!existsSync(folder)) renameSync(join(cwd, "package"), folder);
    } finally {
      rmSync(cwd, { recursive: true });
    }
  }
  return join(folder, "bin", "opencode");
}
