// A request and a grant are both lists of single permissions, so that accepting, comparing and revoking are set operations.
import { isDeepStrictEqual } from "node:util";
import type { Host, Manifest } from "../../sdk/protocol/manifest.ts";
import { ABILITIES, type Ability, type Access } from "./grant.ts";
import { parseNetPattern } from "./net-pattern.ts";

/** A host is a net pattern, `@key` for the URL at that key of the extension's config, or `@/key` for one in claw's. */
export type Permission =
  | { kind: "net"; name: string }
  | { kind: "secret"; name: string; hosts: string[]; in: string }
  /** Lends a value that exists elsewhere: `from` is `env` or a principal. No manifest can ask for it. */
  | { kind: "share"; name: string; from: string }
  /** Lends the value at the first of these keys of the config that is set. No review offers it. */
  | { kind: "configShare"; name: string; keys: string[] }
  | { kind: "command" | "method" | "cli" | "route" | "service" | "folderSetting" | "setting"; name: string }
  | { kind: "workspace" | "protectedFiles"; name: Access }
  /** By its path. No manifest can ask for this, or to see a secret's value. */
  | { kind: "mount"; name: string; access: Access }
  | { kind: "reveal"; name: string }
  /** By its `host:port`. No manifest can ask for it. */
  | { kind: "attach"; name: string }
  /** `instances` is named by its kind and its setting, with a space between. */
  | { kind: "foundTools" | "instances"; name: string }
  | { kind: "ability"; name: Ability }
  | { kind: "tool" | "listedTool" | "slot" | "hook" | "channel" | "agent" | "logFile"; name: string }
  /** `address`: a keyless provider's, which it reaches only where the owner uses that provider. */
  | { kind: "provider"; name: string; apis: string[]; address?: string };

export type PermissionOf<Kind extends Permission["kind"]> = Permission & { kind: Kind };

/** No review ever offers these: the owner must grant them by name. */
export const NEVER_OFFERED = ["owner", "control"] as const;

/** What an agent's own commands may do before the owner has granted anything. */
export const AGENT_PERMISSIONS: Permission[] = [{ kind: "ability", name: "packages" }];

function hostName(host: Host): string {
  if (typeof host === "string") return parseNetPattern(host);
  return "setting" in host ? `@/${host.setting}` : `@${host.config}`;
}

/** A CLI verb counts once, with all below it. */
export function entrancePermissions(contributes: NonNullable<Manifest["contributes"]>): Permission[] {
  const { commands = [], methods = [], cli = [], routes = [], services = [] } = contributes;
  const verbs = new Set(cli.map(({ command }) => command.replace(/ .*/, "")));
  return [
    ...commands.map(({ name }): Permission => ({ kind: "command", name })),
    ...methods.map(({ name }): Permission => ({ kind: "method", name })),
    ...[...verbs].map((name): Permission => ({ kind: "cli", name })),
    ...routes.map(({ path, pathSetting, auth }): Permission => {
      const place = pathSetting ? `${path}, or the path that you set as ${pathSetting}` : path;
      return { kind: "route", name: auth === "none" ? `${place} (open to anybody)` : place };
    }),
    ...services.map(({ id }): Permission => ({ kind: "service", name: id })),
  ];
}

export function configShares({ permissions }: Manifest): Permission[] {
  return Object.entries(permissions?.secrets ?? {}).flatMap(([name, { settings: keys }]): Permission[] =>
    keys ? [{ kind: "configShare", name, keys }] : [],
  );
}

export function ofKind<Kind extends Permission["kind"]>(list: Permission[], kind: Kind): PermissionOf<Kind>[] {
  return list.filter((permission): permission is PermissionOf<Kind> => permission.kind === kind);
}

export function providerPermission(
  provider: NonNullable<NonNullable<Manifest["contributes"]>["providers"]>[number],
): Permission {
  const { id, apis, keyless, baseUrl } = provider;
  return { kind: "provider", name: id, apis, ...(keyless && { address: URL.parse(baseUrl)?.host ?? "" }) };
}

