import type { VNode } from "preact";
import { locale } from "../language.ts";
import { words } from "./words.ts";

const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
  ["second", 1000],
] as const;

export const fullTime = (at: number): string =>
  new Date(at).toLocaleString(locale(), { dateStyle: "medium", timeStyle: "short" });

export const clockTime = (at: number | string): string =>
  new Date(at).toLocaleTimeString(locale(), { hourCycle: "h23", timeStyle: "medium" });

/** In the largest unit that it fills or, for an interval, that divides it. */
export function duration(ms: number, { isExact = false } = {}): string {
  const [unit, size] = UNITS.find(([, each]) => (isExact ? ms % each === 0 : ms >= each)) ?? UNITS[3];
  return (ms / size).toLocaleString(locale(), { style: "unit", unit, unitDisplay: "long", maximumFractionDigits: 1 });
}

export function fromNow(at: number): string {
  const ahead = at - Date.now();
  if (ahead <= 0 && ahead > -60_000) return words.now;
  const [unit, size] = UNITS.find(([, each]) => Math.abs(ahead) >= each) ?? UNITS[3];
  return new Intl.RelativeTimeFormat(locale()).format(Math.round(ahead / size), unit);
}

export function When({ at }: { at: number }): VNode {
  return (
    <time dateTime={new Date(at).toISOString()} title={fullTime(at)}>
      {fromNow(at)}
    </time>
  );
}
