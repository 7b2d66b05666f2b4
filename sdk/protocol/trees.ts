// Many files at once: walking folders, following their changes, and reading in bulk.
import * as Type from "typebox";
import { Handle, Name, Path, trusted } from "./parts.ts";

export interface WalkedFile {
  /** The path that was asked for, as it was written, then the names below it with `/` between them. */
  path: string;
  size: number;
  modifiedAt: number;
  /** Differs after any write or replacement, even one that keeps the size and the date. */
  stamp: string;
}

export interface Walked {
  files: WalkedFile[];
  /** Those of the paths asked for that may not be read. One that does not exist is not among them. */
  refused: { path: string; message: string }[];
}

export interface Changes extends Walked {
  /** Pass it to the next `watch`. It may be used more than once, and from another call. */
  cursor: string;
  /** `files` is all that there is, since the cursor was absent or too old. Otherwise it is what is new or changed. */
  isWhole: boolean;
  removed: string[];
}

export interface WalkOptions {
  /** Only the files whose names end so, in any letter case. */
  suffix?: string | undefined;
}

export interface WatchOptions extends WalkOptions {
  cursor?: string | undefined;
  /** While nothing has changed, waits up to this long. */
  waitMs?: number | undefined;
}

const walking = { handle: Handle, paths: Type.Array(Path, { maxItems: 100 }), suffix: Type.Optional(Name) };

export const TREE_METHODS = {
  "workspace.walk": { params: Type.Object(walking), result: trusted<Walked>() },
  "workspace.watch": {
    params: Type.Object({
      ...walking,
      cursor: Type.Optional(Name),
      waitMs: Type.Optional(Type.Number({ minimum: 0 })),
    }),
    result: trusted<Changes>(),
  },
  /** Answers for as many of the paths as fit, with their contents end to end. Null is the size of one not read. */
  "workspace.readMany": {
    params: Type.Object({ handle: Handle, paths: Type.Array(Path, { maxItems: 500 }) }),
    result: trusted<{ sizes: (number | null)[]; bytes: Uint8Array }>(),
  },
} as const;
