import { join } from "node:path";
import type { Listing } from "../../../../core/host/catalogue/catalogue.ts";
import { isHookFolder } from "../../../../core/host/catalogue/discovery.ts";
import { pluginPrincipal } from "../../../../core/host/catalogue/extension.ts";
import { homeFolder } from "../../../../core/host/container/home-folder.ts";
import { granteeHomeKey } from "../../../../core/host/exec/agent-container.ts";
import type { SandboxStatus } from "../../../../core/host/supervisor/supervisor.ts";
import type { LoadedConfig } from "../../../../core/state/config/load.ts";
import type { PackageKind } from "../../../../core/state/installs.ts";
import { basisOf } from "../../../../registry/install/openclaw/basis.ts";
import { ClawError } from "../../../../sdk/protocol/error.ts";
import { findListing, openHome, printUnsetSecrets, unsetSecrets } from "../../extensions.ts";
import { callGateway, hasGateway } from "../../link.ts";
import { type JsonOption, oneLine, print, printJson, printTable } from "../../output.ts";
import { printPermissions } from "../../permission-words.ts";
import { printPlugins, summarize } from "../../plugin-summary.ts";

export interface InfoOptions extends JsonOption {
  registry?: string;
}

/** Whether an OpenClaw plugin may register something else now than when it was recorded. */
export const isOutdated = ({ manifest, record }: Listing, loaded: LoadedConfig): boolean =>
  manifest !== undefined && record !== undefined && record.basis !== basisOf(manifest, record.keys, loaded);

/** Only a running gateway knows of quarantines, and listing must work without one. */
export async function sandboxes(): Promise<SandboxStatus[]> {
  if (!hasGateway()) return [];
  const status = await callGateway<{ sandboxes: SandboxStatus[] }>({}, "status").catch(() => undefined);
  return status?.sandboxes ?? [];
}

export async function list({ json }: JsonOption): Promise<void> {
  const { listings, loaded } = openHome().catalogue();
  const running = await sandboxes();
  const plugins = listings.filter((listing) => !isHookFolder(listing)).map((listing) => summarize(listing, running));
  if (json) return printJson({ plugins });
  printPlugins(plugins);
  for (const { id } of listings.filter((each) => each.status === "enabled" && isOutdated(each, loaded)))
    print(`${id} or its settings changed, so it may offer more now. Review it with \`claw plugins enable ${id}\``);
}

/** What `find` gives; or else nothing, after showing the registry's entry of that name. */
export async function foundOrShown(
  kind: PackageKind,
  name: string,
  options: InfoOptions,
  find: () => Listing,
): Promise<Listing | undefined> {
  try {
    return find();
  } catch (error) {
    if (!(error instanceof ClawError && error.code.endsWith("_NOT_FOUND"))) throw error;
    await (await import("../packages/search.ts")).showListed(kind, name, options, error);
    return undefined;
  }
}

export async function info(name: string, options: InfoOptions): Promise<void> {
  const { json } = options;
  const home = openHome();
  const listing = await foundOrShown("plugin", name, options, () => findListing(home, name));
  if (!listing) return;
  const summary = summarize(listing, await sandboxes());
  const { held, manifest, ungranted } = listing;
  const ownHome = homeFolder(home.paths, granteeHomeKey({ ...listing, principal: pluginPrincipal(listing.id) }));
  const state = listing.record && join(ownHome, ".openclaw");
  if (json) return printJson({ ...summary, state, granted: held, unsetSecrets: unsetSecrets(home, listing), manifest });
  const { id, version, description, status, reason, source, root, bundle } = summary;
  const rows = [
    ["Extension", `${id} ${version ?? ""}`],
    ["Description", description ?? ""],
    ["Status", reason ? `${status}: ${reason}` : status],
    ["Source", source],
    ["Folder", root],
    ["Its ~/.openclaw", state ?? ""],
    ["Bundle", bundle ? `in the layout of ${bundle.format}` : ""],
    ...(bundle?.principals ?? []).map((principal) => ["Brings", principal]),
    ...(bundle?.leftOut ?? []).map((what) => ["Not carried over", oneLine(what)]),
    ...(manifest?.contributes?.tools ?? []).map((tool) => [`Tool ${tool.name}`, oneLine(tool.description, 100)]),
  ];
  printTable(rows.filter(([, value]) => value));
  printPermissions("It may:", held);
  printPermissions("It asks to, and may not:", ungranted);
  if (ungranted.length > 0) print(`Review with \`claw plugins enable ${id}\`, or use \`claw grants add plugin:${id}\``);
  printUnsetSecrets(home, listing);
}
