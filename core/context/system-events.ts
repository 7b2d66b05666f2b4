import { ClawError } from "../../sdk/protocol/error.ts";
import { type Authority, hasNoLess } from "../policy/authority.ts";
import type { Database } from "../state/database.ts";

export interface SystemEvent {
  source: string;
  text: string;
  /** It is only for the record: no reason for a run, and dropped when many newer ones wait. */
  isQuiet?: boolean;
}

const MAX_QUIET_IN_SESSION = 20;
const SELECT = `SELECT seq, source, text, authority, is_quiet AS isQuiet, created_at AS createdAt FROM system_events
  WHERE session_key = ? ORDER BY seq`;

const MAX_WAITING_FROM_ONE_SOURCE = 100;

/** Things that happened between messages. Each waits, across restarts, for its session's next run. */
export class SystemEvents {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** With `authority`, the event waits for a run that has no less. */
  add(sessionKey: string, { source, text, isQuiet = false }: SystemEvent, authority?: Authority): void {
    if (isQuiet) {
      const old = "SELECT seq FROM system_events WHERE session_key = ? AND is_quiet ORDER BY seq DESC LIMIT -1 OFFSET ?";
      this.#db.run(`DELETE FROM system_events WHERE seq IN (${old})`, sessionKey, MAX_QUIET_IN_SESSION - 1);
    }
    if (this.isFull(source, isQuiet)) {
      const message = `${MAX_WAITING_FROM_ONE_SOURCE} system events from ${source} are already waiting`;
      throw new ClawError("TOO_MANY_EVENTS", message, "Start a run in their sessions");
    }
    this.#db.run(
      "INSERT INTO system_events VALUES (NULL, ?, ?, ?, ?, ?, ?)",
      sessionKey,
      source,
      text,
      JSON.stringify(authority),
      Number(isQuiet),
      Date.now(),
    );
  }

  peek(sessionKey: string): (SystemEvent & { createdAt: number })[] {
    return this.#db.all(SELECT, sessionKey);
  }

  isFull(source: string, isQuiet = false): boolean {
    const waiting = this.#db.get<{ count: number }>(
      "SELECT count(*) AS count FROM system_events WHERE source = ? AND is_quiet = ?",
      source,
      Number(isQuiet),
    );
    return (waiting?.count ?? 0) >= MAX_WAITING_FROM_ONE_SOURCE;
  }

  /** Call in the transaction that writes them to the transcript. */
  take(sessionKey: string, taker: Authority, takesQuiet = true): SystemEvent[] {
    const events = this.#db
      .all<SystemEvent & { seq: number; authority: string | null }>(SELECT, sessionKey)
      .filter(({ isQuiet }) => takesQuiet || !isQuiet)
      .filter(({ authority }) => !authority || hasNoLess(taker, JSON.parse(authority)));
    for (const { seq } of events) this.#db.run("DELETE FROM system_events WHERE seq = ?", seq);
    return events;
  }

  waiting(): string[] {
    return this.#db.all<SystemEvent>("SELECT text FROM system_events ORDER BY seq").map(({ text }) => text);
  }
}
