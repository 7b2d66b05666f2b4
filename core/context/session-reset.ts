// Whether a conversation is over by the time that its next message comes. Pure: the runner acts on it.
import type { Config } from "../state/config/schema.ts";
import type { ResetRule } from "../state/config/sessions-schema.ts";
import { isGroupSession } from "./session-key.ts";

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const DEFAULT_HOUR = 4;

const offsets = new Map<string, Intl.DateTimeFormat>();

/** How far the zone's clocks are ahead of UTC. Without a zone, Date's own saves loading the locale data. */
function offsetMs(at: number, timeZone: string | undefined): number {
  if (!timeZone) return -new Date(at).getTimezoneOffset() * 60_000;
  const format = offsets.get(timeZone) ?? new Intl.DateTimeFormat("en-GB", { timeZone, timeZoneName: "longOffset" });
  offsets.set(timeZone, format);
  const [, sign = "+", hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(at)) ?? [];
  return Number(`${sign}1`) * (Number(hours) * HOUR_MS + Number(minutes) * 60_000);
}

/** A channel's rule stands alone. That of a kind of chat changes the general one. */
export function resetRuleFor({ session }: Config, sessionKey: string, channel = "webchat"): ResetRule {
  const { reset, resetByType, resetByChannel, idleMinutes } = session;
  const ofChannel = Object.entries(resetByChannel).find(([id]) => id.toLowerCase() === channel)?.[1];
  if (ofChannel) return ofChannel;
  const { direct = resetByType?.dm, group, thread } = resetByType ?? {};
  const ofType = /:(thread|topic):/.test(sessionKey) ? thread : isGroupSession(sessionKey) ? group : direct;
  if (idleMinutes !== undefined && !reset && !resetByType) return { mode: "idle", idleMinutes };
  const mode = ofType?.mode ?? (ofType && reset?.mode === "none" ? "daily" : reset?.mode);
  return { idleMinutes, ...reset, ...ofType, mode };
}

export function isStale(rule: ResetRule, heardAt: number, now: number, timeZone: string | undefined): boolean {
  const { mode = "daily", atHour = DEFAULT_HOUR, idleMinutes = 0 } = rule;
  if (mode === "none") return false;
  if (idleMinutes > 0 && now - heardAt > idleMinutes * 60_000) return true;
  const dayOf = (at: number): number => Math.floor((at + offsetMs(at, timeZone) - atHour * HOUR_MS) / DAY_MS);
  return mode === "daily" && now > heardAt && dayOf(now) > dayOf(heardAt);
}
