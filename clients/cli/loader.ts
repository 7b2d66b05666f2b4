// Built as dist/cli.js. It runs the script that holds the command, with the bytecode that earlier runs left. Node's compile
// cache holds only what V8 compiles before a module runs. This one is taken later, so it holds each function that was called.
import { withUsualFlags } from "../../sdk/protocol/optimiser.ts";

// An `import` of a built-in module would run all its lazy getters.
const { readFileSync, renameSync, writeFileSync } = process.getBuiltinModule("node:fs");
const { createRequire, getCompileCacheDir } = process.getBuiltinModule("node:module");
const { join } = process.getBuiltinModule("node:path");
const { Script } = process.getBuiltinModule("node:vm");
const { crc32 } = process.getBuiltinModule("node:zlib");

/** The smaller scripts, with the commands that each can run. claw.js has them all. */
const PARTS = {
  quick: /^(-V|--version|status|config get|(skills|plugins) list) /,
  gateway: /^gateway run /,
};
/** Saving holds up a running gateway, so it waits for the exit, except the first time: there may be no clean one. */
const SAVE_AFTER_MS = 5000;
/** To learn whether there is more to save costs a short command a fifth of its time, so only this share of them do. */
const SHARE_THAT_LOOK = 0.1;
const GROWTH_WORTH_SAVING = 1.02;
const CHECKSUM_BYTES = 4;

const [, , command, verb] = process.argv;
const name = Object.entries(PARTS).find(([, commands]) => commands.test(`${command} ${verb} `))?.[0] ?? "claw";
const filename = join(import.meta.dirname, `${name}.js`);
const source = readFileSync(filename);
const folder = getCompileCacheDir();
// Loading bytecode takes time too, so no quick command gets that of another.
const cacheFile = folder && join(folder, name === "quick" ? `quick ${command}` : name);

/** V8 itself would take a damaged cache, or that of another source of the same length. */
const checksum = (cache: Buffer): number => crc32(cache, crc32(source));

function readCache(): Buffer | undefined {
  try {
    const saved = readFileSync(cacheFile ?? "");
    const cache = saved.subarray(0, -CHECKSUM_BYTES);
    return saved.readUInt32LE(cache.length) === checksum(cache) ? cache : undefined;
  } catch {
    return undefined;
  }
}

function compile(): InstanceType<typeof Script> {
  const cachedData = readCache();
  // The build leaves only ASCII in it.
  const script = new Script(source.toString("latin1"), { filename, ...(cachedData && { cachedData }) });
  const known = script.cachedDataRejected ? 0 : (cachedData?.length ?? 0);
  if (!cacheFile) return script;
  const saveNow = (): void => withUsualFlags(() => save(script.createCachedData(), cacheFile, known));
  process.once("exit", () => {
    if (known === 0 || process.uptime() * 1000 > SAVE_AFTER_MS || Math.random() < SHARE_THAT_LOOK) saveNow();
  });
  if (known === 0) setTimeout(saveNow, SAVE_AFTER_MS).unref();
  return script;
}

function save(cache: Buffer, file: string, knownBytes: number): void {
  if (cache.length < knownBytes * GROWTH_WORTH_SAVING) return;
  const saved = Buffer.concat([cache, Buffer.alloc(CHECKSUM_BYTES)]);
  saved.writeUInt32LE(checksum(cache), cache.length);
  try {
    writeFileSync(`${file}.${process.pid}`, saved, { mode: 0o600 });
    renameSync(`${file}.${process.pid}`, file);
  } catch {
    // The next run compiles again.
  }
}

const bundle = { exports: {} as typeof import("./main.ts") };
compile().runInThisContext()(bundle, createRequire(filename), import.meta);
export const { main } = bundle.exports;
await main();
