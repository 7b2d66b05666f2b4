import type { Environment } from "../paths.ts";
import { ALIASES } from "./aliases.ts";
import { Room, substitute } from "./environment.ts";
import type { ConfigIssue } from "./issue.ts";
import { formatKeyPath, isRecord, type KeyPath } from "./key-path.ts";
import { accepts, childShape, ROOT_SHAPE, type Shape } from "./shape.ts";
import { unusedKeysOf } from "./unused-keys.ts";

export type Report = (path: KeyPath, problem: Pick<ConfigIssue, "message" | "remedy" | "variable">) => void;

const MAX_LISTED = 20;

/** Substitutes variables, settles the spelling of choices and fills in defaults. Keeps keys that it does not know. */
export function conform(written: unknown, env: Environment, warn: Report, room = new Room()): Record<string, unknown> {
  const unused: string[] = [];

  function text(value: string, shape: Shape | undefined, path: KeyPath): unknown {
    const { text, unset } = substitute(value, env, room);
    // A variable matters only where its value is used.
    for (const variable of shape ? unset : []) {
      warn(path, { message: `needs ${variable}, which is not set`, remedy: "Set it, or add it to .env", variable });
    }
    if (shape?.enum) {
      const choice = shape.enum.find((name) => String(name).toLowerCase() === text.trim().toLowerCase());
      return ALIASES.get(String(choice)) ?? choice ?? text;
    }
    // A variable can only be written as text, whatever the key takes.
    if (text === value) return text;
    if ((accepts(shape, "integer") || accepts(shape, "number")) && /^-?\d+(\.\d+)?$/.test(text)) return Number(text);
    return accepts(shape, "boolean") && /^(true|false)$/i.test(text) ? text.toLowerCase() === "true" : text;
  }

  function unknownKey(key: string, shape: Shape, path: KeyPath): void {
    const theirs = unusedKeysOf(path);
    if (theirs.includes(key)) {
      unused.push(formatKeyPath([...path, key]));
      return;
    }
    const meant = nearMiss(key, [...Object.keys(shape.properties ?? {}), ...theirs]);
    const remedy = meant ? `Did you mean "${meant}"?` : "Check its spelling and its place";
    warn([...path, key], { message: "is not a known key, and has no effect", remedy });
  }

  function visit(value: unknown, shape: Shape | undefined, path: KeyPath): unknown {
    if (typeof value === "string") return text(value, shape, path);
    const isOpen = shape !== undefined && !shape.type && !shape.enum;
    const child = (inner: unknown, key: string | number): unknown =>
      visit(inner, isOpen ? shape : childShape(shape, key), [...path, key]);
    if (Array.isArray(value)) return value.map(child);
    if (!isRecord(value)) return value;
    const result = Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, child(inner, key)]));
    if (!shape?.properties) return result;
    for (const key of Object.keys(value)) if (!childShape(shape, key)) unknownKey(key, shape, path);
    for (const [key, { default: fallback }] of Object.entries(shape.properties)) {
      if (fallback !== undefined && !Object.hasOwn(value, key)) result[key] = child(fallback, key);
    }
    return result;
  }

  const config = visit(written, ROOT_SHAPE, []) as Record<string, unknown>;
  const more = unused.length > MAX_LISTED ? ` and ${unused.length - MAX_LISTED} more` : "";
  const listed = unused.slice(0, MAX_LISTED).join(", ");
  if (listed) warn([], { message: `holds keys that are kept but not used by this version: ${listed}${more}` });
  return config;
}

/** The known name that a slip of the fingers, or another way of joining words, would turn into this one. */
export function nearMiss(name: string, known: string[]): string | undefined {
  const plain = (word: string): string => word.toLowerCase().replace(/[-_ ]/g, "");
  for (let slips = 0; slips <= (name.length > 6 ? 2 : 1); slips++) {
    const found = known.find((candidate) => isWithin(plain(name), plain(candidate), slips));
    if (found) return found;
  }
  return undefined;
}

/** Whether that many added, dropped, changed or swapped letters turn one word into the other. */
function isWithin(a: string, b: string, slips: number): boolean {
  if (a === b) return true;
  if (slips === 0 || Math.abs(a.length - b.length) > slips) return false;
  let at = 0;
  while (a[at] === b[at]) at++;
  const rest = (skipA: number, skipB: number): boolean => isWithin(a.slice(at + skipA), b.slice(at + skipB), slips - 1);
  return rest(1, 0) || rest(0, 1) || rest(1, 1) || (a[at] === b[at + 1] && a[at + 1] === b[at] && rest(2, 2));
}
