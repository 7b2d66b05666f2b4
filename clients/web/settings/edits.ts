// The changes that are not saved yet. They outlast a break and a visit to another page, but are never stored: one may be a secret.
import { signal } from "@preact/signals";
import { isRecord, type KeyPath } from "../../../core/state/config/key-path.ts";

export interface Edit {
  path: KeyPath;
  /** Undefined removes the key, or the element of a list. */
  value: unknown;
}

/** In the order in which they were made. */
export const edits = signal<Edit[]>([]);

export function edit(path: KeyPath, value: unknown): void {
  const last = edits.value.at(-1);
  const isSameKey = last && typeof path.at(-1) === "string" && JSON.stringify(last.path) === JSON.stringify(path);
  edits.value = [...edits.value.slice(0, isSameKey ? -1 : undefined), { path, value }];
}

function withEdit(base: unknown, { path: [step, ...rest], value }: Edit): unknown {
  if (step === undefined) return value;
  if (base === undefined && value === undefined) return undefined;
  if (typeof step === "number") {
    const list: unknown[] = Array.isArray(base) ? base : [];
    const element = withEdit(list[step], { path: rest, value });
    return list.toSpliced(step, 1, ...(element === undefined ? [] : [element]));
  }
  const entries = new Map(Object.entries(isRecord(base) ? base : {}));
  const inner = withEdit(entries.get(step), { path: rest, value });
  if (inner === undefined) entries.delete(step);
  else entries.set(step, inner);
  return Object.fromEntries(entries);
}

export const applied = (config: unknown, all: Edit[]): unknown => all.reduce(withEdit, config);
