// The owner's private conversations as documents, a message to a line: what was compacted away, or all if asked.
import { type Call, errorCode, type SessionEntry, type SessionInfo, wallClock } from "claw/sdk";
import { chunksOf } from "./chunks.ts";
import type { Settings } from "./settings.ts";
import type { Store } from "./store.ts";

interface Said {
  seq: number;
  at: number;
  isAnswer: boolean;
  line: string;
}

/** `through` is the last `seq` that may be recalled. */
type Recallable = SessionInfo & { through: number };

const FOLDER = "sessions/";
const PAGE = 1000;
const MAX_MESSAGE_CHARS = 20_000;
/** A conversation's time is not set anew at each entry, so those used this long before the latest are looked at too. */
const RECENT_MS = 3_600_000;

const pathOf = ({ id }: SessionInfo): string => FOLDER + id;

function saidIn({ seq, createdAt, kind, message }: SessionEntry): Said[] {
  if (kind !== "message" || (message.role !== "user" && message.role !== "assistant")) return [];
  const text = message.content.flatMap((block) => (block.type === "text" ? block.text : [])).join(" ");
  const words = text.slice(0, MAX_MESSAGE_CHARS).toWellFormed().replace(/\s+/g, " ").trim();
  const isAnswer = message.role === "assistant";
  return words ? [{ seq, at: createdAt, isAnswer, line: `${isAnswer ? "Assistant" : "User"}: ${words}` }] : [];
}

async function sessionsOf(call: Call, updatedSince = 0): Promise<SessionInfo[]> {
  const query = { agentId: call.context.agentId, archived: true, updatedSince, limit: PAGE };
  const sessions: SessionInfo[] = [];
  for (let offset = 0; offset === sessions.length; offset += PAGE) {
    sessions.push(...(await call.sessions.list({ ...query, offset })));
  }
  return sessions;
}

function recallable(sessions: SessionInfo[], { sources }: Settings): Recallable[] {
  return sessions
    .map((session) => ({
      ...session,
      through: sources.includes("sessions") ? session.lastSeq : session.compactedThrough,
    }))
    .filter(({ isPrivate, through }) => isPrivate && through > 0);
}

/** Whether none of the conversations at these paths has been deleted. */
export async function stillExist(call: Call, paths: string[]): Promise<boolean> {
  const nothing = { after: Number.MAX_SAFE_INTEGER, limit: 1 };
  try {
    await Promise.all([...new Set(paths)].map((path) => call.sessions.read(path.slice(FOLDER.length), nothing)));
    return true;
  } catch (error) {
    if (errorCode(error) === "UNKNOWN_SESSION") return false;
    throw error;
  }
}

async function* pagesOf(call: Call, id: string, from: number, through: number): AsyncGenerator<Said[]> {
  for (let after = from; after < through; ) {
    const { entries, next, hasMore } = await call.sessions.read(id, { after, withoutTools: true });
    yield entries.filter(({ seq }) => seq <= through).flatMap(saidIn);
    after = hasMore ? next : through;
  }
}

export class History {
  readonly #store: Store;
  readonly #settings: Settings;
  /** By path: the last `seq` that was read, and the lines that it came to. */
  #stamps: Map<string, string> | undefined;
  #since = 0;

  constructor(store: Store, settings: Settings) {
    this.#store = store;
    this.#settings = settings;
  }

  /** Months leave thousands, so after the first time only the recent ones are looked at, unless `isWhole`. */
  async sync(call: Call, isWhole: boolean): Promise<void> {
    this.#stamps ??= await this.#store.stamps("sessions");
    const stamps = this.#stamps;
    const since = isWhole ? 0 : this.#since;
    const listed = await sessionsOf(call, since);
    const sessions = recallable(listed, this.#settings);
    const present = new Set(sessions.map(pathOf));
    const gone = since === 0 ? [...stamps.keys()].filter((path) => !present.has(path)) : [];
    await this.#store.remove(gone);
    for (const path of gone) stamps.delete(path);
    for (const session of sessions) await this.#readOn(call, session, stamps);
    if (listed[0]) this.#since = Math.max(0, listed[0].updatedAt - RECENT_MS);
  }

  /** Entries never change, so only the new ones are read. */
  async #readOn(call: Call, session: Recallable, stamps: Map<string, string>): Promise<void> {
    const { id, through, archivedAt, compactedThrough } = session;
    const { chunking, timeZone } = this.#settings;
    const path = pathOf(session);
    let [seq = 0, lineCount = 0] = (stamps.get(path) ?? "").split(" ").map(Number);
    const add = async (said: Said[], reached: number): Promise<void> => {
      // What is said in a conversation is no entry, whatever it looks like.
      const chunks = chunksOf(
        said.map(({ line }) => line),
        chunking,
        [],
      ).map((chunk) => ({
        ...chunk,
        startLine: chunk.startLine + lineCount,
        endLine: chunk.endLine + lineCount,
      }));
      const day = said[0] && wallClock(said[0].at, timeZone).slice(0, 10);
      const stamp = `${reached} ${lineCount + said.length}`;
      await this.#store.put([{ path, origin: "sessions", stamp, day, chunks }], lineCount + 1);
      stamps.set(path, stamp);
      [seq, lineCount] = [reached, lineCount + said.length];
    };
    // A question that is still being answered would be the best match for its own search.
    const waiting: Said[] = [];
    for await (const page of pagesOf(call, id, seq, through)) {
      waiting.push(...page);
      const answered = waiting.splice(0, waiting.findLastIndex(({ isAnswer }) => isAnswer) + 1);
      if (answered.length > 0) await add(answered, answered.at(-1)?.seq ?? seq);
    }
    const isClosed = archivedAt !== null || through === compactedThrough;
    if (seq < through && (isClosed || waiting.length === 0)) await add(waiting, through);
  }
}

/** Up to at least line `last`. Empty for a conversation that is not there or may not be recalled. */
export async function historyLines(call: Call, path: string, settings: Settings, last: number): Promise<string[]> {
  const session = recallable(await sessionsOf(call), settings).find((each) => pathOf(each) === path);
  const lines: string[] = [];
  for await (const page of session ? pagesOf(call, session.id, 0, session.through) : []) {
    lines.push(...page.map(({ line }) => line));
    if (lines.length > last) break;
  }
  return lines;
}
