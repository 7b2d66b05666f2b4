// The list of sessions, and a conversation for each one that this page has opened.
import { signal, untracked } from "@preact/signals";
import { hello, onConnected, onEvent, request } from "../gateway/link.ts";
import { randomId } from "../random-id.ts";
import { go, route } from "../shell/route.ts";
import { words } from "../shell/words.ts";
import { Conversation } from "./conversation.ts";
import { type AgentEvent, applyAgentEvent, applyChatEvent, type ChatEvent } from "./turn.ts";

interface SessionRow {
  key: string;
  updatedAt?: number;
  derivedTitle?: string;
}

const rows = signal<SessionRow[]>([]);
const conversations = new Map<string, Conversation>();

const mainKey = (): string => hello.value?.snapshot.sessionDefaults.mainSessionKey ?? "";

export function currentSessionKey(): string {
  return (route.value.page === "chat" && route.value.session) || mainKey();
}

/** The main chat first, then the open one if the gateway has not heard of it yet, then the rest as it lists them. */
export function listedSessions(): SessionRow[] {
  const byKey = new Map(rows.value.map((row) => [row.key, row]));
  const current = currentSessionKey();
  const keys = new Set([mainKey(), ...(byKey.has(current) ? [] : [current]), ...byKey.keys()]);
  return [...keys].map((key) => byKey.get(key) ?? { key });
}

export function knownTitleOf(key: string): string | undefined {
  return key === mainKey() ? words.shell.mainChat : rows.value.find((row) => row.key === key)?.derivedTitle;
}

export const titleOf = (key: string): string => knownTitleOf(key) || words.shell.newChat;

export function startChat(): void {
  go({ page: "chat", session: `agent:${hello.value?.snapshot.sessionDefaults.defaultAgentId}:web:${randomId(6)}` });
}

export function conversationFor(key: string): Conversation {
  const known = conversations.get(key);
  if (known) return known;
  const conversation = new Conversation(key);
  conversations.set(key, conversation);
  untracked(() => void conversation.resume());
  return conversation;
}

async function loadRows(): Promise<void> {
  // On a failure the list stays as it was, until the next change or connection.
  const listed = request<{ sessions: SessionRow[] }>("sessions.list", { limit: 200, includeDerivedTitles: true });
  rows.value = (await listed.catch(() => undefined))?.sessions ?? rows.value;
}

export function watchSessions(): void {
  onConnected(() => {
    void loadRows();
    for (const conversation of conversations.values()) void conversation.resume();
  });
  onEvent<{ sessionKey: string }>("sessions.changed", ({ sessionKey }) => {
    void loadRows();
    conversations.get(sessionKey)?.refresh();
  });
  onEvent<ChatEvent>("chat", (event) => {
    conversations.get(event.sessionKey)?.follow(event.runId, (turn) => applyChatEvent(turn, event));
  });
  onEvent<AgentEvent>("agent", (event) => {
    // A chat gets its title when its first run starts.
    if (event.stream === "lifecycle" && event.data.phase === "start") void loadRows();
    conversations.get(event.sessionKey)?.follow(event.runId, (turn) => applyAgentEvent(turn, event));
  });
}
