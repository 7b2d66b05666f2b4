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
  label?: string;
  spawnedBy?: string;
}

/** A job's first message begins with its id and name. A title may end before the name does. */
const JOB_HEADING = /^\[cron:\S+ ([^\]]*)/;

/** Jobs and sub-agents have chats too, which are opened from where they are named. */
const isBackground = ({ key, spawnedBy }: SessionRow): boolean =>
  spawnedBy !== undefined || /^agent:[^:]+:cron:/.test(key);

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
  const listed = rows.value.filter((row) => row.key === current || !isBackground(row)).map(({ key }) => key);
  const keys = new Set([mainKey(), ...(byKey.has(current) ? [] : [current]), ...listed]);
  return [...keys].map((key) => byKey.get(key) ?? { key });
}

export function knownTitleOf(key: string): string | undefined {
  if (key === mainKey()) return words.shell.mainChat;
  const { label, derivedTitle = "" } = rows.value.find((row) => row.key === key) ?? {};
  const typed = derivedTitle.replace(/\s*\[Attachment saved as .*/s, "");
  return label ?? JOB_HEADING.exec(derivedTitle)?.[1] ?? (typed || undefined);
}

/** The channel of a chat that others write in, whose title is their words. */
export const channelOf = (key: string): string | undefined =>
  /^agent:[^:]+:([^:]+):(?:[^:]+:)?(?:direct|dm|group|channel):/.exec(key)?.[1];

export const canDelete = (key: string): boolean => key !== mainKey() && rows.value.some((row) => row.key === key);

export async function deleteChat(key: string): Promise<void> {
  await request("sessions.delete", { key });
  go({ page: "chat" });
  conversations.get(key)?.setDraft("");
  conversations.delete(key);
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
