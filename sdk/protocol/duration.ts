const MS_IN: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const DURATION_PART = /(\d+(?:\.\d+)?) ?(ms|s|m|h|d|w) ?/gy;

/** Milliseconds in text such as `90s` or `1h30m`. A bare number is in `unit`. Undefined for anything else. */
export function parseDuration(written: string, unit?: string): number | undefined {
  const text = written.trim().toLowerCase();
  const whole = unit && /^[\d.]+$/.test(text) ? text + unit : text;
  const parts = [...whole.matchAll(DURATION_PART)];
  if (!whole || parts.map(([part]) => part).join("") !== whole) return undefined;
  return Math.round(parts.reduce((sum, [, amount, name = ""]) => sum + Number(amount) * (MS_IN[name] ?? 0), 0));
}
