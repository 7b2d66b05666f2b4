// The part of `call.workspace` that deals with many files at once.
import type { Workspace } from "../extension.ts";
import { broker } from "./connection.ts";

const PATHS_AT_ONCE = 500;

export function createTrees(handle: string, signal: AbortSignal): Pick<Workspace, "walk" | "watch" | "readMany"> {
  return {
    walk: (paths, options) => broker.call("workspace.walk", { ...options, handle, paths }, { signal }),
    watch: (paths, options) => broker.call("workspace.watch", { ...options, handle, paths }, { signal }),
    async readMany(all) {
      const contents: (Uint8Array | null)[] = [];
      while (contents.length < all.length) {
        const paths = all.slice(contents.length, contents.length + PATHS_AT_ONCE);
        const { sizes, bytes } = await broker.call("workspace.readMany", { handle, paths }, { signal });
        let offset = 0;
        for (const size of sizes) {
          contents.push(size === null ? null : bytes.subarray(offset, offset + size));
          offset += size ?? 0;
        }
      }
      return contents;
    },
  };
}
