// Ids and session keys. claw routes each message itself, so a route made here only names the conversation for the
// plugin's own locks and records.
import type { Fields } from "./host.ts";

export const DEFAULT_ACCOUNT_ID = "default";
export const DEFAULT_AGENT_ID = "main";
export const DEFAULT_MAIN_KEY = "main";

interface Conversation {
  agentId?: string | undefined;
  channel: string;
  accountId?: string | null | undefined;
  peer?: { kind: string; id: string } | null | undefined;
  dmScope?: string | undefined;
}

function slug(text: string | null | undefined): string {
  const lower = (text ?? "").trim().toLowerCase();
  if (/^[a-z\d][\w-]{0,63}$/.test(lower)) return lower;
  return lower
    .replace(/[^\w-]+/g, "-")
    .replace(/^-+|(?<!-)-+$/g, "")
    .slice(0, 64);
}

export const normalizeOptionalAccountId = (id?: string | null): string | undefined => slug(id) || undefined;
export const normalizeAccountId = (id?: string | null): string => slug(id) || DEFAULT_ACCOUNT_ID;
export const normalizeAgentId = (id?: string | null): string => slug(id) || DEFAULT_AGENT_ID;
export const sanitizeAgentId = normalizeAgentId;
export const normalizeMainKey = (key?: string | null): string => key?.trim().toLowerCase() || DEFAULT_MAIN_KEY;

export function buildAgentMainSessionKey({
  agentId,
  mainKey,
}: {
  agentId?: string | undefined;
  mainKey?: string;
}): string {
  return `agent:${normalizeAgentId(agentId)}:${normalizeMainKey(mainKey)}`;
}

export function buildAgentSessionKey({ agentId, channel, accountId, peer, dmScope = "main" }: Conversation): string {
  const keyOf = (...parts: string[]): string => ["agent", normalizeAgentId(agentId), ...parts].join(":").toLowerCase();
  const id = peer?.id.trim() || "unknown";
  if (peer && !["direct", "dm"].includes(peer.kind)) return keyOf(channel, peer.kind, id);
  const scope = {
    "per-peer": [],
    "per-channel-peer": [channel],
    "per-account-channel-peer": [channel, normalizeAccountId(accountId)],
  }[dmScope];
  return peer && scope ? keyOf(...scope, "direct", id) : keyOf(DEFAULT_MAIN_KEY);
}

export function resolveAgentRoute({ channel, accountId, peer }: Conversation): Fields {
  return {
    agentId: DEFAULT_AGENT_ID,
    channel,
    accountId: normalizeAccountId(accountId),
    sessionKey: buildAgentSessionKey({ channel, accountId, peer, dmScope: "per-channel-peer" }),
    mainSessionKey: buildAgentMainSessionKey({}),
    lastRoutePolicy: "session",
    // With "default", some plugins refuse the message or set about making an agent for it.
    matchedBy: "binding.channel",
  };
}

export function parseAgentSessionKey(key?: string | null): { agentId: string; rest: string } | null {
  const [, agentId, rest] = /^agent:([^:]+):(.+)$/.exec(key?.trim().toLowerCase() ?? "") ?? [];
  return agentId && rest ? { agentId, rest } : null;
}

const restOf = (key?: string | null): string => parseAgentSessionKey(key)?.rest ?? key?.trim().toLowerCase() ?? "";

export const resolveAgentIdFromSessionKey = (key?: string | null): string =>
  normalizeAgentId(parseAgentSessionKey(key)?.agentId);
export const isSubagentSessionKey = (key?: string | null): boolean => restOf(key).startsWith("subagent:");
export const isCronSessionKey = (key?: string | null): boolean => restOf(key).startsWith("cron:");
export const resolveInboundLastRouteSessionKey = ({ sessionKey }: { sessionKey: string }): string => sessionKey;

export function resolveThreadSessionKeys(request: {
  baseSessionKey: string;
  threadId?: string | null;
  parentSessionKey?: string;
  useSuffix?: boolean;
}): Fields {
  const { baseSessionKey, parentSessionKey, useSuffix = true } = request;
  const thread = request.threadId?.trim().toLowerCase();
  if (!thread) return { sessionKey: baseSessionKey };
  return { sessionKey: useSuffix ? `${baseSessionKey}:thread:${thread}` : baseSessionKey, parentSessionKey };
}

export function resolveAccountEntry<Entry>(accounts: Record<string, Entry> | undefined, id: string): Entry | undefined {
  return Object.entries(accounts ?? {}).find(([key]) => key.toLowerCase() === id.toLowerCase())?.[1];
}

export function stripChannelTargetPrefix(target: string, ...channels: string[]): string {
  const text = target.trim();
  const channel = channels.find((each) => text.toLowerCase().startsWith(`${each.toLowerCase()}:`));
  return channel ? text.slice(channel.length + 1).trim() : text;
}

export const stripTargetKindPrefix = (target: string): string =>
  target.replace(/^(user|channel|group|conversation|room|dm):/i, "").trim();

/** The core has applied the owner's bindings by the time that an agent answers, so a plugin finds none. */
export const resolveConfiguredBindingRoute = ({ route }: Fields): Fields => ({ route, bindingResolution: null });
export const resolveRuntimeConversationBindingRoute = ({ route }: Fields): Fields => ({ route, bindingRecord: null });
