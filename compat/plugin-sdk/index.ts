// The modules under `openclaw/plugin-sdk`. OpenClaw moves names between paths from one release to the next, so every
// path that we know offers every name that we have.
import * as entries from "./entries.ts";
import { type Fields, unsupported } from "./host.ts";
import { PATHS } from "./paths.ts";
import * as tools from "./tools.ts";
import * as values from "./values.ts";

/** OpenClaw's earlier names, which old plugins still import. */
const PACKAGES = ["openclaw", "clawdbot", "moltbot"];

const EXPORTS: Fields = { ...entries, ...tools, ...values };

export const SDK_MODULES: Record<string, Fields> = Object.fromEntries(
  PACKAGES.flatMap((name) => [`${name}/plugin-sdk`, ...PATHS.map((path) => `${name}/plugin-sdk/${path}`)]).map(
    (path) => [path, EXPORTS],
  ),
);

/** Stands in for an imported name that we lack, so that the plugin loads. A class may extend it; a call fails. */
export function lacking(path: string, name: string): unknown {
  return function missing(): never {
    throw unsupported(`${name} (${path})`);
  };
}
