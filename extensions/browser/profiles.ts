// Which browser a call gets: the owner's logins serve only the owner.
import { type CallInfo, ClawError } from "claw/sdk";

interface ProfileSettings {
  cdpUrl?: string;
  executablePath?: string;
  attachOnly?: boolean;
  driver?: string;
}

export interface Settings extends ProfileSettings {
  enabled?: boolean;
  evaluateEnabled?: boolean;
  defaultProfile?: string;
  extraArgs?: string[];
  snapshotDefaults?: { mode?: string };
  profiles?: Record<string, ProfileSettings>;
}

export interface Profile {
  name: string;
  /** Calls with the same key share tabs and logins. */
  key: string;
  kind: "lasting" | "temporary" | "attached";
  cdpUrl?: string | undefined;
  executablePath?: string | undefined;
}

const BUILT_IN = "openclaw";

const isOwners = ({ isOwner, isPrivate, caps }: CallInfo): boolean => isOwner && isPrivate && caps.length === 0;

const defaultName = (settings: Settings): string => settings.defaultProfile?.trim() || BUILT_IN;

export function profileNames(settings: Settings, context: CallInfo): string[] {
  if (!isOwners(context)) return ["temporary"];
  return [...new Set([defaultName(settings), BUILT_IN, ...Object.keys(settings.profiles ?? {})])];
}

function temporaryProfile(name: string, settings: Settings, context: CallInfo): Profile {
  if (![defaultName(settings), BUILT_IN, "temporary"].includes(name)) {
    const message = `The profile "${name}" holds the owner's logins, which serve only their own private chats and jobs`;
    throw new ClawError("PROFILE_PRIVATE", message, 'Leave out "profile" to browse with no logins');
  }
  // In a group's session, a guest must not find what the owner logged in to there.
  const key = JSON.stringify([context.agentId, context.sessionTag, context.isOwner, context.caps]);
  return { name: "temporary", key, kind: "temporary", executablePath: settings.executablePath };
}

export function chooseProfile(wanted: string | undefined, settings: Settings, context: CallInfo): Profile {
  const name = wanted?.trim() || defaultName(settings);
  if (!isOwners(context)) return temporaryProfile(name, settings, context);
  const names = profileNames(settings, context);
  const own = settings.profiles?.[name] ?? {};
  const cdpUrl = own.cdpUrl?.trim() || (name === BUILT_IN ? settings.cdpUrl?.trim() : undefined);
  if (cdpUrl) return { name, key: name, kind: "attached", cdpUrl };
  const isOwnChrome = !names.includes(name) && ["user", "chrome"].includes(name);
  if (
    isOwnChrome ||
    (own.attachOnly ?? settings.attachOnly) ||
    /^(existing-session|extension)$/.test(own.driver ?? "")
  ) {
    const remedy =
      "Start Chrome with --remote-debugging-port=9222 and a --user-data-dir, and run `claw config set " +
      `browser.profiles.${name}.cdpUrl http://127.0.0.1:9222\``;
    throw new ClawError("PROFILE_UNSET", `The profile "${name}" attaches to a browser, and has no address`, remedy);
  }
  if (!names.includes(name)) {
    const remedy = `Use ${names.join(" or ")}, or add one under browser.profiles in the config`;
    throw new ClawError("PROFILE_UNKNOWN", `There is no browser profile "${name}"`, remedy);
  }
  return { name, key: name, kind: "lasting", executablePath: own.executablePath ?? settings.executablePath };
}
