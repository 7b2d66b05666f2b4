// The program that an install runs, in a container with no grants: settings in on standard input, a recording out.
import { Socket } from "node:net";
import { json } from "node:stream/consumers";
import { describeError } from "claw/sdk";
import { OUTPUT_FD } from "../sdk/protocol/node-guest.ts";
import type { LayerSettings, Recording } from "../sdk/protocol/openclaw-layer.ts";
import { loadPlugin, register } from "./api.ts";
import { describePlugin } from "./describe.ts";
import { host, lacks } from "./host.ts";
import { type Imports, importsIn, ownSources } from "./imports.ts";
import { knownModule } from "./sdk-modules.ts";

const MAX_NAMES = 8;
const troubles = new Set<string>();
const { exit } = process;

/** Reads all of its files, since some load only later. In TypeScript, a name such as `Api` is most likely a type's. */
function nameMissingImports(): void {
  const imports: Imports = new Map();
  for (const [file, source] of ownSources(host.rootDir)) {
    for (const [path, names] of importsIn(source)) {
      const values = [...names].filter((name) => !(/tsx?$/.test(file) && /^[A-Z]\w*[a-z]/.test(name)));
      if (values.length > 0 || names.size === 0) imports.set(path, new Set([...(imports.get(path) ?? []), ...values]));
    }
  }
  for (const [path, names] of imports) {
    const known = knownModule(path);
    const missing = [...names].filter((name) => known && !(name in known));
    const more = missing.length > MAX_NAMES ? ` and ${missing.length - MAX_NAMES} more` : "";
    if (!known) lacks(`the SDK path ${path}`);
    else if (missing.length > 0) lacks(`${missing.slice(0, MAX_NAMES).join(", ")}${more} of ${path}`);
  }
}

async function record(settings: LayerSettings): Promise<Omit<Recording, "troubles">> {
  try {
    const plugin = await loadPlugin(settings).finally(nameMissingImports);
    const failure = await register(plugin).then(() => undefined, describeError);
    return { ...(await describePlugin(plugin)), failure };
  } catch (error) {
    return { loadFailure: describeError(error) };
  }
}

// It has no network, workspace or gateway now, so only what it could never do is worth saying.
host.onTrouble = (text) => void (/claw grants add|socket to/.test(text) || troubles.add(text));
process.on("uncaughtException", (error) => console.error(error));
// Or Node would end while `register` waits for something that never comes.
setInterval(() => {}, 1000);
const recording = await record((await json(process.stdin)) as LayerSettings);
const output = new Socket({ fd: OUTPUT_FD, readable: false, writable: true });
output.write(JSON.stringify({ ...recording, troubles: [...troubles] }), () => exit(0));
