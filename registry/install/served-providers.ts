// An entry of `models.providers` passes, with its key and its conversations, to a plugin that has its name or its API.
import type { Home } from "../../core/host/home.ts";
import type { Grantee } from "../../core/policy/grant-store.ts";
import { ofKind, type Permission } from "../../core/policy/permission.ts";
import { ClawError } from "../../sdk/protocol/error.ts";

export interface Handover {
  provider: string;
  /** The extension that serves it now. Without one, the entry is waiting for a plugin. */
  from: string | undefined;
  /** The entry has the plugin's name but another's API. It passes, with no further question, once that is removed. */
  heldByApi?: string | undefined;
}

/** Consent to a package does not cover an entry that is in use, as it does not cover lending any other key. */
export interface HandoverConsent {
  /** The entries that the owner named beforehand. */
  handOver?: string[] | undefined;
  /** Asks them about another. */
  confirmsHandover?(handover: Handover): Promise<boolean>;
}

/** A provider that `grantee` already holds is its own, whoever served it while that was off. */
export function handoversTo(home: Home, grantee: Grantee, gained: Permission[]): Handover[] {
  const [own, wanted] = [ofKind(home.grants.held(grantee), "provider"), ofKind(gained, "provider")];
  const gains = (has: (provider: (typeof own)[number]) => boolean): boolean => wanted.some(has) && !own.some(has);
  const { routes, loaded } = home.catalogue();
  return Object.entries(loaded.config.models.providers).flatMap(([provider, entry]) => {
    const isNamesake = gains(({ name }) => name === provider);
    const spoken = [entry, ...entry.models].flatMap(({ api }) =>
      api && gains(({ apis }) => apis.includes(api)) ? api : [],
    );
    if (!isNamesake && spoken.length === 0) return [];
    const route = routes.find(
      ({ endpoint }) => endpoint.provider === provider && (isNamesake || spoken.includes(endpoint.api)),
    );
    const isSpoken = spoken.length > 0 || [...own, ...wanted].some(({ apis }) => apis.includes(entry.api ?? ""));
    return { provider, from: route?.extension.id, heldByApi: isSpoken ? undefined : entry.api };
  });
}

export const needingConsent = (handovers: Handover[], { handOver = [] }: HandoverConsent): Handover[] =>
  handovers.filter(({ provider, from }) => from && !handOver.includes(provider));

export function describeHandover({ provider, from, heldByApi }: Handover): string {
  const entry = `models.providers.${provider}`;
  const what = `${entry}${from ? ` from "${from}"` : ""}, with its key and every conversation that goes there`;
  if (!heldByApi) return `It takes over ${what}`;
  return `It will take over ${what}, but not while that names the API ${heldByApi}. To remove that: claw config unset ${entry}.api`;
}

export const describeUse = ({ provider, from }: Handover): string =>
  `You set up models.providers.${provider}, which "${from}" serves`;

/** Throws unless the owner agrees to each. `command` is the one to run again. */
export async function requireHandovers(
  handovers: Handover[],
  consent: HandoverConsent,
  command: string,
): Promise<void> {
  for (const handover of needingConsent(handovers, consent)) {
    if (await consent.confirmsHandover?.(handover)) continue;
    const remedy = `To hand it to this plugin: ${command} --hand-over ${handover.provider}`;
    throw new ClawError("PACKAGE_REFUSED", `Nothing was changed. ${describeUse(handover)}`, remedy);
  }
}
