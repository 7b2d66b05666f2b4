// Built as dist/gateway.js. Node's compile cache holds only what V8 compiles before a module runs, which of a bundle is
// next to nothing. This one is taken later, so it also holds every function that the gateway has called by then.
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire, getCompileCacheDir } from "node:module";
import { join } from "node:path";
import { Script } from "node:vm";
import { crc32 } from "node:zlib";

/** Saving holds up a running gateway, so it waits for the exit, except the first time: there may be no clean one. */
const SAVE_AFTER_MS = 5000;
const GROWTH_WORTH_SAVING = 1.05;
const CHECKSUM_BYTES = 4;

const filename = join(import.meta.dirname, "gateway-bundle.js");
const source = readFileSync(filename);
const folder = getCompileCacheDir();
const cacheFile = folder && join(folder, "gateway");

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

function compile(): Script {
  const cachedData = readCache();
  const script = new Script(source.toString(), { filename, ...(cachedData && { cachedData }) });
  const known = script.cachedDataRejected ? 0 : (cachedData?.length ?? 0);
  if (!cacheFile) return script;
  const saveNow = (): void => save(script, cacheFile, known);
  process.once("exit", saveNow);
  if (known === 0) setTimeout(saveNow, SAVE_AFTER_MS).unref();
  return script;
}

function save(script: Script, file: string, knownBytes: number): void {
  const cache = script.createCachedData();
  if (cache.length < knownBytes * GROWTH_WORTH_SAVING) return;
  const saved = Buffer.concat([cache, Buffer.alloc(CHECKSUM_BYTES)]);
  saved.writeUInt32LE(checksum(cache), cache.length);
  try {
    writeFileSync(`${file}.${process.pid}`, saved, { mode: 0o600 });
    renameSync(`${file}.${process.pid}`, file);
  } catch {
    // A read-only install goes without.
  }
}

const bundle = { exports: {} as typeof import("./commands/gateway-run.ts") };
compile().runInThisContext()(bundle, createRequire(filename), import.meta);
export const { runGateway, runVerbAlone, withoutGateway } = bundle.exports;
