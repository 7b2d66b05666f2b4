// The tools that look at sessions. The core decides which of them a run may see.
import type { Call, Claw, SessionInfo } from "claw/sdk";
import { settingsOf } from "./settings.ts";

export interface ListArguments {
  kinds?: string[];
  limit?: number;
  activeMinutes?: number;
  messageLimit?: number;
}

const upTo = (value: number, most: number): number => Math.min(Math.floor(value), most);

function kindOf({ key, isGroup }: SessionInfo, mainKey: string): string {
  const rest = key.replace(/^agent:[^:]+:/, "");
  if (isGroup) return "group";
  return rest === mainKey.toLowerCase() ? "main" : (/^(cron|hook|node)[:-]/.exec(rest)?.[1] ?? "other");
}

export async function history(
  call: Call,
  reference: string,
  limit: number,
  includeTools = false,
): Promise<{ sessionKey: string; messages: { role: string; content: object[] }[]; truncated: boolean }> {
  const query = { limit: upTo(limit, 1000), newest: true, withoutTools: !includeTools };
  const { session, entries, hasMore } = await call.sessions.read(reference, query);
  const messages = entries.map(({ message, createdAt, source }) => {
    const result = message.role === "toolResult" && { toolName: message.toolName, isError: message.isError };
    const content = message.content.filter(({ type }) => type !== "thinking");
    return { role: message.role, content, ...result, source, timestamp: createdAt };
  });
  return { sessionKey: session.key, messages, truncated: hasMore };
}

export async function listSessions(claw: Claw, args: ListArguments, call: Call): Promise<object> {
  const { limit = 50, activeMinutes, messageLimit = 0 } = args;
  const { mainKey } = settingsOf(claw).session;
  const kinds = (args.kinds ?? []).map((kind) => kind.trim().toLowerCase());
  const updatedSince = activeMinutes ? Math.max(Math.floor(Date.now() - activeMinutes * 60_000), 0) : undefined;
  const found = (await call.sessions.list({ updatedSince, limit: kinds.length > 0 ? 1000 : upTo(limit, 200) }))
    .filter((session) => kinds.length === 0 || kinds.includes(kindOf(session, mainKey)))
    .slice(0, upTo(limit, 200));
  const sessions: object[] = [];
  for (const session of found) {
    const { key, id, label, title, spawnedBy, updatedAt, contextTokens } = session;
    const names = { label: label ?? undefined, displayName: title ?? undefined, spawnedBy: spawnedBy ?? undefined };
    const messages = messageLimit >= 1 ? (await history(call, id, upTo(messageLimit, 20))).messages : undefined;
    sessions.push({
      key,
      kind: kindOf(session, mainKey),
      sessionId: id,
      ...names,
      updatedAt,
      totalTokens: contextTokens,
      messages,
    });
  }
  return { count: sessions.length, sessions };
}

export async function status(claw: Claw, args: { sessionKey?: string; model?: string }, call: Call): Promise<string> {
  const named = args.sessionKey?.trim();
  const reference = named && named !== "current" ? named : (call.context.sessionKey ?? "main");
  const model = args.model?.trim();
  if (model) await call.sessions.chooseModel(reference, model.toLowerCase() === "default" ? null : model);
  const { key, report, unfinishedRuns } = await call.sessions.status(reference);
  const timeZone = settingsOf(claw).agents.defaults.userTimezone;
  const now = new Date().toLocaleString("en-GB", { timeZone, dateStyle: "full", timeStyle: "short" });
  return `${report ?? `- Session \`${key}\`, unfinished runs: ${unfinishedRuns}`}\n- Time: ${now} ${timeZone}`;
}