/** All that a manifest asks for. Contributions count, since being a provider or filling a slot is itself power. */
export function requestedPermissions({
  runtime,
  permissions = {},
  contributes = {},
  kind = [],
  instances,
}: Manifest): Permission[] {
  const packages = permissions.packages ?? (runtime === "container" || permissions.exec);
  const abilities = { ...permissions, packages, owner: false, approve: false, control: false, host: false };
  const { net = [], secrets = {}, workspace, protectedFiles, logFiles = [], settings = [] } = permissions;
  const { tools = [], providers = [], channels = [], hooks = [] } = contributes;
  return [
    ...tools.map(({ name }): Permission => ({ kind: "tool", name })),
    ...tools.filter(({ listed }) => listed).map(({ name }): Permission => ({ kind: "listedTool", name })),
    ...providers.map(providerPermission),
    ...channels.map(({ id }): Permission => ({ kind: "channel", name: id })),
    ...(contributes.agents ?? []).map(({ id }): Permission => ({ kind: "agent", name: id })),
    ...hooks.map(({ event }): Permission => ({ kind: "hook", name: event })),
    ...(contributes.foundTools ? [{ kind: "foundTools", name: "" } as const] : []),
    ...(instances ? [{ kind: "instances", name: `${instances.kind} ${instances.setting}` } as const] : []),
    ...entrancePermissions(contributes),
    ...settings.map((name): Permission => ({ kind: "setting", name })),
    ...(permissions.folders ?? []).map(({ setting }): Permission => ({ kind: "folderSetting", name: setting })),
    ...logFiles.map((name): Permission => ({ kind: "logFile", name })),
    ...[kind].flat().map((name): Permission => ({ kind: "slot", name })),
    ...net.map((host): Permission => ({ kind: "net", name: hostName(host) })),
    ...Object.entries(secrets).map(
      ([name, secret]): Permission => ({ kind: "secret", name, hosts: secret.hosts.map(hostName), in: secret.in }),
    ),
    ...(workspace ? [{ kind: "workspace", name: workspace } as const] : []),
    ...(protectedFiles ? [{ kind: "protectedFiles", name: protectedFiles } as const] : []),
    ...ABILITIES.filter((name) => abilities[name]).map((name): Permission => ({ kind: "ability", name })),
  ];
}

/** What installing claw accepts for a bundled extension: its request, and the environment variables that it names. */
export function shippedPermissions(manifest: Manifest): Permission[] {
  const variables = [
    ...Object.keys(manifest.permissions?.secrets ?? {}),
    ...(manifest.contributes?.providers ?? []).flatMap(({ baseUrlVariable }) => baseUrlVariable ?? []),
  ];
  return [
    ...requestedPermissions(manifest),
    ...NEVER_OFFERED.filter((name) => manifest.permissions?.[name]).map((name) => ({ kind: "ability", name }) as const),
    ...(manifest.permissions?.owner ? [{ kind: "ability", name: "approve" } as const] : []),
    ...variables.map((name): Permission => ({ kind: "share", name, from: "env" })),
    ...configShares(manifest),
  ];
}

function satisfies(held: Permission, wanted: Permission): boolean {
  if (held.kind !== wanted.kind) return false;
  if (held.kind === "secret" && wanted.kind === "secret") {
    return (
      held.name === wanted.name && held.in === wanted.in && wanted.hosts.every((host) => held.hosts.includes(host))
    );
  }
  const isAccess = wanted.kind === "workspace" || wanted.kind === "protectedFiles";
  if (isAccess && held.name === "rw") return true;
  // A start compares hundreds, which are nearly all written alike.
  const isAlike = (): boolean => JSON.stringify(held) === JSON.stringify(wanted);
  return held.name === wanted.name && (isAlike() || isDeepStrictEqual(held, wanted));
}

/** The part of `wanted` that `held` does not already give. */
export function missingPermissions(wanted: Permission[], held: Permission[]): Permission[] {
  return wanted.filter((permission) => !held.some((other) => satisfies(other, permission)));
}
