import { accountsIn } from "../../../core/host/channel-accounts.ts";
import type { Home } from "../../../core/host/home.ts";
import { Outbox } from "../../../core/lanes/outbox.ts";
import { agentIds } from "../../../core/state/agents.ts";
import { ON_DEMAND, onDemandManifests } from "../../../registry/sources/on-demand.ts";
import { type Finding, failure, ok, warning } from "../doctor-checks.ts";
import { accountName, accountWords, hasOwner, ownerGrantCommand, whyUnserved } from "./channels-shared.ts";

export function checkChannels(home: Home): Finding[] {
  const catalogue = home.catalogue();
  const { config } = catalogue.loaded;
  const unserved = Object.entries(config.channels).flatMap(([id, block]) => {
    const why = id === "defaults" || block.enabled === false ? undefined : whyUnserved(catalogue, id);
    return why ? warning("channels", `channels.${id} does nothing. ${why.message}`, why.remedy) : [];
  });
  const accounts = accountsIn(catalogue).map((account) => {
    const { channel, id, missing } = account;
    const name = accountName(channel, id);
    if (missing.length > 0)
      return failure(
        "channels",
        `${name} lacks ${missing.join(", ")}`,
        `claw channels add ${accountWords(channel, id)}`,
      );
    if (hasOwner(home, account)) return ok("channels", `${name} is set up, and knows you`);
    const pair = `Write to it, then run \`claw pairing approve ${channel} <code> --owner\``;
    const grant = ownerGrantCommand(account);
    const remedy = grant ? `${pair} and \`${grant}\`` : pair;
    return warning("channels", `${name} has no owner, so everybody there is a guest`, remedy);
  });
  const strays = config.bindings.flatMap(({ agentId, type }, index) => {
    if (type === "acp" || agentIds(config).includes(agentId.toLowerCase())) return [];
    const remedy = `Add it with \`claw agents add\`, or run \`claw config unset 'bindings[${index}]'\``;
    return warning("bindings", `bindings[${index}] is passed over, as there is no agent "${agentId}"`, remedy);
  });
  const outdated = onDemandManifests().flatMap(({ id, version }) => {
    const copy = catalogue.listings.find(({ install }) => install?.source === ON_DEMAND + id)?.manifest;
    if (!copy || copy.version === version) return [];
    return warning(
      "channels",
      `${id} is at ${copy.version}, and claw now ships ${version}`,
      `claw plugins update ${id}`,
    );
  });
  const { length } = new Outbox(home.db).dead();
  const dead = length > 0 ? [warning("channels", `messages were given up: ${length}`, "claw channels status")] : [];
  return [...unserved, ...accounts, ...outdated, ...strays, ...dead];
}
