import type { Home } from "../../../core/host/home.ts";
import { readConfig } from "../../../core/state/config/load.ts";

const ALWAYS_READ = "OPENCLAW_GATEWAY_TOKEN OPENCLAW_GATEWAY_PASSWORD HTTPS_PROXY HTTP_PROXY NO_PROXY https_proxy";

/** The names of the variables that claw finds in this shell, and that a service with `serviceEnv` would lack. */
export function shellOnlyVariables(home: Home, serviceEnv: Record<string, string>): string[] {
  const { written, loaded } = readConfig(home.paths, serviceEnv, "/");
  const { enabled, loaded: here } = home.catalogue();
  const manifests = [...enabled.values()].map(({ manifest }) => manifest);
  const mentioned = JSON.stringify([written, manifests]).match(/\b[A-Z][A-Z0-9]*_[A-Z0-9_]+\b/g) ?? [];
  const unset = loaded.warnings.flatMap(({ variable }) => variable ?? []);
  const stored = new Set(home.secrets.list().map(({ name }) => name));
  const names = new Set([...ALWAYS_READ.split(" "), ...unset, ...mentioned.filter((name) => !stored.has(name))]);
  return [...names].filter((name) => here.env[name] && !loaded.env[name] && name !== "HOME");
}

export const shellOnlyWarning = (home: Home, names: string[]): { message: string; remedy: string } => ({
  message: `The service will not have ${names.join(", ")}, which only this shell sets`,
  remedy: `Put each that claw needs in ${home.paths.root}/.env, as NAME=value`,
});
