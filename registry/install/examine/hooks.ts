import { dirname, join } from "node:path";
import type { Home } from "../../../core/host/home.ts";
import type { FolderHook } from "../../../core/host/hook-folders/folder.ts";
import { missingPermissions, type Permission, requestedPermissions } from "../../../core/policy/permission.ts";
import { isInside } from "../../../core/state/paths.ts";
import { findWarnings, proposeFromCode } from "../../analysis/index.ts";
import { readHookPackage } from "../../package/hook-package.ts";
import type { Contents } from "../contents.ts";
import type { Staged } from "../staging.ts";
import { checkBuilds } from "./plugin.ts";

async function wantedBy({ root, manifest, isDeclared, files }: FolderHook): Promise<Permission[]> {
  const requested = requestedPermissions(manifest);
  if (isDeclared) return requested;
  // One hook of a pack is not offered what another's code needs.
  const own = dirname(join(root, manifest.main ?? ""));
  const proposed = await proposeFromCode(files.every((file) => isInside(own, file)) ? own : root);
  return [...requested, ...missingPermissions(proposed, requested)];
}

export async function examineHooks(home: Home, { folder, name }: Staged, knownId?: string): Promise<Contents> {
  const { id, version, hooks } = readHookPackage(folder, knownId ?? name);
  const others = home.catalogue().listings.filter(({ hook, install }) => hook && install?.id !== id);
  const knownNames = others.flatMap(({ hook }) => hook?.name ?? []);
  const facts = hooks.flatMap(({ name, principal, unknownEvents }) => {
    const namesake = others.find((other) => other.id === principal);
    const place = namesake?.origin === "bundled" ? "that comes with claw" : `in ${namesake?.root}`;
    return [
      ...(namesake ? [`${name} takes the place of the hook ${place}`] : []),
      ...(unknownEvents.length > 0
        ? [`${name} also waits for ${unknownEvents.join(", ")}, which claw never sends`]
        : []),
    ];
  });
  const requests = hooks.map(async (hook) => {
    const { principal, key: settingsKey, manifest } = hook;
    return { principal, settingsKey, description: manifest.description, wanted: await wantedBy(hook) };
  });
  return {
    id,
    version,
    requests: await Promise.all(requests),
    warnings: await findWarnings(folder, { name: id, knownNames }),
    facts,
    code: {
      hasNode: hooks.some(({ manifest }) => manifest.runtime === "container"),
      async check(): Promise<void> {
        for (const { manifest, root } of hooks) await checkBuilds(manifest, root);
      },
    },
  };
}
