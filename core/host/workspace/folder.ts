// An open folder, and the one-name operations on it. None follows a link, whatever another process swaps meanwhile.
//
// Node has no openat(). On Linux, /proc/self/fd/N/name does the same: the kernel starts at the open folder.
// macOS has only whole paths. There O_NOFOLLOW_ANY makes each open refuse a link in any place, so no content is read or
// written outside. Its other calls take no such flag, so they run between two checks that the path still names this
// folder. A process that swaps a link in and back out between the two could misdirect that one call.
import { randomBytes } from "node:crypto";
import {
  closeSync,
  constants,
  type Dirent,
  type FSWatcher,
  fstatSync,
  lstatSync,
  openSync,
  readSync,
  type Stats,
  watch,
} from "node:fs";
import * as fs from "node:fs/promises";
import { basename, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { errorCode } from "../../../sdk/protocol/error.ts";
import { isHeld, isPinned } from "./pins.ts";

const { O_RDONLY, O_WRONLY, O_APPEND, O_CREAT, O_EXCL, O_TRUNC, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_NOCTTY } =
  constants;
const O_NOFOLLOW_ANY = 0x2000_0000;
const NO_LINKS = process.platform === "darwin" ? O_NOFOLLOW_ANY : O_NOFOLLOW;
const TO_READ = O_RDONLY | O_NONBLOCK | O_NOCTTY;
const SLICE_MS = 2;

/** An error shaped like Node's, so that one table puts both into words. */
export const failure = (code: string): Error => Object.assign(new Error(code), { code });

/** A `catch` handler that turns these errors into undefined. */
export function ignoring(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!codes.includes(errorCode(error) ?? "")) throw error;
  };
}

export class Folder {
  /** Absolute, with no link in it when it was opened. */
  readonly path: string;
  readonly #handle: fs.FileHandle;

  private constructor(path: string, handle: fs.FileHandle) {
    this.path = path;
    this.#handle = handle;
  }

  static async open(realPath: string): Promise<Folder> {
    return new Folder(realPath, await fs.open(realPath, O_RDONLY | O_DIRECTORY | NO_LINKS));
  }

