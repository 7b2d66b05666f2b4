// Reads the ledger, for `claw usage`, `/usage` and the gateway's clients. The field names are OpenClaw's.
import type { Usage } from "../../../sdk/protocol/conversation.ts";
import { ClawError } from "../../../sdk/protocol/error.ts";
import type { Config } from "../../state/config/schema.ts";
import type { Database } from "../../state/database.ts";
import { type Cap, capsOn, describeUse, dollars, grouped, stops } from "./caps.ts";
import { dayOf } from "./ledger.ts";

export interface Totals extends Usage, Record<`${keyof Usage}Cost`, number> {
  calls: number;
  totalTokens: number;
  totalCost: number;
  /** Calls to a model with no known price, which `totalCost` leaves out. */
  missingCostEntries: number;
}

export interface UsageFilter {
  /** Days, both included. */
  startDate?: string | undefined;
  endDate?: string | undefined;
  agentId?: string | undefined;
  sessionKey?: string | undefined;
}

export interface CapState extends Cap {
  stops: "nothing" | "background" | "everything";
}

const COLUMNS = {
  agent: "agent_id",
  session: "session_key",
  job: "job",
  extension: "extension",
  model: "model",
  purpose: "purpose",
  day: "day",
} as const;
export type Grouping = keyof typeof COLUMNS;

const DAY_MS = 86_400_000;
const SUMS = `total(calls) AS calls, total(input) AS input, total(output) AS output, total(cache_read) AS cacheRead,
  total(cache_write) AS cacheWrite, total(input + output + cache_read + cache_write) AS totalTokens,
  total(input_usd) AS inputCost, total(output_usd) AS outputCost, total(cache_read_usd) AS cacheReadCost,
  total(cache_write_usd) AS cacheWriteCost, total(input_usd + output_usd + cache_read_usd + cache_write_usd) AS totalCost,
  total(unpriced_calls) AS missingCostEntries`;

export const todayIn = (config: Config): string => dayOf(Date.now(), config.agents.defaults.userTimezone);

function timeOf(day: string): number {
  const time = Date.parse(day);
  if (time >= 0 && new Date(time).toISOString().slice(0, 10) === day) return time;
  throw new ClawError("INVALID_REQUEST", `"${day}" is not a date`, "Write it like 2027-03-14");
}

/** With no start, the `days` that lead up to the end, which is today unless given. */
export function dayRange(
  config: Config,
  { startDate, endDate = todayIn(config), days = 30 }: UsageFilter & { days?: number | undefined },
): { startDate: string; endDate: string; days: number } {
  const end = timeOf(endDate);
  const start = startDate === undefined ? Math.max(0, end - (days - 1) * DAY_MS) : timeOf(startDate);
  if (start > end)
    throw new ClawError("INVALID_REQUEST", `${startDate} is after ${endDate}`, "Give the earlier day first");
  return { startDate: new Date(start).toISOString().slice(0, 10), endDate, days: (end - start) / DAY_MS + 1 };
}

function select<Row>(db: Database, columns: string, filter: UsageFilter, tail = ""): Row[] {
  const { startDate = "", endDate = "9999", agentId, sessionKey } = filter;
  const ofSession = sessionKey === undefined ? "? IS NULL" : "session_key = ?";
  const sql = `SELECT ${columns} FROM usage
    WHERE day BETWEEN ? AND ? AND agent_id = coalesce(?, agent_id) AND ${ofSession} ${tail}`;
  return db.all(sql, startDate, endDate, agentId, sessionKey);
}

export const totalsOf = (db: Database, filter: UsageFilter): Totals => select<Totals>(db, SUMS, filter)[0] as Totals;

/** Days come in order, and anything else with the dearest first. What has no such name is left out. */
export function totalsBy(db: Database, grouping: Grouping, filter: UsageFilter): (Totals & { name: string })[] {
  const order = grouping === "day" ? "name" : "totalCost DESC, totalTokens DESC, name";
  return select(db, `${COLUMNS[grouping]} AS name, ${SUMS}`, filter, `AND name != '' GROUP BY name ORDER BY ${order}`);
}

export function capStates(db: Database, config: Config): CapState[] {
  return capsOn(db, config, todayIn(config), true).map((cap) => {
    if (!stops(cap, config, true)) return { ...cap, stops: "nothing" };
    return { ...cap, stops: !cap.isBackgroundOnly && stops(cap, config, false) ? "everything" : "background" };
  });
}

export function describeCap(cap: CapState): string {
  const effect = { nothing: "", background: ". Background work is paused", everything: ". Model calls are paused" };
  return `${cap.key}: ${describeUse(cap)}${effect[cap.stops]}`;
}

export function describeCost({ calls, totalCost, missingCostEntries }: Totals): string {
  if (missingCostEntries === 0) return dollars(totalCost);
  return missingCostEntries === calls ? "price unknown" : `at least ${dollars(totalCost)}`;
}

export const describeTotals = (totals: Totals): string =>
  `${grouped(totals.totalTokens)} tokens, ${describeCost(totals)}`;

export const sessionCostLine = (db: Database, sessionKey: string): string =>
  `Cost of this session: ${describeTotals(totalsOf(db, { sessionKey }))}`;
