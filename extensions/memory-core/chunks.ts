import type { MemoryEntry } from "claw/sdk";

export interface Chunk extends Omit<MemoryEntry, "from" | "to"> {
  /** From 1. The last line belongs to it. */
  startLine: number;
  endLine: number;
  text: string;
  /** The heading that it stands under, where that is not in it. */
  heading: string;
}

export interface Chunking {
  tokens: number;
  overlap: number;
}

interface Line {
  number: number;
  text: string;
  tokens: number;
  heading: string;
}

const HEADING = /^#{1,6}\s/;
const MAX_HEADING_CHARS = 200;

export const linesOf = (text: string): string[] => text.replace(/(\r\n?|\n)$/, "").split(/\r\n?|\n/);

/** Four Latin letters make about one token, and so does one letter of most other scripts. */
const tokensOf = (text: string): number => text.length - 0.75 * text.replace(/[\u0530-\uffff]+/g, "").length;

/** A line that is longer than a chunk, in parts that overlap and end between words where there are any. */
function partsOf(text: string, { tokens, overlap }: Chunking): string[] {
  const charsPerToken = text.length / tokensOf(text);
  const size = Math.ceil(tokens * charsPerToken);
  const cutNear = (wanted: number): number => {
    const reach = Math.min(40, Math.floor(size / 8));
    const space = text.slice(wanted - reach, wanted).lastIndexOf(" ");
    if (space >= 0) return wanted - reach + space + 1;
    return /[\udc00-\udfff]/.test(text[wanted] ?? "") ? wanted - 1 : wanted;
  };
  const parts: string[] = [];
  let start = 0;
  while (start + size < text.length) {
    const end = cutNear(start + size);
    parts.push(text.slice(start, end));
    start = overlap > 0 ? cutNear(end - Math.floor(overlap * charsPerToken)) : end;
  }
  return [...parts, text.slice(start)];
}

function chunkOf(lines: Line[]): Chunk[] {
  const isFilled = ({ text }: Line): boolean => text.trim() !== "";
  const kept = lines.slice(lines.findIndex(isFilled), lines.findLastIndex(isFilled) + 1);
  const [first, last] = [kept[0], kept.at(-1)];
  if (!first || !last) return [];
  const text = kept.map((line) => line.text).join("\n");
  return [{ startLine: first.number, endLine: last.number, text, heading: first.heading }];
}

function packed(lines: Line[], chunking: Chunking): Chunk[] {
  const chunks: Chunk[] = [];
  let open: Line[] = [];
  let size = 0;
  for (const line of lines) {
    if (size + line.tokens > chunking.tokens) {
      chunks.push(...chunkOf(open));
      const carried = Math.min(chunking.overlap, chunking.tokens - line.tokens);
      let dropped = 0;
      while (dropped < open.length && size > carried) size -= open[dropped++]?.tokens ?? 0;
      open = open.slice(dropped);
    }
    if (line.tokens > chunking.tokens) {
      for (const text of partsOf(line.text, chunking)) chunks.push(...chunkOf([{ ...line, text }]));
      continue;
    }
    open.push(line);
    size += line.tokens;
  }
  return [...chunks, ...chunkOf(open)];
}

/** Cuts between lines. An entry that can lapse shares no chunk, so that it takes nothing else with it. */
export function chunksOf(texts: string[], chunking: Chunking, entries: MemoryEntry[]): Chunk[] {
  let heading = "";
  const lines = texts.map((text, index): Line => {
    const isHeading = HEADING.test(text);
    if (isHeading) heading = text.slice(0, MAX_HEADING_CHARS).toWellFormed();
    return { number: index + 1, text, tokens: tokensOf(text) + 0.25, heading: isHeading ? "" : heading };
  });
  const stretches: Chunk[][] = [];
  let done = 0;
  for (const { from, to, ...fields } of entries) {
    stretches.push(packed(lines.slice(done, from), chunking));
    stretches.push(packed(lines.slice(from, to), chunking).map((chunk) => ({ ...chunk, ...fields })));
    done = to;
  }
  return [...stretches.flat(), ...packed(lines.slice(done), chunking)];
}