  async enter(name: string): Promise<Folder> {
    return new Folder(join(this.path, name), await this.#open(name, O_RDONLY | O_DIRECTORY));
  }

  /** Opens a regular file. Does not block if a FIFO has taken its place. */
  async openFile(name: string): Promise<fs.FileHandle> {
    return this.#open(name, TO_READ);
  }

  lstat(name: string): Promise<Stats | undefined> {
    return this.#within((at) => fs.lstat(at(name)).catch(ignoring("ENOENT")));
  }

  lstatEach(names: string[]): Promise<(Stats | undefined)[]> {
    return this.#each(names, (path) => lstatSync(path));
  }

  /** Undefined for a link, and for whatever else is no regular file that `accepts` wants. */
  readEach(names: string[], accepts: (stats: Stats) => boolean): Promise<(Uint8Array | undefined)[]> {
    return this.#each(names, (path) => {
      const file = openSync(path, TO_READ | NO_LINKS);
      try {
        const stats = fstatSync(file);
        if (!stats.isFile() || !accepts(stats)) return undefined;
        const bytes = new Uint8Array(stats.size);
        return readSync(file, bytes) === stats.size ? bytes : undefined;
      } finally {
        closeSync(file);
      }
    });
  }

  /** Undefined when it is no longer a link. */
  readLink(name: string): Promise<string | undefined> {
    return this.#within((at) => fs.readlink(at(name)).catch(ignoring("ENOENT", "EINVAL")));
  }

  entries(limit = Number.POSITIVE_INFINITY): Promise<Dirent[]> {
    return this.#within(async (at) => {
      const entries: Dirent[] = [];
      for await (const entry of await fs.opendir(at("."), { bufferSize: 1024 })) {
        if (entries.push(entry) > limit) throw failure("TOO_MANY_ENTRIES");
      }
      return entries;
    });
  }

  /** Tells the name of each entry that changes, or none if the folder itself may have. It outlasts `close`. */
  watch(onEvent: (name?: string) => void): FSWatcher {
    const path = process.platform === "linux" ? `/proc/self/fd/${this.#handle.fd}/.` : this.path;
    // The folder's own events bear the last name of the path by which this process first watched it.
    const isItself = (name: string): boolean => name === "." || name === basename(this.path);
    const tell = (_: unknown, name: string | null): void => onEvent(name === null || isItself(name) ? undefined : name);
    return watch(path, { persistent: false }, tell).on("error", () => onEvent());
  }

  async makeFolder(name: string): Promise<void> {
    await this.#within((at) => fs.mkdir(at(name)).catch(ignoring("EEXIST")));
    await this.#sync();
  }

  async remove(name: string, isFolder: boolean): Promise<void> {
    if (isHeld(join(this.path, name))) {
      if (isFolder) throw failure("EBUSY");
      return this.#overwrite(name, (file) => file.utimes(0, 0));
    }
    await this.#within((at) => (isFolder ? fs.rmdir(at(name)) : fs.unlink(at(name))));
    await this.#sync();
  }

  /** Puts a file under `name` in one step that survives power loss. It takes its mode and owner from `like`. */
  async replace(name: string, like: Stats | undefined, fill: (file: fs.FileHandle) => Promise<void>): Promise<void> {
    const temporary = `.claw-${randomBytes(8).toString("hex")}.tmp`;
    const file = await this.#open(temporary, O_WRONLY | O_CREAT | O_EXCL, like ? 0o600 : 0o666);
    try {
      await fill(file);
      if (like) {
        // Only root may give a file away, and some file systems have neither owners nor modes.
        await file.chown(like.uid, like.gid).catch(ignoring("EPERM", "EINVAL", "ENOTSUP"));
        await file.chmod(like.mode & 0o777).catch(ignoring("EPERM", "ENOTSUP"));
      }
      await file.sync();
      if (isPinned(join(this.path, name)) && (await this.lstat(name))) {
        // The temporary file is then what a crash would leave to recover from.
        await this.#overwrite(name, fill);
        await this.#within((at) => fs.unlink(at(temporary))).catch(ignoring("ENOENT"));
      } else await this.#within((at) => fs.rename(at(temporary), at(name)));
    } catch (error) {
      await this.#within((at) => fs.unlink(at(temporary))).catch(() => {});
      throw error;
    } finally {
      await file.close();
    }
    await this.#sync();
  }

  /** False, with nothing written, for a file with other names too: the caller may not be allowed to change those. */
  async append(name: string, bytes: Uint8Array): Promise<boolean> {
    const file = await this.#open(name, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY, 0o666);
    try {
      const stats = await file.stat();
      if (!stats.isFile() || stats.nlink > 1) return false;
      await file.writeFile(bytes);
      await file.sync();
    } finally {
      await file.close();
    }
    await this.#sync();
    return true;
  }

  close(): Promise<void> {
    return this.#handle.close();
  }

  /**
   * Undefined for each that fails. It works in short slices on this thread: for a small file the way through the pool of
   * threads costs more than the work, and thousands of them would keep other sessions' files waiting there.
   */
  #each<Result>(names: string[], act: (path: string) => Result): Promise<(Result | undefined)[]> {
    return this.#within(async (at) => {
      const results: (Result | undefined)[] = [];
      while (results.length < names.length) {
        await setImmediate();
        const end = performance.now() + SLICE_MS;
        do {
          try {
            results.push(act(at(names[results.length] as string)));
          } catch {
            results.push(undefined);
          }
        } while (results.length < names.length && performance.now() < end);
      }
      return results;
    });
  }

  async #overwrite(name: string, fill: (file: fs.FileHandle) => Promise<void>): Promise<void> {
    const file = await this.#open(name, O_WRONLY | O_TRUNC);
    await fill(file)
      .then(() => file.sync())
      .finally(() => file.close());
  }

  async #sync(): Promise<void> {
    await this.#handle.sync().catch(ignoring("EINVAL", "ENOTSUP"));
  }

  async #open(name: string, flags: number, mode?: number): Promise<fs.FileHandle> {
    let handle: fs.FileHandle | undefined;
    try {
      return await this.#within(async (at) => {
        handle = await fs.open(at(name), flags | NO_LINKS, mode);
        return handle;
      });
    } catch (error) {
      await handle?.close();
      // The caller has just seen something else under this name.
      throw ["ELOOP", "ENOTDIR"].includes(errorCode(error) ?? "") ? failure("ESTALE") : error;
    }
  }

  async #within<Result>(act: (at: (name: string) => string) => Promise<Result>): Promise<Result> {
    if (process.platform === "linux") return act((name) => `/proc/self/fd/${this.#handle.fd}/${name}`);
    await this.#checkUnmoved();
    try {
      return await act((name) => join(this.path, name));
    } finally {
      await this.#checkUnmoved();
    }
  }

  async #checkUnmoved(): Promise<void> {
    const [opened, named] = await Promise.all([this.#handle.stat(), fs.lstat(this.path).catch(() => undefined)]);
    if (opened.dev !== named?.dev || opened.ino !== named.ino) throw failure("ESTALE");
  }
}
