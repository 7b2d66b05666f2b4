// The events that hooks only hear of. Most are told under two names: a lifecycle one, and that of `HOOK.md`.

import type { Message } from "../../../sdk/protocol/conversation.ts";
import type { HookEvent } from "../../../sdk/protocol/hook-events.ts";
import { loadRecent } from "../../context/request/history.ts";
import type { Compaction, Transcripts } from "../../context/sessions/transcripts.ts";
import type { Occasion } from "../call-context.ts";
import { CLIENTS_CHANNEL } from "../run.ts";
import { type Hooks, holds, type Listener } from "./hooks.ts";

const MAX_SHOWN_TOKENS = 100_000;

/** The end of a conversation as a hook is shown it: without images, which would cost far more than the rest. */
export function shownMessages(messages: Message[]): Message[] {
  return messages.map(
    (message) => ({ ...message, content: message.content.filter(({ type }) => type !== "image") }) as Message,
  );
}

export function recentMessages(transcripts: Transcripts, sessionId: string | null | undefined): Message[] {
  const entries = sessionId ? loadRecent(transcripts.backwards(sessionId), MAX_SHOWN_TOKENS) : [];
  return shownMessages(entries.filter(({ notice }) => !notice).map(({ message }) => message));
}

function chatFactsOf({ options: { origin } }: Occasion): object {
  const { channel = CLIENTS_CHANNEL, account, chat, messageId, senderId, senderName, isGroup = false } = origin ?? {};
  return { channelId: channel, accountId: account, conversationId: chat, messageId, senderId, senderName, isGroup };
}

export function tellReceived(hooks: Hooks, run: Occasion, content: string): void {
  const payload = { from: run.options.origin?.senderId ?? run.sender, content, timestamp: Date.now() };
  void hooks.observe("message_received", run, () => payload);
  void hooks.announce("message:received", run, () => ({ ...payload, ...chatFactsOf(run), metadata: chatFactsOf(run) }));
}

/** Once its attachments have been read. */
export function tellPrepared(hooks: Hooks, run: Occasion, body: () => string, transcript: string | undefined): void {
  if (!hooks.hears("message:transcribed", "message:preprocessed")) return;
  // Read now: by a second hook's turn, the message has left the inbox.
  const words = body();
  const context = (): object => ({ ...chatFactsOf(run), body: words, bodyForAgent: words, transcript });
  if (transcript) void hooks.announce("message:transcribed", run, context);
  void hooks.announce("message:preprocessed", run, context);
}

/** Not of what a hook said, which could go on for ever. */
export function tellSent(hooks: Hooks, run: Occasion, content: string, error?: string): void {
  if (run.options.isNotice) return;
  const payload = { to: run.options.origin?.chat ?? run.sessionKey, content, success: !error, error };
  void hooks.observe("message_sent", run, () => payload);
  void hooks.announce("message:sent", run, () => ({ ...payload, ...chatFactsOf(run) }));
}

/** `endedId` names the transcript that the command is about. Gives what the hooks said. */
export async function tellCommand(
  { hooks, transcripts }: { hooks: Hooks; transcripts: Transcripts },
  action: "new" | "reset" | "stop",
  run: Occasion,
  endedId: string | undefined,
): Promise<string[]> {
  const messages = (): Message[] => recentMessages(transcripts, endedId);
  if (action !== "stop" && endedId) {
    void hooks.observe("before_reset", run, () => ({ messages: messages(), reason: action }));
    void hooks.observe("session_end", run, () => ({ sessionId: endedId, sessionKey: run.sessionKey }));
  }
  const said: string[] = [];
  const context = (listener: Listener): object => ({
    sessionId: endedId,
    sessionEntry: { sessionId: run.sessionId ?? endedId },
    previousSessionEntry: endedId && { sessionId: endedId },
    commandSource: run.options.origin?.channel ?? CLIENTS_CHANNEL,
    senderId: run.options.origin?.senderId ?? run.sender,
    messages: action !== "stop" && holds(listener, "conversation") ? messages() : undefined,
  });
  await hooks.announce(`command:${action}`, run, context, { say: (text) => said.push(text) });
  return said;
}

interface CompactionFacts {
  sessionId: string;
  messageCount: number;
  tokenCount: number;
}

export async function tellCompacting(
  hooks: Hooks,
  run: Occasion,
  facts: CompactionFacts,
  older: Message[],
): Promise<void> {
  const payload = (listener: Listener): object => ({
    ...facts,
    compactingCount: older.length,
    messages: holds(listener, "conversation") ? shownMessages(older) : undefined,
  });
  await hooks.announce("session:compact:before", run, payload);
  await hooks.observe("before_compaction", run, payload);
}

export async function tellCompacted(
  hooks: Hooks,
  run: Occasion,
  facts: CompactionFacts & { compactedCount: number },
  { summary, tokensBefore, tokensAfter, firstKeptSeq }: Compaction,
): Promise<void> {
  const sizes = { tokenCount: tokensAfter, tokensBefore, tokensAfter, summaryLength: summary.length };
  const payload = (): object => ({ ...facts, ...sizes, firstKeptEntryId: String(firstKeptSeq) });
  await hooks.announce("session:compact:after", run, payload);
  await hooks.observe("after_compaction", run, payload);
}

export async function tellGateway(hooks: Hooks, payload: { port: number } | { reason: string }): Promise<void> {
  const [lifecycle, announced]: [HookEvent, HookEvent] =
    "port" in payload ? ["gateway_start", "gateway:startup"] : ["gateway_stop", "gateway:shutdown"];
  hooks.refresh();
  await Promise.all([
    hooks.observe(lifecycle, undefined, () => payload),
    hooks.announce(announced, undefined, () => payload),
  ]);
}
