import { open } from "node:fs/promises";
import * as Type from "typebox";
import { ignoring } from "../../core/host/workspace/folder.ts";
import { logFileOf } from "../../core/state/log.ts";
import { handler } from "./handler.ts";

const TailParams = Type.Object({
  cursor: Type.Optional(Type.Integer({ minimum: 0 })),
  limit: Type.Optional(Type.Integer({ minimum: 1, maximum: 5000 })),
  maxBytes: Type.Optional(Type.Integer({ minimum: 1, maximum: 1_000_000 })),
});

const NEWLINE = 0x0a;

/** The newest whole lines after `cursor`, which is the byte offset that the last call gave. */
export const tail = handler(TailParams, async ({ cursor = 0, limit = 500, maxBytes = 250_000 }, { services }) => {
  const file = logFileOf(services.paths, services.home.config.current().config.logging);
  const handle = await open(file).catch(ignoring("ENOENT"));
  if (!handle) return { file, cursor: 0, size: 0, lines: [], truncated: false, reset: cursor > 0 };
  try {
    const { size } = await handle.stat();
    const read = async (from: number, to: number): Promise<Buffer> => {
      const { buffer, bytesRead } = await handle.read(Buffer.alloc(to - from), 0, to - from, from);
      return buffer.subarray(0, bytesRead);
    };
    const isLineStart = async (at: number): Promise<boolean> => at === 0 || (await read(at - 1, at))[0] === NEWLINE;
    // A cursor that is at the start of no line is from before the file was rotated.
    const reset = cursor > size || !(await isLineStart(cursor));
    const wanted = reset ? 0 : cursor;
    const start = Math.max(wanted, size - maxBytes);
    const bytes = await read(start, size);
    const end = bytes.lastIndexOf(NEWLINE) + 1;
    const all = bytes
      .toString("utf8", 0, end)
      .split("\n")
      .slice((await isLineStart(start)) ? 0 : 1, -1);
    // A secret may have become known since its line was written.
    const lines = all.slice(-limit).map((line) => services.scrubber.text(line));
    const truncated = start > wanted || all.length > limit;
    return { file, cursor: end > 0 ? start + end : wanted, size, lines, truncated, reset };
  } finally {
    await handle.close();
  }
});
