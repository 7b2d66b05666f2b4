// A transcript as the lines of an export.
import { toolCallsOf } from "../../../../core/context/content.ts";
import { entryPage } from "../../../../core/context/sessions/entry-pages.ts";
import type { Session } from "../../../../core/context/sessions/sessions.ts";
import type { Entry, Transcripts } from "../../../../core/context/sessions/transcripts.ts";
import { RunStore } from "../../../../core/lanes/run-store.ts";
import { visibleTo } from "../../../../core/lanes/turn/visibility.ts";
import type { PruningSettings } from "../../../../core/state/config/sections/context.ts";
import type { Database } from "../../../../core/state/database.ts";
import { messagesBefore } from "./replay.ts";

const NO_USAGE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

const isoTime = (at: number): string => new Date(at).toISOString();
const idOf = (seq: number): string => seq.toString(16).padStart(8, "0");

function openClawMessage({
  message,
  source,
  preface,
  usage = NO_USAGE,
  stopReason,
  createdAt: timestamp,
}: Entry): object {
  if (message.role === "toolResult") return { isError: false, ...message, timestamp };
  if (message.role === "user") {
    // OpenClaw has no other place for who spoke.
    const speaker = preface && source !== "owner" ? [{ type: "text", text: preface }] : [];
    return { role: "user", content: [...speaker, ...message.content], timestamp };
  }
  const content = message.content.map((block) => {
    if (block.type === "thinking") return { type: block.type, thinking: block.thinking };
    return block.type === "toolCall" ? { ...block, malformed: undefined } : block;
  });
  const totalTokens = usage.input + usage.output + usage.cacheRead + usage.cacheWrite;
  const ending = toolCallsOf(message.content).length > 0 ? "toolUse" : stopReason === "length" ? "length" : "stop";
  const counted = { ...usage, totalTokens, cost: { ...NO_USAGE, total: 0 } };
  return { ...message, content, usage: counted, stopReason: ending, timestamp };
}

/** Version 3 of OpenClaw's transcripts: a header, then entries that each name the one before. */
export function* openClawLines(db: Database, session: Session, cwd: string): Generator<object> {
  yield { type: "session", version: 3, id: session.id, timestamp: isoTime(session.createdAt), cwd };
  const written: number[] = [];
  for (const entry of allEntries(db, session.id)) {
    const { seq, createdAt, compaction, notice, isFlush, message } = entry;
    if (isFlush || compaction?.audience) continue;
    const previous = written.at(-1);
    const link = { id: idOf(seq), parentId: previous ? idOf(previous) : null, timestamp: isoTime(createdAt) };
    written.push(seq);
    if (compaction) {
      const { summary, firstKeptSeq, tokensBefore } = compaction;
      const firstKeptEntryId = idOf(written.find((each) => each >= firstKeptSeq) ?? seq);
      yield { type: "compaction", ...link, summary, firstKeptEntryId, tokensBefore };
    } else if (notice) {
      yield { type: "custom_message", ...link, customType: "claw.notice", content: message.content, display: true };
    } else {
      yield { type: "message", ...link, message: openClawMessage(entry) };
    }
  }
}

/** A line for each answer of the model: what it was sent, what it did, and what came of that. */
export function* trajectoryLines(
  db: Database,
  session: Session,
  transcripts: Transcripts,
  pruning: PruningSettings,
): Generator<object> {
  const runs = new RunStore(db);
  const entries = [...allEntries(db, session.id)];
  let step = 0;
  for (const [index, entry] of entries.entries()) {
    const { message, request, runId, createdAt, usage, stopReason, isFlush } = entry;
    if (message.role !== "assistant" || !request || isFlush) continue;
    const run = runs.find(runId);
    const earlier = entries.slice(0, index).filter((each) => !run?.options.withoutHistory || each.runId === runId);
    const summaries = earlier.filter(({ compaction }) => compaction);
    const said = earlier.filter(({ compaction }) => !compaction);
    const messages = messagesBefore([...summaries, ...(run ? visibleTo(run, said, runs) : said)], entry, pruning);

    const ids = toolCallsOf(message.content).map(({ id }) => id);
    const toolResults = entries
      .slice(index + 1, index + 1 + ids.length)
      .flatMap((each) =>
        each.message.role === "toolResult" && ids.includes(each.message.toolCallId) ? each.message : [],
      );
    yield {
      sessionKey: session.key,
      sessionId: session.id,
      runId,
      step: ++step,
      timestamp: isoTime(createdAt),
      request: {
        model: `${message.provider}/${message.model}`,
        ...transcripts.findPrompt(session.id, request.prompt),
        messages,
      },
      action: { role: "assistant", content: message.content, stopReason },
      result: { toolResults, reply: ids.length === 0 ? run?.outcome?.text : undefined, runStatus: run?.status },
      usage,
    };
  }
}

/** Oldest first. The database may be used meanwhile. */
function* allEntries(db: Database, sessionId: string): Generator<Entry> {
  for (let page = entryPage(db, sessionId, {}); page.length > 0; ) {
    yield* page;
    page = entryPage(db, sessionId, { after: page.at(-1)?.seq });
  }
}
