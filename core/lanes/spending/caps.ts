import { ClawError } from "../../../sdk/protocol/error.ts";
import type { Config } from "../../state/config/schema.ts";
import type { Database } from "../../state/database.ts";
import { type Spent, spentIn } from "./ledger.ts";

export interface Cap {
  /** Where it is in the config. */
  key: string;
  /** A day or a month, as the ledger names it. */
  period: string;
  isDaily: boolean;
  unit: keyof Spent;
  /** It counts, and stops, only background work. */
  isBackgroundOnly: boolean;
  limit: number;
  used: number;
}

const KINDS = [
  { name: "monthlyUsd", isDaily: false, unit: "usd" },
  { name: "monthlyTokens", isDaily: false, unit: "tokens" },
  { name: "dailyUsd", isDaily: true, unit: "usd" },
  { name: "dailyTokens", isDaily: true, unit: "tokens" },
] as const;

/** The caps that bind one kind of work on `day`. */
export function capsOn(db: Database, { budget }: Config, day: string, isBackground: boolean): Cap[] {
  return (isBackground ? [false, true] : [false]).flatMap((isBackgroundOnly) =>
    KINDS.flatMap(({ name, isDaily, unit }): Cap[] => {
      const limit = (isBackgroundOnly ? budget.background : budget)[name];
      if (limit === undefined) return [];
      const period = isDaily ? day : day.slice(0, 7);
      const key = `budget.${isBackgroundOnly ? "background." : ""}${name}`;
      return [
        { key, period, isDaily, unit, isBackgroundOnly, limit, used: spentIn(db, period, isBackgroundOnly)[unit] },
      ];
    }),
  );
}

/** Background work leaves the last part of a shared cap to people. */
export function stops({ isBackgroundOnly, limit, used }: Cap, { budget }: Config, isBackground: boolean): boolean {
  return used >= (isBackground && !isBackgroundOnly ? (limit * budget.backgroundStopsAtPercent) / 100 : limit);
}

export const dollars = (usd: number): string =>
  `$${usd.toFixed(usd > 0 && usd < 1 ? 4 : 2).replace(/(?<=\.\d\d)00$/, "")}`;
export const grouped = (count: number): string => String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");

export function describeUse({ unit, used, limit }: Cap): string {
  return unit === "usd" ? `${dollars(used)} of ${dollars(limit)}` : `${grouped(used)} of ${grouped(limit)} tokens`;
}

export function capError(cap: Cap, isBackground: boolean): ClawError {
  const until = cap.isDaily ? "tomorrow" : "next month";
  const name = `${cap.isDaily ? "daily" : "monthly"} ${cap.isBackgroundOnly ? "background " : ""}spending cap`;
  const stopped = isBackground ? "Background work is paused" : "Model calls are paused";
  const remedy = `See \`claw usage\`, or raise it with \`claw config set ${cap.key} <amount>\``;
  return new ClawError("SPEND_CAP", `${stopped} until ${until} by the ${name}: ${describeUse(cap)} used`, remedy);
}
