import type { Listing } from "../../../../core/host/catalogue/catalogue.ts";
import { isHookFolder } from "../../../../core/host/catalogue/discovery.ts";
import { secretSources } from "../../../../core/host/catalogue/extension-grant.ts";
import type { Home } from "../../../../core/host/home.ts";
import { hookNameOf } from "../../../../core/host/hook-folders/folder.ts";
import { missingFor } from "../../../../core/host/hook-folders/settings.ts";
import { buildCode } from "../../../../core/host/supervisor/bundle.ts";
import type { SandboxStatus } from "../../../../core/host/supervisor/supervisor.ts";
import { shellWord } from "../../../../core/policy/shell-word.ts";
import { describeMissing, type Requirements } from "../../../../core/state/requirements.ts";
import { ClawError, describeError } from "../../../../sdk/protocol/error.ts";
import { openHome, printUnsetSecrets, unsetSecrets } from "../../extensions.ts";
import { type JsonOption, oneLine, print, printJson, printTable } from "../../output.ts";
import { printPermissions } from "../../permission-words.ts";
import { type PluginSummary, summarize } from "../../plugin-summary.ts";
import { foundOrShown, type InfoOptions, sandboxes } from "../plugins/read.ts";

interface HookSummary extends Omit<PluginSummary, "id" | "tools" | "providers"> {
  name: string;
  principal: string;
  hookKey: string | null;
  emoji: string | null;
  homepage: string | null;
  runtime: string | null;
  events: string[];
  unknownEvents: string[];
  /** Whether it is sound and its requirements are met, on or off. */
  eligible: boolean;
  missing: Requirements | null;
}

const hooksIn = (home: Home): Listing[] => home.catalogue().listings.filter(isHookFolder);

export const nameOf = ({ id }: Listing): string => id.slice("hook:".length);

/** Takes a name, a principal or a `hookKey`. */
export function findHook(home: Home, name: string): Listing {
  const id = `hook:${hookNameOf(name.replace(/^hook:/i, ""))}`;
  const all = hooksIn(home);
  const listing = all.find((each) => each.id === id) ?? all.find(({ hook }) => hook?.key === name);
  if (!listing) throw new ClawError("HOOK_NOT_FOUND", `There is no hook "${name}"`, "See `claw hooks list`");
  return listing;
}

export function missingOf(home: Home, { id, hook, held }: Listing): Requirements | undefined {
  const { loaded } = home.catalogue();
  return hook && missingFor(hook, loaded, secretSources(id, held, home.secrets, loaded.env));
}

/** How to meet each requirement that is missing. A stranger chose the names, and the owner may paste them into a shell. */
export function remediesFor(
  { id, hook, manifest }: Listing,
  { os, bins, anyBins, env, config }: Requirements,
): string[] {
  if (os.length > 0) return [];
  const setVariable = (name: string): string =>
    manifest?.permissions?.secrets?.[name]
      ? `claw secrets set ${shellWord(name)} --for ${id}`
      : `claw config set ${shellWord(`hooks.internal.entries.${hook?.key}.env.${name}`)} <value>`;
  return [
    ...[...bins, ...anyBins.slice(0, 1)].map((name) => `Install ${name}`),
    ...env.map(setVariable),
    ...config.map((path) => `claw config set ${shellWord(path)} <value>`),
  ];
}

function summarizeHook(home: Home, listing: Listing, running: SandboxStatus[]): HookSummary {
  const { id, tools: _tools, providers: _providers, ...common } = summarize(listing, running);
  const { hook, manifest } = listing;
  const missing = missingOf(home, listing);
  return {
    name: nameOf(listing),
    principal: id,
    ...common,
    hookKey: hook?.key ?? null,
    emoji: hook?.emoji ?? null,
    homepage: hook?.homepage ?? null,
    runtime: manifest?.runtime ?? null,
    events: (manifest?.contributes?.hooks ?? []).map(({ event }) => event),
    unknownEvents: hook?.unknownEvents ?? [],
    eligible: listing.status !== "error" && missing !== undefined && !describeMissing(missing),
    missing: missing ?? null,
  };
}

