// What a plugin has registered, in a manifest's words.
import type { Manifest } from "claw/sdk";
import type { Plugin } from "./api.ts";
import { describeCli } from "./cli.ts";
import { hasContextEngine } from "./context-engine.ts";
import { describeEntrances } from "./entrances.ts";
import { describeHooks } from "./hooks.ts";
import { trouble } from "./host.ts";
import { describeProviders } from "./providers.ts";
import { describeRoutes, hasHttpHandler } from "./routes.ts";
import { describeTools } from "./tools.ts";

export async function describePlugin(plugin: Plugin): Promise<Pick<Manifest, "contributes" | "permissions" | "kind">> {
  const isMemory = plugin.entries.some(({ kind }) => [kind].flat().includes("memory"));
  const { hooks, abilities } = describeHooks();
  const entrances = describeEntrances();
  const { providers, ...ofProviders } = await describeProviders();
  const { channels, ...ofChannels } = await plugin.channels.describe();
  if (hasHttpHandler() && channels.length === 0)
    trouble("takes HTTP requests at paths that it does not name (api.registerHttpHandler), and claw sends it none");
  return {
    kind: [...(isMemory ? ["memory" as const] : []), ...(hasContextEngine() ? ["context-engine" as const] : [])],
    contributes: {
      ...{ tools: describeTools(), hooks, providers, channels },
      ...{ ...entrances, cli: await describeCli(), routes: describeRoutes() },
    },
    permissions: {
      ...Object.fromEntries(abilities.map((name) => [name, true])),
      ...(entrances.services?.length && { background: true }),
      net: [...ofProviders.net, ...ofChannels.net],
      secrets: { ...ofProviders.secrets, ...ofChannels.secrets },
    },
  };
}
