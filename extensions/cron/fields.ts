// Reads one field of what was written for a job, or says what it must be.
import { invalid } from "./schedule.ts";

export type Written = Record<string, unknown>;

export const MAX_MS = 100 * 365 * 86_400_000;
const MAX_NAME_CHARS = 200;

export const isRecord = (value: unknown): value is Written =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Null and empty text count as left out, which is how a patch clears a field. */
export function field<T>(from: Written, key: string, what: string, fits: (value: unknown) => boolean): T | undefined {
  const value = from[key];
  if (value === undefined || value === null || value === "") return undefined;
  if (fits(value)) return value as T;
  throw invalid(`The job's "${key}" must be ${what}`);
}

export const text = (from: Written, key: string, max = MAX_NAME_CHARS): string | undefined =>
  field<string | number>(
    from,
    key,
    `text of at most ${max} characters`,
    (value) => typeof value === "number" || (typeof value === "string" && value.length <= max),
  )
    ?.toString()
    .trim() || undefined;

export const flag = (from: Written, key: string): boolean | undefined =>
  field(from, key, "true or false", (value) => typeof value === "boolean");

export const whole = (from: Written, key: string, min: number, max = MAX_MS): number | undefined =>
  field(
    from,
    key,
    `a whole number from ${min} to ${max}`,
    (value) => Number.isInteger(value) && Number(value) >= min && Number(value) <= max,
  );

export const record = (from: Written, key: string): Written | undefined => field(from, key, "an object", isRecord);

export const texts = (from: Written, key: string): string[] | undefined =>
  field(
    from,
    key,
    "a list of texts",
    (value) => Array.isArray(value) && value.length <= 100 && value.every((each) => typeof each === "string" && each),
  );

export function oneOf<const Word extends string>(from: Written, key: string, words: readonly Word[]): Word | undefined {
  const given = text(from, key);
  const word = words.find((known) => known.toLowerCase() === given?.toLowerCase());
  if (given && !word) throw invalid(`The job's "${key}" cannot be "${given}"`, `Choose from: ${words.join(", ")}`);
  return word;
}

export function needed<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw invalid(`The job needs ${what}`);
  return value;
}