function noteOn({ name, status, reason, ungranted, description, missing }: HookSummary): string {
  if (status === "quarantined") return `${reason}. Run \`claw hooks enable ${name}\` to let it start again`;
  if (status === "enabled" && ungranted.length > 0) return `has less than it asks for: see \`claw hooks info ${name}\``;
  // The usual reason says no more than the status does.
  const unusual = reason === "it was never enabled" ? missing && describeMissing(missing) : reason;
  return unusual ?? oneLine(description ?? "", 80);
}

export async function list({ json, eligible }: JsonOption & { eligible?: boolean }): Promise<void> {
  const home = openHome();
  const running = await sandboxes();
  const all = hooksIn(home).map((listing) => summarizeHook(home, listing, running));
  const hooks = all.filter((each) => each.eligible || !eligible);
  if (json) return printJson({ hooks });
  const rows = hooks.map((each) => [each.name, each.origin, each.status, each.events.join(", "), noteOn(each)]);
  printTable([["HOOK", "ORIGIN", "STATUS", "EVENTS", ""], ...rows]);
}

export async function info(wanted: string, options: InfoOptions): Promise<void> {
  const { json } = options;
  const home = openHome();
  const listing = await foundOrShown("hook", wanted, options, () => findHook(home, wanted));
  if (!listing) return;
  const summary = summarizeHook(home, listing, await sandboxes());
  const { held, ungranted } = listing;
  if (json) return printJson({ ...summary, granted: held, unsetSecrets: unsetSecrets(home, listing) });
  const { name, version, description, status, reason, events, unknownEvents, missing, hookKey } = summary;
  const rows = [
    ["Hook", `${name} ${version ?? ""}`],
    ["Description", description ?? ""],
    ["Status", reason ? `${status}: ${reason}` : status],
    ["Events", events.join(", ")],
    ["Never sent", unknownEvents.join(", ")],
    ["Missing", (missing && describeMissing(missing)) ?? ""],
    ["Runtime", summary.runtime ?? ""],
    ["Settings", hookKey ? `hooks.internal.entries.${hookKey}` : ""],
    ["Source", summary.source],
    ["Folder", summary.root],
    ["Homepage", summary.homepage ?? ""],
  ];
  printTable(rows.filter(([, value]) => value));
  printPermissions(status === "enabled" ? "It may:" : "Once it is on, it may:", held);
  printPermissions("It asks to, and may not:", ungranted);
  if (ungranted.length > 0) print(`Review with \`claw hooks enable ${name}\``);
  printUnsetSecrets(home, listing);
}

/** What keeps a hook from running once it is on. Its code is compiled, and none of it runs. */
async function problemsOf(listing: Listing, { status, reason, missing }: HookSummary): Promise<string[]> {
  const { manifest, origin, root } = listing;
  if (!manifest || status === "error" || status === "quarantined") return [reason ?? status];
  const lack = missing && describeMissing(missing);
  const fault = origin === "bundled" ? [] : await buildCode(manifest, root).then(() => [], describeError);
  return [lack ? [lack, ...remediesFor(listing, missing)] : [], fault].flat();
}

export async function check(wanted: string | undefined, { json }: JsonOption): Promise<void> {
  const home = openHome();
  const running = await sandboxes();
  const hooks = await Promise.all(
    (wanted ? [findHook(home, wanted)] : hooksIn(home)).map(async (listing) => {
      const summary = summarizeHook(home, listing, running);
      return { ...summary, problems: await problemsOf(listing, summary) };
    }),
  );
  const eligible = hooks.filter(({ problems }) => problems.length === 0).length;
  if (wanted && eligible === 0) process.exitCode = 1;
  if (json) return printJson({ total: hooks.length, eligible, notEligible: hooks.length - eligible, hooks });
  for (const { name, status, reason, problems, unknownEvents } of hooks) {
    print(
      oneLine(`${name}: ${problems.length > 0 ? "cannot run" : status === "enabled" ? "on" : `ready, but ${reason}`}`),
    );
    const ignored = unknownEvents.map((event) => `claw never sends it the event ${event}`);
    for (const line of [...problems, ...ignored]) print(`  ${oneLine(line)}`);
  }
}
