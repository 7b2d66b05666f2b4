// Large uploads as files in the container's /tmp. Chromium reads one only when its form is sent, and never says when.
import { statfsSync } from "node:fs";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Upload } from "./tab.ts";

/** Chromium needs the rest. Its size follows the owner's limit on memory. */
function halfOfTmp(): number {
  const { blocks, bsize } = statfsSync(tmpdir());
  return (blocks * bsize) / 2;
}

export const sizeOf = (uploads: Upload[]): number => uploads.reduce((sum, { buffer }) => sum + buffer.length, 0);

export class UploadCopies {
  /** By folder, oldest first. */
  readonly #sizes = new Map<string, number>();
  readonly #room: number;

  constructor(room: number = halfOfTmp()) {
    this.#room = room;
  }

  /** The oldest make room. */
  async add(uploads: Upload[]): Promise<{ paths: string[]; remove(): Promise<void> }> {
    const folder = await mkdtemp(join(tmpdir(), "upload-"));
    this.#sizes.set(folder, sizeOf(uploads));
    for (const older of this.#sizes.keys()) {
      if (older === folder || this.#sizes.values().reduce((sum, size) => sum + size, 0) <= this.#room) break;
      await this.#remove(older);
    }
    const paths = await Promise.all(
      uploads.map(async ({ name, buffer }, at) => {
        await mkdir(join(folder, `${at}`));
        await writeFile(join(folder, `${at}`, name), buffer);
        return join(folder, `${at}`, name);
      }),
    );
    return { paths, remove: () => this.#remove(folder) };
  }

  async #remove(folder: string): Promise<void> {
    this.#sizes.delete(folder);
    await rm(folder, { recursive: true, force: true }).catch(() => {});
  }
}
