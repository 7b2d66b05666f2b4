// A bundle's skills and servers keep their own names where those are free, and so take nothing over from anyone.
import { skillId } from "../../core/context/skills/skill-id.ts";
import type { Home } from "../../core/host/home.ts";
import { instanceName } from "../../core/host/instances/entry.ts";
import { listInstalled, principalsOf } from "../install/ledger.ts";

const MAX_NAME_CHARS = 60;

/** The principals that exist, have left something behind, or would be mistaken for another. */
function principalsIn(home: Home): string[] {
  const { listings, loaded } = home.catalogue();
  const tools = listings.flatMap(({ manifest }) => manifest?.contributes?.tools ?? []);
  const prefixes = [
    ...listings.flatMap(({ id, manifest }) => (manifest?.contributes?.foundTools ? id : [])),
    ...tools.flatMap(({ name }) => /^(.+?)__/.exec(name)?.[1] ?? []),
  ];
  const skills = home.skills.list().flatMap(({ id, name, key }) => [id, name, key]);
  const holders = [...home.secrets.list(), ...home.db.all<{ principal: string }>("SELECT principal FROM grants")];
  return [
    ...[...skills, ...Object.keys(loaded.config.skills.entries)].map((name) => `skill:${skillId(name)}`),
    ...[...prefixes, ...Object.keys(loaded.config.mcp.servers)].map((name) => `mcp:${instanceName(name)}`),
    ...holders.map(({ principal }) => principal),
    ...listInstalled(home.db).flatMap(principalsOf),
  ];
}

/** Gives the first free one of `name`, `<bundle>-name`, `<bundle>-name-2` and so on, and each only once. */
export function namer(home: Home, bundle: string): (kind: "skill" | "mcp", name: string) => string {
  const taken = new Set(principalsIn(home));
  return (kind, name) => {
    const plain = kind === "skill" ? skillId(name) : instanceName(name);
    const long = instanceName((plain === bundle ? `${bundle}-bundle` : `${bundle}-${plain}`).slice(0, MAX_NAME_CHARS));
    let id = plain;
    for (let count = 1; !id || taken.has(`${kind}:${id}`); count++) id = count === 1 ? long : `${long}-${count}`;
    taken.add(`${kind}:${id}`);
    return id;
  };
}
