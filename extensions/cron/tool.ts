// The `cron` tool. A job that the model makes can do no more than the run that made it.
import { type Claw, ClawError, type Label, type ToolCall, WAKE_NOTE, wake } from "claw/sdk";
import { isRecord, type Written } from "./fields.ts";
import type { Job, JobSpec } from "./job.ts";
import { type Asker, defaultAgentId, Jobs } from "./jobs.ts";
import { invalid } from "./schedule.ts";
import type { Scheduler } from "./scheduler.ts";
import { localTime } from "./words.ts";

interface Arguments extends Written {
  action: "status" | "list" | "get" | "add" | "update" | "remove" | "run" | "runs" | "wake";
  job?: Written;
  patch?: Written;
  jobId?: string;
  includeDisabled?: boolean;
  text?: string;
  mode?: string;
  runMode?: string;
}

const MAX_LISTED = 50;
const MAX_QUESTION_CHARS = 1000;

/** What would happen with no model and no tool policy in between. */
function unwatchedPart({ payload, delivery }: JobSpec): string {
  const { command, cwd, env, input } = payload.kind === "command" ? payload : ({} as Written);
  const parts = [
    command && `runs ${JSON.stringify({ command, cwd, env, input })}`,
    delivery?.mode === "webhook" && `posts its result to ${delivery.to}`,
  ];
  return parts.filter(Boolean).join(" and ");
}

/** Only untrusted ones: a job reads private data afresh, and takes that label then. */
function labelsFor({ context }: ToolCall, earlier?: Job): Label[] | undefined {
  const all = [...(earlier?.labels ?? []), ...(context.labels ?? [])].filter(({ label }) => label === "untrusted");
  return all.length > 0 ? [...new Map(all.map((each) => [each.source, each])).values()] : undefined;
}

function limitsFor({ context }: ToolCall, earlier?: Job): Job["toolLimits"] {
  const all = [...(earlier?.toolLimits ?? []), ...(context.toolLimits ?? [])];
  return all.length > 0 ? [...new Map(all.map((each) => [JSON.stringify(each), each])).values()] : undefined;
}

async function clear(spec: JobSpec, earlier: Job | undefined, call: ToolCall): Promise<void> {
  const part = unwatchedPart(spec) !== (earlier && unwatchedPart(earlier)) && unwatchedPart(spec);
  if (!part) return;
  const question = `Allow a scheduled job that ${part}?`;
  if (question.length > MAX_QUESTION_CHARS) throw invalid("That is too long to show to the owner", "Make it shorter");
  if (!(await call.ask(question))) throw new ClawError("FORBIDDEN", "The owner did not allow that job");
}

function askerFor(call: ToolCall, usualAgentId: string): Asker {
  const { agentId, isPrivate, sessionKey, chat, caps } = call.context;
  return {
    knows: (job) => (job.agentId ?? usualAgentId) === agentId && (isPrivate || job.sharedWith === sessionKey),
    async settle(spec, earlier) {
      const toolLimits = limitsFor(call, earlier);
      if ((caps.length > 0 || toolLimits) && spec.payload.kind === "command")
        throw new ClawError("FORBIDDEN", "This run may not schedule a command");
      await clear(spec, earlier, call);
      const own = {
        agentId,
        caps: [...new Set([...(earlier?.caps ?? []), ...caps])],
        toolLimits,
        labels: labelsFor(call, earlier),
      };
      const { delivery, payload } = spec;
      const isUnaddressed = delivery?.mode === "announce" && !delivery.to && (delivery.channel ?? "last") === "last";
      const here = chat && { mode: "announce" as const, channel: chat.channel, accountId: chat.accountId };
      if (isPrivate)
        return { ...spec, ...own, delivery: isUnaddressed && here && !earlier ? { ...delivery, ...here } : delivery };
      // Made in a group, it answers there, and has none of the owner's private context.
      const turn =
        payload.kind === "systemEvent"
          ? ({ kind: "agentTurn", message: `Pass on this reminder: ${payload.text}` } as const)
          : payload;
      const toGroup = here && { ...here, to: chat.target, threadId: chat.threadId };
      const sessionTarget = spec.sessionTarget === `session:${sessionKey}` ? spec.sessionTarget : "isolated";
      return {
        ...spec,
        ...own,
        sharedWith: sessionKey,
        sessionTarget,
        payload: turn,
        delivery: !delivery || isUnaddressed ? toGroup : delivery,
      };
    },
  };
}

export async function cronTool(args: Arguments, call: ToolCall, claw: Claw, scheduler: Scheduler): Promise<unknown> {
  const { action, jobId, includeDisabled, runMode, job, patch, ...flat } = args;
  const { text = "", mode = "next-heartbeat" } = args;
  const { isPrivate, chat, sessionKey, agentId, caps } = call.context;
  if (!isPrivate && (!chat || action === "wake"))
    throw new ClawError("FORBIDDEN", "That is for the owner's own conversations");
  const jobs = new Jobs(claw, scheduler, askerFor(call, await defaultAgentId(claw)));
  const shown = ({ caps: _, labels: __, sharedWith: ___, toolLimits: ____, ...rest }: Job): object => ({
    ...rest,
    nextRun: localTime(rest.state.nextRunAtMs, scheduler.zone),
  });
  // Models often leave out the wrapping object.
  const written = [job, patch].find((each) => isRecord(each) && Object.keys(each).length > 0) ?? flat;
  if (String(written.sessionTarget).toLowerCase() === "current") written.sessionTarget = `session:${sessionKey}`;

  switch (action) {
    case "status":
      return jobs.status();
    case "list": {
      const page = await jobs.list({ includeDisabled, limit: MAX_LISTED, query: text });
      return { ...page, jobs: page.jobs.map(shown) };
    }
    case "get":
      return shown(await jobs.find(jobId));
    case "add":
      return shown(await jobs.add(written));
    case "update":
      return shown(await jobs.update(jobId, written));
    case "remove":
      return jobs.remove(jobId);
    case "run":
      return jobs.run(jobId, runMode);
    case "runs":
      return jobs.runs({ id: jobId, limit: 20 });
    case "wake":
      await wake(claw, { text, mode, agentId, caps, labels: labelsFor(call), note: WAKE_NOTE, job: "wake" });
      return { ok: true };
  }
}
