import type { FolderHookHandler, Message } from "claw/sdk";

const DEFAULT_COUNT = 15;
const MAX_MESSAGE_CHARS = 4000;

function lineOf(message: Message): string[] {
  if (message.role !== "user" && message.role !== "assistant") return [];
  const text = message.content
    .flatMap((block) => (block.type === "text" ? block.text : []))
    .join("\n")
    .trim();
  const kept = text.length > MAX_MESSAGE_CHARS ? `${text.slice(0, MAX_MESSAGE_CHARS).toWellFormed()}…` : text;
  return kept ? [`${message.role}: ${kept}`] : [];
}

const handler: FolderHookHandler = async ({ sessionKey, timestamp, context }, { claw, call }) => {
  // Memory is the owner's, and what others wrote must not come to steer the agent.
  if (!call.context.isOwner || /:(group|channel|guest|subagent):/.test(sessionKey)) return;
  const wanted = Math.floor(Number(claw.config.messages));
  const lines = ((context.messages ?? []) as Message[]).flatMap(lineOf).slice(wanted > 0 ? -wanted : -DEFAULT_COUNT);
  if (lines.length === 0) return;

  // Swedish writes dates as ISO 8601 does.
  const time = timestamp.toLocaleString("sv-SE", { timeZone: context.cfg.agents.defaults.userTimezone }).slice(0, 16);
  const stem = `memory/${time.replace(" ", "-").replace(":", "")}`;
  let path = `${stem}.md`;
  for (let copy = 2; await call.workspace.stat(path); copy++) path = `${stem}-${copy}.md`;
  const facts = [
    `- Session key: ${sessionKey}`,
    `- Session id: ${context.previousSessionEntry?.sessionId ?? call.context.sessionId}`,
    `- Source: ${context.commandSource ?? call.context.channelId}`,
  ];
  await call.workspace.write(path, `${[`# Conversation ended ${time}`, facts.join("\n"), ...lines].join("\n\n")}\n`);
};

export default handler;
