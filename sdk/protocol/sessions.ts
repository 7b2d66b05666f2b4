// What the `sessions` permission shows of conversations, as it crosses the boundary.
import * as Type from "typebox";
import type { Message } from "./conversation.ts";
import { Handle, Name, Size, trusted } from "./parts.ts";

/** A session's key, such as `main`, for its current transcript; or any transcript's id. */
const Reference = Type.String({ minLength: 1, maxLength: 600 });

export const SessionQuery = Type.Object({
  agentId: Type.Optional(Name),
  label: Type.Optional(Name),
  /** Also the transcripts that a reset or a clean-up has closed. */
  archived: Type.Optional(Type.Boolean()),
  updatedSince: Type.Optional(Size),
  /** 200 if absent. */
  limit: Type.Optional(Type.Integer({ minimum: 1, maximum: 1000 })),
  offset: Type.Optional(Size),
});
export type SessionQuery = Type.Static<typeof SessionQuery>;

export const EntryQuery = Type.Object({
  /** Only entries with a greater `seq`. */
  after: Type.Optional(Size),
  /** 200 if absent. A page also ends at about 2 MB. */
  limit: Type.Optional(Type.Integer({ minimum: 1, maximum: 1000 })),
  /** The last entries, and not the first. Either way the oldest comes first. */
  newest: Type.Optional(Type.Boolean()),
  /** Leaves out tool calls, their results and thinking. */
  withoutTools: Type.Optional(Type.Boolean()),
});
export type EntryQuery = Type.Static<typeof EntryQuery>;

/** One transcript. A key has one current transcript, and any number of archived ones. */
export interface SessionInfo {
  key: string;
  id: string;
  agentId: string;
  /** How its first message began. */
  title: string | null;
  label: string | null;
  /** For a sub-agent's: the key of the session that started it. */
  spawnedBy: string | null;
  /** The owner has talked here with nobody else reading. */
  isPrivate: boolean;
  isGroup: boolean;
  createdAt: number;
  updatedAt: number;
  archivedAt: number | null;
  inputTokens: number;
  outputTokens: number;
  /** The size of the last request and its answer. */
  contextTokens: number;
  /** The `seq` of its last entry, or 0. Entries never change, so there is nothing new while this stays the same. */
  lastSeq: number;
  /** The model sees the entries up to this `seq` only as a summary. 0 if it was never compacted. */
  compactedThrough: number;
}

export interface SessionEntry {
  /** Grows within a transcript, with gaps. */
  seq: number;
  createdAt: number;
  /** `owner`, `claw`, `model:<provider>`, or the principal of a tool or a sender. */
  source: string;
  /** An `event` or a `notice` was written by no person or model, and a `summary` stands for earlier entries. */
  kind: "message" | "event" | "notice" | "summary";
  /** With a word in each image's place. */
  message: Message;
}

export interface EntryPage {
  session: SessionInfo;
  entries: SessionEntry[];
  /** Pass it as `after` to read on, now or later. */
  next: number;
  hasMore: boolean;
}

export interface SessionStatus {
  key: string;
  /** Null before its first message. */
  session: SessionInfo | null;
  /** Runs that are under way or waiting. */
  unfinishedRuns: number;
  /** What `/status` says there, in Markdown. Null unless the call is the owner's. */
  report: string | null;
}

/**
 * Needs the `sessions` permission. A call that belongs to a run sees what `tools.sessions.visibility` and
 * `tools.agentToAgent` let that run see, and no private session unless the run is private. Any other call sees all.
 */
export interface SessionReader {
  /** The most recently used first. */
  list(query?: SessionQuery): Promise<SessionInfo[]>;
  /** `session` is a key or a transcript's id. */
  read(session: string, query?: EntryQuery): Promise<EntryPage>;
  /** Of the call's own session, if none is named. */
  status(session?: string): Promise<SessionStatus>;
  /** As `/model` does there; null goes back to the agent's. Needs the `control` permission and an owner's call. */
  chooseModel(session: string, model: string | null): Promise<void>;
}

export const SESSION_METHODS = {
  "sessions.list": {
    params: Type.Object({ handle: Handle, ...SessionQuery.properties }),
    result: trusted<SessionInfo[]>(),
  },
  "sessions.read": {
    params: Type.Object({ handle: Handle, session: Reference, ...EntryQuery.properties }),
    result: trusted<EntryPage>(),
  },
  "sessions.status": {
    params: Type.Object({ handle: Handle, session: Type.Optional(Reference) }),
    result: trusted<SessionStatus>(),
  },
  "sessions.chooseModel": {
    params: Type.Object({ handle: Handle, session: Reference, model: Type.Union([Name, Type.Null()]) }),
    result: Type.Null(),
  },
} as const;
