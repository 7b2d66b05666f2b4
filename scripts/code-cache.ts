// Reads scripts on standard input and writes V8's bytecode for them, running none of it. The build starts this with the
// V8 flags of an isolate host, because V8 turns down a cache that was made with others.
import { buffer } from "node:stream/consumers";
import { deserialize, serialize, setFlagsFromString } from "node:v8";
import ivm from "isolated-vm";
import { optimiseLate } from "../sdk/protocol/optimiser.ts";

function compile([source, filename]: [string, string]): Uint8Array {
  const isolate = new ivm.Isolate({ memoryLimit: 512 });
  // Left alone, V8 compiles a function at its first call, and the cache would hold next to nothing.
  setFlagsFromString("--no-lazy");
  isolate.compileScriptSync(source, { filename });
  setFlagsFromString("--lazy");
  // This finds the first compilation in the isolate's own cache, and stamps it with the usual flags.
  const options = { filename, produceCachedData: true };
  const { cachedData } = isolate.compileScriptSync(source, options) as ivm.CachedDataResult;
  const bytes = new Uint8Array(cachedData?.copy() ?? new ArrayBuffer(0));
  isolate.dispose();
  return bytes;
}

optimiseLate();
process.stdout.write(serialize(deserialize(await buffer(process.stdin)).map(compile)));
