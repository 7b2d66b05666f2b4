// What the SDK's functions know of the plugin that imports them. A process holds one plugin.
import { ClawError } from "claw/sdk";

export type Fields = Record<string, unknown>;

export interface HttpRoute {
  path: string;
  auth: string;
  match?: string | undefined;
  replaceExisting?: boolean;
  handler: unknown;
}

/** The part of OpenClaw's `api` object that the SDK uses. */
export interface PluginApi {
  config?: Fields;
  pluginConfig?: Fields | undefined;
  runtime: Fields;
  registrationMode?: string;
  registerTool(tool: unknown, options?: Fields): void;
  registerChannel(channel: unknown): void;
  registerHttpRoute(route: HttpRoute): void;
  registerContextEngine(id: string, factory: unknown): void;
}

export interface Host {
  api: PluginApi;
  /** Notes something that the plugin used and claw lacks. */
  report(what: string): void;
}

let current: Host | undefined;

/** Call it before the plugin's entry is imported. */
export function setHost(host: Host): void {
  current = host;
}

export function host(): Host {
  if (current) return current;
  throw new ClawError("NOT_IMPLEMENTED", "OpenClaw's SDK works only inside a plugin that claw has loaded");
}

/** Notes what is lacking, and makes the error to throw for it. */
export function unsupported(what: string): ClawError {
  current?.report(what);
  return new ClawError("NOT_IMPLEMENTED", `claw does not have OpenClaw's ${what}`, "See `claw plugins doctor`");
}
