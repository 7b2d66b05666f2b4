// A note's entries may carry a source, a date and an expiry. Search and the prompt leave out the same ones.

/** Times are the owner's wall clock as `YYYY-MM-DD HH:MM:SS`, so they compare as text. */
export interface MemoryEntry {
  /** Lines `from` up to but without `to`, counted from 0. */
  from: number;
  to: number;
  source?: string | undefined;
  date?: string | undefined;
  expires?: string | undefined;
}

const GROUP = /<!--([^<>\n]{1,500})-->|\[([^[\]\n]{1,500})\]|\(([^()\n]{1,500})\)/g;
const KEY = "(source|date|expires|expiry)[ \\t]*[:=]";
const FIELDS = new RegExp(`(?:^|[\\s,;|])${KEY}`, "i");
const OPENS_WITH_FIELD = new RegExp(`^\\s*${KEY}`, "i");
const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?(?:\.\d+)?(Z|[+-]\d\d:\d\d)?)?$/i;
const ITEM = /^(\s*)(?:[-*+]|\d+[.)])\s/;
const HEADING = /^#{1,6}\s/;
const FENCE = /^\s*(```|~~~)/;

const clocks = new Map<string, Intl.DateTimeFormat>();

/** Without a zone, in the machine's. */
export function wallClock(at: number, timeZone: string | undefined): string {
  if (!timeZone) {
    const shifted = new Date(at - new Date(at).getTimezoneOffset() * 60_000);
    return shifted.toISOString().slice(0, 19).replace("T", " ");
  }
  // Swedish writes dates as ISO 8601 does.
  const clock =
    clocks.get(timeZone) ?? new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "medium" });
  clocks.set(timeZone, clock);
  return clock.format(at);
}

/** Undefined unless the text is a real ISO date, with or without a time. A bare date takes `usualTime`. */
export function readWallClock(text: string, usualTime: string, timeZone: string | undefined): string | undefined {
  const [, day, minutes, seconds = ":00", offset] = TIME.exec(text) ?? [];
  const time = minutes ? `${minutes}${seconds}` : usualTime;
  const at = Date.parse(`${day}T${time}${offset?.toUpperCase() ?? "Z"}`);
  if (Number.isNaN(at) || new Date(`${day}T00:00Z`).toISOString().slice(0, 10) !== day) return undefined;
  return offset ? wallClock(at, timeZone) : `${day} ${time}`;
}

function fieldsOf(text: string, timeZone: string | undefined): Omit<MemoryEntry, "from" | "to"> {
  const fields: Omit<MemoryEntry, "from" | "to"> = {};
  const parts = text.split(FIELDS);
  for (let index = 1; index < parts.length; index += 2) {
    const key = parts[index]?.toLowerCase();
    const value = /[^\s"'](?:.{0,200}[^\s"',;|])?/.exec(parts[index + 1] ?? "")?.[0] ?? "";
    if (key === "source") fields.source = value.normalize().toLowerCase() || undefined;
    else if (key === "date") fields.date = readWallClock(value, "00:00:00", timeZone);
    else fields.expires = readWallClock(value, "23:59:59", timeZone);
  }
  return fields;
}

/** Each list item with what is indented under it, each heading and each paragraph. Code is in none. */
function* blocksOf(lines: string[], start: number): Generator<[from: number, to: number]> {
  let open: { from: number; indent: number } | undefined;
  let isCode = false;
  for (let index = start; index < lines.length; index++) {
    const line = lines[index] ?? "";
    const isFence = FENCE.test(line);
    if (isFence) isCode = !isCode;
    const isGap = isCode || isFence || line.trim() === "";
    const indent = ITEM.exec(line)?.[1]?.length ?? Number.POSITIVE_INFINITY;
    const isNew = HEADING.test(line) || (Number.isFinite(indent) && indent <= (open?.indent ?? 0));
    if (open && (isGap || isNew || HEADING.test(lines[open.from] ?? ""))) {
      yield [open.from, index];
      open = undefined;
    }
    if (!isGap) open ??= { from: index, indent };
  }
  if (open) yield [open.from, lines.length];
}

/** The entries that can expire or be superseded, in order. Front matter makes the whole file one entry. */
export function memoryEntries(lines: string[], timeZone: string | undefined): MemoryEntry[] {
  const canLapse = ({ source, date, expires }: MemoryEntry): boolean => Boolean(expires ?? (source && date));
  const matterEnd = lines[0]?.trim() === "---" ? lines.findIndex((line, at) => at > 0 && line.trim() === "---") : -1;
  const matter = lines.slice(1, Math.max(1, matterEnd)).filter((line) => OPENS_WITH_FIELD.test(line));
  const whole = { from: 0, to: lines.length, ...fieldsOf(matter.join("\n"), timeZone) };
  if (canLapse(whole)) return [whole];
  if (!lines.some((line) => /expir|source/i.test(line))) return [];

  return [...blocksOf(lines, matterEnd + 1)]
    .map(([from, to]) => {
      const groups = [...lines.slice(from, to).join("\n").matchAll(GROUP)]
        .map((match) => match[1] ?? match[2] ?? match[3] ?? "")
        .filter((group) => OPENS_WITH_FIELD.test(group));
      return { from, to, ...fieldsOf(groups.join("\n"), timeZone) };
    })
    .filter(canLapse);
}

/** These texts without the entries that have expired, or that a later one from the same source supersedes. */
export function withoutLapsed(texts: string[], at: number, timeZone: string | undefined): string[] {
  const notes = texts
    .map((text) => text.split("\n"))
    .map((lines) => ({ lines, entries: memoryEntries(lines, timeZone) }));
  const all = notes.flatMap(({ entries }) => entries);
  if (all.length === 0) return texts;
  const now = wallClock(at, timeZone);
  const newest = new Map<string, string>();
  for (const { source, date } of all) if (source && date && date > (newest.get(source) ?? "")) newest.set(source, date);
  const hasLapsed = ({ source, date, expires }: MemoryEntry): boolean =>
    (expires ?? now) < now || Boolean(source && date && date !== newest.get(source));

  return notes.map(({ lines, entries }) => {
    const kept: (string | undefined)[] = [...lines];
    for (const { from, to } of entries.filter(hasLapsed)) kept.fill(undefined, from, to);
    return kept.filter((line) => line !== undefined).join("\n");
  });
}
