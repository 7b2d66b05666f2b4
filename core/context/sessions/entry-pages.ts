// Reads a transcript of any length a page at a time, for those who show, search or export it.

import type { Message } from "../../../sdk/protocol/conversation.ts";
import type { SessionEntry } from "../../../sdk/protocol/sessions.ts";
import type { Database } from "../../state/database.ts";
import { textBlock } from "../content.ts";
import { type Entry, type EntryRow, entryFrom, SELECT_ENTRIES } from "./transcripts.ts";

const SELECT = `${SELECT_ENTRIES} WHERE session_id = ? AND seq > ? AND seq < ? ORDER BY seq`;
const PAGE = { entries: 1000, chars: 2_000_000 };

export interface PageRange {
  after?: number | undefined;
  before?: number | undefined;
  limit?: number | undefined;
  /** The end of the range, and not its start. */
  newest?: boolean | undefined;
}

/** Oldest first. Empty only when the range is. */
export function entryPage(db: Database, sessionId: string, range: PageRange): Entry[] {
  const { after = 0, before = Number.MAX_SAFE_INTEGER, limit = PAGE.entries, newest } = range;
  const entries: Entry[] = [];
  let chars = 0;
  for (const row of db.iterate<EntryRow>(newest ? `${SELECT} DESC` : SELECT, sessionId, after, before)) {
    entries.push(entryFrom(row));
    chars += row.body.length;
    if (entries.length >= limit || chars >= PAGE.chars) break;
  }
  return newest ? entries.reverse() : entries;
}

export function lastSeqOf(db: Database, sessionId: string): number {
  return (
    db.get<{ seq: number | null }>("SELECT max(seq) AS seq FROM entries WHERE session_id = ?", sessionId)?.seq ?? 0
  );
}

/** An entry as a reader is shown it, if anything of it is. */
export function shownEntry(entry: Entry, withoutTools = false): SessionEntry | undefined {
  const { seq, createdAt, source, message, compaction, notice, isSystemEvent, isFlush } = entry;
  if (isFlush || (withoutTools && message.role === "toolResult")) return undefined;
  if (compaction) {
    const summary: Message = { role: "user", content: [textBlock(compaction.summary)] };
    return compaction.audience === "" ? { seq, createdAt, source, kind: "summary", message: summary } : undefined;
  }
  const content = message.content
    .filter(({ type }) => !withoutTools || type === "text" || type === "image")
    .map((block) => {
      if (block.type === "thinking") return { type: block.type, thinking: block.thinking };
      return block.type === "image" ? textBlock("[An image]") : block;
    });
  const kind = notice ? "notice" : isSystemEvent ? "event" : "message";
  return content.length > 0 ? { seq, createdAt, source, kind, message: { ...message, content } as Message } : undefined;
}
