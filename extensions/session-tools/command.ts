import { type Call, type Claw, ClawError } from "claw/sdk";
import { findChild, kill, lineOf, listChildren, steer } from "./children.ts";
import { clip } from "./reports.ts";
import { spawn } from "./spawn.ts";

const USAGE =
  "Write /subagents list, info <n>, log <n> [count] [tools], kill <n|all>, steer <n> <message>, or spawn <agent> <task>";

async function log(call: Call, target: string, options: string): Promise<string> {
  const { sessionKey } = await findChild(call, target);
  const limit = Math.min(Number(/\d+/.exec(options)?.[0]) || 20, 200);
  const { entries } = await call.sessions.read(sessionKey, {
    limit,
    newest: true,
    withoutTools: !/tools/i.test(options),
  });
  const lines = entries.map(({ message: { role, content } }) => {
    const words = content.map((block) => {
      if (block.type === "toolCall") return `${block.name} ${JSON.stringify(block.arguments)}`;
      return block.type === "text" ? block.text : "";
    });
    return `**${role}:** ${clip(words.filter(Boolean).join("\n"), 800)}`;
  });
  return lines.join("\n\n") || "It has not begun yet.";
}

export async function subagentsCommand(claw: Claw, argument: string, call: Call): Promise<string> {
  const [, verb = "", target = "", rest = ""] = /^(\S*)\s*(\S*)\s*(.*)$/s.exec(argument) ?? [];
  switch (verb.toLowerCase()) {
    case "":
    case "list": {
      const { active, recent } = await listChildren(call);
      return (
        [...active, ...recent].map((child) => `- ${lineOf(child)}`).join("\n") || "This session has no sub-agents."
      );
    }
    case "info": {
      const child = await findChild(call, target);
      const facts = [`Task: ${child.about.task}`, `Session: \`${child.sessionKey}\``, `Run: \`${child.runId}\``];
      return [lineOf(child), ...facts, ...(child.text ? [`Result: ${child.text}`] : [])]
        .map((line) => `- ${line}`)
        .join("\n");
    }
    case "log":
      return log(call, target, rest);
    case "kill":
    case "stop": {
      const killed = await kill(claw, call, `${target} ${rest}`);
      return killed.length > 0
        ? `Stopped ${killed.map(({ about }) => about.label).join(", ")}.`
        : "Nothing is running.";
    }
    case "steer":
    case "send":
      return `Told ${(await steer(claw, call, target, rest)).child.about.label}. Its result will come here.`;
    case "spawn": {
      const option = (name: string): RegExp => new RegExp(`\\s--${name}[ =](\\S+)`);
      const [model, thinking] = ["model", "thinking"].map((name) => option(name).exec(` ${rest}`)?.[1]);
      const task = ` ${rest}`.replace(option("model"), "").replace(option("thinking"), "").trim();
      if (!task) throw new ClawError("INVALID_REQUEST", USAGE);
      const { childSessionKey } = await spawn(claw, { agentId: target, task, model, thinking }, call);
      return `Started \`${childSessionKey}\`. Its result will come here.`;
    }
    default:
      throw new ClawError("INVALID_REQUEST", USAGE);
  }
}
