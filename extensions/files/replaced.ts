// Recoverable copies of the files that a call replaces or deletes.
import { errorCode, type FileInfo, type Workspace } from "claw/sdk";

/** The second serves a workspace whose `.claw` is claw's own home. Both may hold memory, so groups get the third. */
const FOLDERS = [".claw/replaced", ".claw-replaced", ".claw-replaced-in-public"];
const MAX_COPIES = 100;
const MAX_BYTES = 256 * 1024 * 1024;
/** Time, a random tag, size and the file's own name. With the size in the name, one listing is enough for pruning. */
const COPY_NAME = /^\d{8}T\d{9}Z-[0-9a-f]{4}-(\d+)B-/;

/** Copies that an unfinished call may still need for undoing its work. */
const inUse = new Set<string>();
let lastTime = 0;

function nameCopy({ relativePath, size }: FileInfo): string {
  lastTime = Math.max(Date.now(), lastTime + 1);
  const time = new Date(lastTime).toISOString().replace(/[-:.]/g, "");
  // The end of the name, which has its type; 50 characters always fit in the 255 bytes that a name may have.
  const name = [...relativePath.slice(relativePath.lastIndexOf("/") + 1)].slice(-50).join("");
  return `${time}-${crypto.randomUUID().slice(0, 4)}-${size}B-${name}`;
}

export class Copies {
  readonly #workspace: Workspace;
  readonly #made: string[] = [];
  #folder: string | undefined;

  private constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  /** Runs one call's work, then drops the oldest copies of earlier calls. */
  static async during<Result>(workspace: Workspace, work: (copies: Copies) => Promise<Result>): Promise<Result> {
    const copies = new Copies(workspace);
    try {
      return await work(copies);
    } finally {
      // Failing to tidy up does not undo the work, and the next call tries again.
      await copies.#prune().catch(() => {});
      for (const path of copies.#made) inUse.delete(path);
    }
  }

  /** Answers with the copy's path. Undefined for a run that may write files but not protected ones, as copies are. */
  async keep(file: FileInfo): Promise<string | undefined> {
    this.#folder ??= await this.#prepareFolder();
    if (!this.#folder) return undefined;
    const path = `${this.#folder}/${nameCopy(file)}`;
    this.#made.push(path);
    inUse.add(path);
    return this.#workspace.copy(`./${file.relativePath}`, path).then(() => path, unlessProtected);
  }

  async #prepareFolder(): Promise<string | undefined> {
    for (const folder of FOLDERS) {
      try {
        const ignoreFile = `${folder}/.gitignore`;
        if (!(await this.#workspace.stat(ignoreFile))) await this.#workspace.write(ignoreFile, "*\n");
        return folder;
      } catch (error) {
        const isClosed = ["OUT_OF_REACH", "PRIVATE_FILE"].includes(errorCode(error) ?? "");
        if (!isClosed || folder === FOLDERS.at(-1)) return unlessProtected(error);
      }
    }
    return undefined;
  }

  async #prune(): Promise<void> {
    if (!this.#folder) return;
    let copies = 0;
    let bytes = 0;
    for (const { name } of (await this.#workspace.list(this.#folder)).reverse()) {
      const size = COPY_NAME.exec(name)?.[1];
      if (size === undefined) continue;
      copies += 1;
      bytes += Number(size);
      const path = `${this.#folder}/${name}`;
      if ((copies > MAX_COPIES || bytes > MAX_BYTES) && !inUse.has(path)) await this.#workspace.remove(path);
    }
  }
}

function unlessProtected(error: unknown): undefined {
  if (errorCode(error) !== "PROTECTED_FILE") throw error;
}

export function describeCopy(path: string | undefined): string {
  return path ? `The old content is kept in ${path}` : "No copy was kept, as this run may not write protected files";
}
