// Telling a slash command from a message. Whether a sender may use one is decided again by the core.
import type { Fields } from "./host.ts";

interface Authorizers {
  useAccessGroups: boolean;
  authorizers: { configured: boolean; allowed: boolean }[];
  modeWhenAccessGroupsOff?: "allow" | "deny" | "configured";
}

const COMMAND = /^\s*(\/[a-z][\w-]*)(?:@\w+)?(?:[:\s]|$)/i;

/** The commands that the core has told of. */
const known = new Set<string>();

export function learnCommands(names: string[]): void {
  for (const name of names) known.add(`/${name}`);
}

export const normalizeCommandBody = (text: string): string =>
  text.trim().replace(/^(\/[\w-]+)(?:@\w+)?:?(?=\s|$)/, "$1");

export function maybeResolveTextAlias(text = ""): string | null {
  const name = COMMAND.exec(text)?.[1]?.toLowerCase();
  return name && known.has(name) ? name : null;
}

export const isAbortRequestText = (text = ""): boolean => /^\/stop$/i.test(normalizeCommandBody(text));
export const isBtwRequestText = (text = ""): boolean => /^\/btw(\s|$)/i.test(normalizeCommandBody(text));
export const hasControlCommand = (text = ""): boolean =>
  maybeResolveTextAlias(text) !== null || isAbortRequestText(text);
export const isControlCommandMessage = hasControlCommand;
export const isCommandMessage = (text = ""): boolean => text.trimStart().startsWith("/");
export const hasInlineCommandTokens = (text = ""): boolean => /(^|\s)[/!][a-z]/i.test(text);
export const shouldComputeCommandAuthorized = hasInlineCommandTokens;
export const shouldHandleTextCommands = (): boolean => true;

export function resolveCommandAuthorizedFromAuthorizers(request: Authorizers): boolean {
  const { useAccessGroups, authorizers, modeWhenAccessGroupsOff: mode = "allow" } = request;
  const configured = authorizers.filter((each) => each.configured);
  const isAllowed = configured.some((each) => each.allowed);
  if (useAccessGroups) return isAllowed;
  return mode === "configured" ? isAllowed || configured.length === 0 : mode === "allow";
}

/** It blocks nothing: the plugin does not know whom the owner has paired, and the core does. */
export function resolveControlCommandGate(request: Authorizers): Fields {
  return { commandAuthorized: resolveCommandAuthorizedFromAuthorizers(request), shouldBlock: false };
}

export function resolveNativeCommandSessionTargets(request: {
  agentId: string;
  sessionPrefix: string;
  userId: string;
  targetSessionKey: string;
  boundSessionKey?: string;
  lowercaseSessionKey?: boolean;
}): Fields {
  const { agentId, sessionPrefix, userId, boundSessionKey, targetSessionKey } = request;
  const key = boundSessionKey ?? ["agent", agentId, sessionPrefix, userId].join(":");
  return {
    sessionKey: request.lowercaseSessionKey ? key.toLowerCase() : key,
    commandTargetSessionKey: boundSessionKey ?? targetSessionKey,
  };
}
