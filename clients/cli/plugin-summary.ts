import type { Listing } from "../../core/host/catalogue/catalogue.ts";
import type { SandboxStatus } from "../../core/host/supervisor/supervisor.ts";
import type { Install } from "../../core/state/installs.ts";
import { oneLine, printTable } from "./output.ts";

export interface PluginSummary extends Pick<Listing, "id" | "origin" | "source" | "root" | "ungranted"> {
  version: string | null;
  description: string | null;
  enabled: boolean;
  status: Listing["status"] | "quarantined";
  reason: string | null;
  tools: string[];
  providers: string[];
  bundle?: { format: string; principals: string[]; leftOut: string[] };
}

/** The principals of a bundle's skills and servers. */
export function partsOf(install: Install | undefined): string[] {
  const { skills = [], servers = [] } = install?.bundle ?? {};
  return [...skills.map(({ id }) => `skill:${id}`), ...servers.map(({ id }) => `mcp:${id}`)];
}

export function summarize(listing: Listing, sandboxes: SandboxStatus[]): PluginSummary {
  const { id, manifest, origin, source, root, status, reason, ungranted, install } = listing;
  const bundle = install?.bundle;
  const quarantine = status === "enabled" && sandboxes.find((each) => each.id === id && each.state === "quarantined");
  return {
    id,
    version: manifest?.version ?? null,
    description: manifest?.description ?? null,
    origin,
    source,
    root,
    enabled: status === "enabled",
    status: quarantine ? "quarantined" : status,
    reason: (quarantine ? quarantine.reason : reason) ?? null,
    tools: (manifest?.contributes?.tools ?? []).map(({ name }) => name),
    providers: (manifest?.contributes?.providers ?? []).map((provider) => provider.id),
    ungranted,
    ...(bundle && { bundle: { format: bundle.format, principals: partsOf(install), leftOut: bundle.leftOut } }),
  };
}

function noteOn({ id, status, reason, ungranted, tools, providers, bundle }: PluginSummary): string {
  if (status === "quarantined") return `${reason}. Run \`claw plugins enable ${id}\` to let it start again`;
  if (reason) return reason;
  if (bundle) return oneLine(`bundle of ${bundle.principals.join(", ")}`, 80);
  if (ungranted.length > 0) return `has less than it asks for: see \`claw plugins info ${id}\``;
  return oneLine([...tools, ...providers.map((provider) => `provider ${provider}`)].join(", "), 80);
}

export function printPlugins(plugins: PluginSummary[]): void {
  const rows = plugins.map((each) => [each.id, each.version ?? "", each.origin, each.status, noteOn(each)]);
  printTable([["EXTENSION", "VERSION", "ORIGIN", "STATUS", ""], ...rows]);
}
