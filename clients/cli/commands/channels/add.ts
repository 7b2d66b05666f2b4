// Sets an account up from what its manifest's `settings` say, and knows no service.

import { type Account, DEFAULT_ACCOUNT, storedNameOf } from "../../../../core/host/catalogue/channel-accounts.ts";
import type { Home } from "../../../../core/host/home.ts";
import { editConfig } from "../../../../core/state/config/edit/edit.ts";
import { recordDecision } from "../../../../registry/install/records.ts";
import { ClawError, describeError, invalidRequest } from "../../../../sdk/protocol/error.ts";
import { openHome } from "../../extensions.ts";
import { hasGateway } from "../../link.ts";
import { oneLine, print } from "../../output.ts";
import { hasTerminal } from "../../prompt.ts";
import {
  accountName,
  accountWords,
  channelFor,
  channelIds,
  hasOwner,
  isLinkable,
  type Offer,
  offersIn,
  openOptions,
  openQuestions,
  ownerGrantCommand,
  requireAccount,
  whyUnserved,
} from "./accounts.ts";
import { type AddOptions, answersInFlags, askFor } from "./answers.ts";
import { type Draft, DraftHome, draftOf } from "./draft.ts";
import { installIfOnDemand } from "./on-demand.ts";
import { offerOwnerGrant } from "./trust.ts";

function accountIdOf(home: Home, channel: string, typed = DEFAULT_ACCOUNT): string {
  const id = typed.trim().toLowerCase();
  if (!/^[a-z0-9][a-z0-9_-]{0,31}$/.test(id))
    throw invalidRequest(`"${typed}" cannot name an account`, "Use up to 32 letters, digits, - and _");
  const others = Object.keys(home.config.current().config.channels[channel]?.accounts ?? {});
  const twin = others.find((each) => each.toLowerCase() !== id && storedNameOf("", each) === storedNameOf("", id));
  if (twin)
    throw invalidRequest(
      `"${id}" would share its stored credentials with the account "${twin}"`,
      "Choose another name",
    );
  return id;
}

async function check(home: Home, account: Account): Promise<string> {
  const { checkAccount } = await import("./check.ts");
  return checkAccount(home, account).catch((error) => {
    const message = `Nothing was saved, as the check of ${account.channel} failed: ${oneLine(describeError(error))}`;
    throw new ClawError("CHANNEL_CHECK_FAILED", message, "To save it all the same, add --no-check");
  });
}

export function printNextSteps(home: Home, account: Account, first: string[] = []): void {
  const grant = ownerGrantCommand(account);
  const pairs = (account.settings.dmPolicy ?? account.settings.dm?.policy ?? "pairing") === "pairing";
  const naming = pairs
    ? `Send it a direct message, and approve the code that it answers with: claw pairing approve ${account.channel} <code> --owner`
    : `Name yourself: add "${account.channel}:<your id>" to commands.ownerAllowFrom`;
  const steps = [
    ...openQuestions(account),
    ...openOptions(account),
    ...first,
    ...(hasGateway() ? [] : ["Start the gateway: claw gateway run"]),
    ...(grant ? [`If you trust it to say which sender is you: ${grant}`] : []),
    ...(hasOwner(home, account) ? [] : [naming]),
    "See how it is doing: claw channels status",
  ];
  print(["Next:", ...steps].join("\n  "));
}

/** `report` has a line for each thing that was done. */
export async function setUpAccount(
  home: Home,
  name: string | undefined,
  options: AddOptions,
): Promise<{ account: Account; report: string[] }> {
  const channel = channelFor(home.catalogue(), name, options);
  if (!channel) throw invalidRequest("Name a channel", `Choose from: ${channelIds(home.catalogue()).join(", ")}`);
  const id = accountIdOf(home, channel, options.account);
  await installIfOnDemand(home, channel, options.yes);
  const unserved = whyUnserved(home.catalogue(), channel);
  if (unserved) throw new ClawError("CHANNEL_NOT_FOUND", unserved.message, unserved.remedy);
  const offer = offersIn(home.catalogue()).find(({ contribution }) => contribution.id === channel) as Offer;
  const answers = answersInFlags(options, offer.contribution);
  const preview = (): { draft: Draft; drafted: Home; account: Account } => {
    const draft = draftOf(home, offer, id, answers);
    // Among named accounts, a default one without its credentials would not be listed, nor what it lacks.
    const listed = { path: ["channels", channel, "accounts", id], value: {} };
    const drafted = new DraftHome({ ...draft, changes: [...draft.changes, listed] });
    return { draft, drafted, account: requireAccount(drafted.catalogue(), channel, id) };
  };

  const { settings = [] } = offer.contribution;
  const { missing } = preview().account;
  // With no flag, the owner has come to type them, perhaps anew.
  const asksAll = answers.size === 0 && !options.useEnv;
  const wanted = settings.filter(
    ({ key, required, asked }) => missing.includes(key) || (asksAll && (required || asked)),
  );
  for (const [key, answer] of await askFor(wanted, missing)) answers.set(key, answer);

  const { draft, drafted, account } = preview();
  const lacking = settings.find(({ key }) => account.missing.includes(key));
  if (lacking) {
    const remedy = `Give --set ${lacking.key}=<value>${lacking.secrets ? ", or pipe it in" : ""}`;
    throw invalidRequest(`${channel} needs ${lacking.key}: ${oneLine(lacking.description)}`, remedy);
  }
  // Before its link, it has nothing to try.
  const links = isLinkable(offer.listing.manifest, channel);
  const knownAs = options.check && !links ? await check(drafted, account) : "";
  if (
    id === DEFAULT_ACCOUNT &&
    account.secrets.length === 0 &&
    home.config.current().config.channels[channel]?.accounts
  )
    draft.changes.push({ path: ["channels", channel, "accounts", id, "enabled"], value: true });
  editConfig(home.paths, home.env, draft.changes);
  for (const { value, ...secret } of draft.secrets) {
    if (value) home.secrets.set(secret, value);
    else home.secrets.remove(secret);
  }
  recordDecision(home, account.extension.principal, "channel.add", `${channel} ${id}`);

  const report = [
    `Set up ${accountName(channel, id)}${knownAs ? ` as ${oneLine(knownAs)}` : links ? "" : ", unchecked"}`,
    ...draft.secrets.filter(({ value }) => value).map(({ name }) => `Stored ${name} outside the config`),
  ];
  return { account, report };
}

export async function add(name: string | undefined, options: AddOptions): Promise<void> {
  const home = openHome();
  const { account, report } = await setUpAccount(home, name, options);
  print(report.join("\n"));
  const { channel, id, extension } = account;
  if (!isLinkable(extension.manifest, channel)) return printNextSteps(home, account);
  // A script would wait in vain for somebody to scan a code.
  if (!options.check || !hasTerminal())
    return printNextSteps(home, account, [`Link it: claw channels login ${accountWords(channel, id)}`]);
  await (await import("./linking.ts")).linkAccount(account);
  printNextSteps(home, await offerOwnerGrant(home, account));
}
