import type { Listing } from "../../../../core/host/catalogue/catalogue.ts";
import { isHookFolder } from "../../../../core/host/catalogue/discovery.ts";
import { reasonDisabled } from "../../../../core/host/catalogue/enablement.ts";
import { pluginPrincipal } from "../../../../core/host/catalogue/extension.ts";
import { incompatibility } from "../../../../core/host/catalogue/manifest.ts";
import { nameConflict } from "../../../../core/host/catalogue/taken-names.ts";
import type { Home } from "../../../../core/host/home.ts";
import { missingPermissions } from "../../../../core/policy/permission.ts";
import { editConfig } from "../../../../core/state/config/edit/edit.ts";
import { checkBuilds, factsOf } from "../../../../registry/install/examine/plugin.ts";
import {
  forgetPrincipal,
  keepRecord,
  otherSources,
  recordDecision,
  revokedFrom,
  unsetEntry,
} from "../../../../registry/install/records.ts";
import { describeHandover, handoversTo, requireHandovers } from "../../../../registry/install/served-providers.ts";
import { ClawError } from "../../../../sdk/protocol/error.ts";
import { findListing, openHome, printUnsetSecrets } from "../../extensions.ts";
import { restartExtension } from "../../link.ts";
import { oneLine, print } from "../../output.ts";
import { printPermissions } from "../../permission-words.ts";
import { partsOf } from "../../plugin-summary.ts";
import { requireConsent } from "../../prompt.ts";
import { handoverQuestion } from "../packages/handover.ts";

/** A hook folder's switch is elsewhere in the config. */
const hookSwitch = (): Promise<typeof import("../hooks/switch.ts")> => import("../hooks/switch.ts");

function setEnabled({ paths, env }: Home, id: string, value: boolean): void {
  editConfig(paths, env, [{ path: ["plugins", "entries", id, "enabled"], value }]);
}

const cannotEnable = (id: string, why = "", remedy?: string): ClawError =>
  new ClawError("CANNOT_ENABLE", `Cannot enable "${id}": ${why}`, remedy);

async function checkCanRun(home: Home, listing: Listing): Promise<void> {
  const { id, manifest, origin, root } = listing;
  if (!manifest) throw cannotEnable(id, listing.reason);
  const { loaded, listings } = home.catalogue();
  const barred = reasonDisabled(manifest, origin, { ...loaded.config.plugins, entries: { [id]: { enabled: true } } });
  if (barred) throw cannotEnable(id, barred, "Change that with `claw config set`");
  if (origin === "bundled") return;
  const others = listings.filter((other) => other.id !== id);
  const fault = incompatibility(manifest) ?? nameConflict(manifest, others);
  if (fault) throw cannotEnable(id, fault);
  if (!listing.record && !listing.install?.bundle) await checkBuilds(manifest, root);
}

async function recordedAgain(
  home: Home,
  listing: Listing,
  handOver: string[] | undefined,
): Promise<Pick<Listing, "record" | "ungranted">> {
  return (await import("./record.ts")).recordAgain(home, listing, handOver).catch((error) => {
    throw error instanceof ClawError ? cannotEnable(listing.id, oneLine(error.message), error.remedy) : error;
  });
}

export async function enable(name: string, { yes, handOver }: { yes?: boolean; handOver?: string[] }): Promise<void> {
  if (isHookFolder({ id: name.toLowerCase() })) return (await hookSwitch()).enable(name, { yes });
  const home = openHome();
  // Its switch is its entry in the config, so all that is left to do is to lift a quarantine.
  if (home.catalogue().enabled.get(name.toLowerCase())?.instance) {
    await restartExtension(name.toLowerCase());
    return print(`${name} starts again at its next use`);
  }
  const listing = findListing(home, name);
  const { id, source, root } = listing;
  await checkCanRun(home, listing);
  const isOpenClaws = listing.record !== undefined || !listing.manifest?.runtime;
  const { record, ungranted } = isOpenClaws ? await recordedAgain(home, listing, handOver) : listing;
  const grantee = { principal: pluginPrincipal(id), source };
  // Lifting a quarantine must not quietly give back what the owner took away.
  const wanted = missingPermissions(ungranted, revokedFrom(home, grantee));
  if (wanted.length > 0) {
    const [displaced] = otherSources(home, grantee);
    print(oneLine(`${id} ${listing.manifest?.version ?? ""} in ${root}`));
    if (displaced)
      print(`It takes the name from ${oneLine(displaced)}, whose grant, secrets and settings will be removed`);
    const handovers = handoversTo(home, grantee, wanted);
    for (const handover of handovers) print(describeHandover(handover));
    printPermissions("It will be able to:", wanted);
    for (const fact of record ? factsOf(id, record) : []) print(oneLine(fact));
    await requireConsent("Enable it?", yes);
    const consent = { handOver, confirmsHandover: handoverQuestion(yes) };
    await requireHandovers(handovers, consent, `claw plugins enable ${id}`);
    if (displaced) unsetEntry(home, id, "config");
    home.db.commit(() => {
      if (displaced) forgetPrincipal(home, grantee.principal);
      home.grants.add(grantee, wanted);
      recordDecision(home, grantee.principal, "plugin.enable", source);
    });
  }
  if (record) home.db.commit(() => keepRecord(home, grantee, record));
  home.forgetCatalogue();
  if (listing.status === "disabled") setEnabled(home, id, true);
  await restartExtension(id);

  const enabled = findListing(openHome(), id);
  if (enabled.status !== "enabled")
    throw new ClawError("CANNOT_ENABLE", `"${id}" is switched on, but cannot run: ${enabled.reason}`);
  print(`Enabled ${id}`);
  printPermissions("You revoked these, and `claw grants add` gives them back:", enabled.ungranted);
  printUnsetSecrets(home, enabled);
}

export async function disable(name: string): Promise<void> {
  if (isHookFolder({ id: name.toLowerCase() })) return (await hookSwitch()).disable(name);
  const home = openHome();
  const { id, install } = findListing(home, name);
  setEnabled(home, id, false);
  for (const each of [id, ...partsOf(install)]) await restartExtension(each);
  print(`Disabled ${id}`);
}
