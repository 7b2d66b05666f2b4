// A call's context, in OpenClaw's words.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Call, ClawError, type Message } from "claw/sdk";
import { type Foreign, host } from "./host.ts";

export function agentDir(agentId: string = host.agentId): string {
  const folder = join(host.stateDir, "agents", agentId, "agent");
  mkdirSync(folder, { recursive: true });
  return folder;
}

export const hasWorkspace = (): boolean => host.workspaceDir !== join(host.stateDir, "workspace");

/** What tool factories, hooks and commands are told. With no call, that of the owner's main session. */
export function contextOf(call?: Call<Foreign>): Record<string, Foreign> {
  const { agentId = host.agentId, workspaceDir, chat, sessionTag, isOwner = !call, ...known } = call?.context ?? {};
  const channel = known.channelId ?? chat?.channel ?? "webchat";
  return {
    ...known,
    agentId,
    workspaceDir: (hasWorkspace() && workspaceDir) || host.workspaceDir,
    agentDir: agentDir(agentId),
    // Without `conversation` it is not told who talks, but can still tell sessions apart.
    sessionKey: known.sessionKey ?? `agent:${agentId}:${sessionTag ?? "main"}`,
    sessionId: known.sessionId ?? sessionTag,
    channelId: channel,
    messageChannel: channel,
    messageProvider: channel,
    accountId: known.accountId ?? chat?.accountId,
    agentAccountId: known.accountId ?? chat?.accountId,
    senderIsOwner: isOwner,
  };
}

/** Plugins read a session from its file, so they get a copy of what they were shown, in OpenClaw's format. */
export function writeSessionFile(sessionId: string, messages: Message[]): string {
  const folder = join(host.stateDir, "shown");
  mkdirSync(folder, { recursive: true });
  const file = join(folder, `${sessionId}.jsonl`);
  const timestamp = new Date().toISOString();
  const entries = messages.map((message, at) => ({
    ...{ type: "message", id: String(at + 1), parentId: at > 0 ? String(at) : null },
    ...{ timestamp, message },
  }));
  const lines = [{ type: "session", version: 3, id: sessionId, timestamp }, ...entries];
  writeFileSync(file, lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
  return file;
}

/** For something that the install recorded, and that the plugin did not register this time. */
export function notRegistered(what: string): ClawError {
  const message = `The plugin "${host.id}" does not register ${what} with its present settings`;
  return new ClawError("NOT_CONFIGURED", message, `See \`claw plugins doctor ${host.id}\``);
}
