import { defineExtension, describeError, errorCode, type Tool } from "claw/sdk";
import { isResultDue, kill, listChildren, rowOf, steer } from "./children.ts";
import { subagentsCommand } from "./command.ts";
import { history, listSessions, status } from "./reading.ts";
import { type Note, report } from "./reports.ts";
import { awaited, send } from "./send.ts";
import { spawnableAgents } from "./settings.ts";
import { spawn, spawnsSoFar } from "./spawn.ts";

const REFUSALS = ["SESSION_OUT_OF_REACH", "BEYOND_AUTHORITY", "CHAIN_TOO_LONG", "FORBIDDEN"];

/** Skills written for these tools look at `status` in a failure too. */
function withStatus(tool: Tool): Tool {
  return async (args, call): Promise<unknown> => {
    try {
      return await tool(args, call);
    } catch (error) {
      call.signal.throwIfAborted();
      const details = {
        status: REFUSALS.includes(errorCode(error) ?? "") ? "forbidden" : "error",
        error: describeError(error),
      };
      return { content: [{ type: "text", text: JSON.stringify(details, null, 2) }], details, isError: true };
    }
  };
}

export default defineExtension((claw) => {
  const tools: Record<string, Tool> = {
    sessions_spawn: (args, call) => spawn(claw, args, call),
    sessions_send: (args, call) => send(claw, args, call),
    sessions_list: (args, call) => listSessions(claw, args, call),
    sessions_history: ({ sessionKey, limit = 50, includeTools }, call) =>
      history(call, sessionKey, limit, includeTools),
    session_status: (args, call) => status(claw, args, call),
    agents_list: (_, { context }) => spawnableAgents(claw, context.agentId),

    async sessions_yield({ message }, call) {
      await spawnsSoFar();
      if (!(await isResultDue(call))) return { status: "idle", message: "No result is due, so the turn goes on" };
      await call.endTurn();
      return { status: "yielded", message };
    },

    async subagents({ action = "list", target, message, recentMinutes }, call) {
      if (action === "kill") {
        const killed = (await kill(claw, call, target)).map(({ about }) => about.label);
        return { status: "ok", action, killed: killed.length, labels: killed };
      }
      if (action === "steer") {
        const { runId, child } = await steer(claw, call, target, message);
        return { status: "accepted", action, runId, sessionKey: child.sessionKey };
      }
      const { active, recent } = await listChildren(call, recentMinutes);
      return { status: "ok", action, active: active.map(rowOf), recent: recent.map(rowOf) };
    },
  };
  return {
    tools: Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, withStatus(tool)])),
    commands: { subagents: (argument, call) => subagentsCommand(claw, argument, call) },
    async onRunEnd(run, written) {
      const note: Note = JSON.parse(written);
      if (note.kind !== "send" || !awaited.delete(note.key)) await report(claw, run, note);
    },
  };
});
