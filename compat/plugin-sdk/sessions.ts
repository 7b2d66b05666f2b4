// claw keeps its sessions to itself, and records each message as it takes it in. So a plugin's session store is empty.
import { join } from "node:path";
import { host } from "../host.ts";
import { normalizeAccountId, normalizeAgentId } from "./routing.ts";

interface Account {
  channel: string;
  accountId?: string | null;
}

interface Activity {
  inboundAt: number | null;
  outboundAt: number | null;
}

/** Plugins keep files of their own beside it. */
export function resolveStorePath(_store?: string, options?: { agentId?: string }): string {
  return join(host.stateDir, "agents", normalizeAgentId(options?.agentId), "sessions", "sessions.json");
}

export const readSessionUpdatedAt = (): undefined => undefined;
export const getSessionEntry = (): undefined => undefined;

const recordedByCore = async (): Promise<void> => {};
export const recordInboundSession = recordedByCore;
export const recordSessionMetaFromInbound = recordedByCore;
export const updateLastRoute = recordedByCore;

const activity = new Map<string, Activity>();
const keyOf = ({ channel, accountId }: Account): string => `${channel} ${normalizeAccountId(accountId)}`;

export function getChannelActivity(account: Account): Activity {
  return activity.get(keyOf(account)) ?? { inboundAt: null, outboundAt: null };
}

export function recordChannelActivity(event: Account & { direction: "inbound" | "outbound"; at?: number }): void {
  activity.set(keyOf(event), { ...getChannelActivity(event), [`${event.direction}At`]: event.at ?? Date.now() });
}
