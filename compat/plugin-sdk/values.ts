// Reading values of unknown type.
import type { Fields } from "./host.ts";

export function isRecord(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export const asRecord = (value: unknown): Fields => (isRecord(value) ? value : {});
export const asOptionalRecord = (value: unknown): Fields | undefined => (isRecord(value) ? value : undefined);
export const asNullableRecord = (value: unknown): Fields | null => (isRecord(value) ? value : null);
export const asObjectRecord = asNullableRecord;
export const asBoolean = (value: unknown): boolean | undefined => (typeof value === "boolean" ? value : undefined);
export const readStringValue = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
export const hasOwnProperty = (value: object, key: string): boolean => Object.hasOwn(value, key);

export const normalizeOptionalString = (value: unknown): string | undefined =>
  readStringValue(value)?.trim() || undefined;
export const normalizeNullableString = (value: unknown): string | null => normalizeOptionalString(value) ?? null;
export const normalizeOptionalLowercaseString = (value: unknown): string | undefined =>
  normalizeOptionalString(value)?.toLowerCase();
export const normalizeLowercaseStringOrEmpty = (value: unknown): string =>
  normalizeOptionalLowercaseString(value) ?? "";
export const hasNonEmptyString = (value: unknown): boolean => normalizeOptionalString(value) !== undefined;

export function normalizeStringEntries(entries?: readonly unknown[] | null): string[] {
  return (entries ?? []).map((entry) => String(entry).trim()).filter(Boolean);
}

export const uniqueStrings = (values: Iterable<string>): string[] => [...new Set(values)];

export function formatErrorMessage(error: unknown): string {
  if (error instanceof Error) return error.message || error.name;
  return isRecord(error) || Array.isArray(error) ? JSON.stringify(error) : String(error);
}
