// One prompt of the editor's: a run, whose events become session updates and whose approvals become permission requests.
import { randomUUID } from "node:crypto";
import type * as acp from "@agentclientprotocol/sdk";
import type { Approval } from "../../../core/policy/approvals.ts";
import { describeError } from "../../../sdk/protocol/error.ts";
import { commandLines } from "../approval-text.ts";
import type { LastingLink } from "../lasting-link.ts";
import { warn } from "../output.ts";
import { say, toolCallOf, toolEndOf } from "./content.ts";

interface RunPayload {
  runId?: string;
  state?: string;
  deltaText?: string;
  replace?: boolean;
  stream?: string;
  data?: Partial<{
    delta: string;
    phase: string;
    name: string;
    toolCallId: string;
    args: unknown;
    isError: boolean;
    result: { content: acp.ContentBlock[] };
  }>;
}

const OPTIONS: acp.PermissionOption[] = [
  { optionId: "allow-once", name: "Allow once", kind: "allow_once" },
  { optionId: "allow-always", name: "Always", kind: "allow_always" },
  { optionId: "deny", name: "Deny", kind: "reject_once" },
];

export class Prompt {
  readonly sessionId: string;
  readonly #runId = randomUUID();
  readonly #link: LastingLink;
  readonly #editor: acp.AgentContext;
  /** Each takes back a question that was answered elsewhere. */
  readonly #questions = new Map<string, AbortController>();
  /** What the editor has of the model's current message. */
  #shown = "";
  #isCancelled = false;
  #accepted: Promise<unknown> | undefined;

  constructor(sessionId: string, link: LastingLink, editor: acp.AgentContext) {
    this.sessionId = sessionId;
    this.#link = link;
    this.#editor = editor;
  }

  async run(params: object): Promise<acp.PromptResponse> {
    const runId = this.#runId;
    this.#accepted = this.#link.request("agent", { ...params, sessionKey: this.sessionId, idempotencyKey: runId });
    try {
      await this.#accepted;
      for (;;) {
        const ended = await this.#link.request<{ status: string; text?: string }>("agent.wait", { runId });
        const { status, text = "" } = ended;
        if (status === "timeout") continue;
        if (this.#isCancelled) return { stopReason: "cancelled" };
        if (status !== "ok") throw new Error(text || "Stopped");
        // A command's reply never streams, and a restart loses part of one that does.
        const shown = this.#shown.trim();
        const rest = text.startsWith(shown) ? text.slice(shown.length) : `\n\n${text}`;
        if (rest.trim()) await this.#update(say(rest));
        return { stopReason: "end_turn" };
      }
    } finally {
      for (const question of this.#questions.values()) question.abort();
    }
  }

  async cancel(): Promise<void> {
    this.#isCancelled = true;
    const stop = (): unknown => this.#link.request("chat.abort", { sessionKey: this.sessionId, runId: this.#runId });
    await this.#accepted?.then(stop).catch(() => {});
  }

  take(event: string, payload: unknown): void {
    const { runId, state, deltaText = "", replace, stream, data = {} } = (payload ?? {}) as RunPayload;
    if (event === "approval.resolved") this.#questions.get((payload as Approval).id)?.abort();
    if (runId !== this.#runId) return;
    if (event === "approval.requested") this.#ask(payload as Approval).catch((error) => warn(describeError(error)));
    else if (event === "agent" && stream === "tool") this.#tool(data);
    else if (event === "agent" && stream === "thinking")
      void this.#update({ sessionUpdate: "agent_thought_chunk", content: { type: "text", text: data.delta ?? "" } });
    else if (event === "chat" && state === "delta") {
      void this.#update(say(replace && this.#shown ? `\n\n${deltaText}` : deltaText));
      this.#shown = (replace ? "" : this.#shown) + deltaText;
    }
  }

  #tool({ phase, name = "", toolCallId = "", args, result, isError }: NonNullable<RunPayload["data"]>): void {
    this.#shown = "";
    if (phase === "start") void this.#update({ sessionUpdate: "tool_call", ...toolCallOf(toolCallId, name, args) });
    if (phase === "result") void this.#update(toolEndOf(toolCallId, result?.content ?? [], isError));
  }

  async #ask(approval: Approval): Promise<void> {
    const { id, callId = id, principal, summary, canAlways, request } = approval;
    const withdrawal = new AbortController();
    this.#questions.set(id, withdrawal);
    const text = [summary, ...commandLines(approval)].join("\n");
    const content = [{ type: "content", content: { type: "text", text } } as const];
    const title = `${principal} asks: ${approval.shown?.command ?? summary}`;
    const asking: acp.RequestPermissionRequest = {
      sessionId: this.sessionId,
      toolCall: { toolCallId: callId, title, content, rawInput: request },
      options: OPTIONS.filter(({ kind }) => canAlways || kind !== "allow_always"),
    };
    const answer = await this.#editor
      .request("session/request_permission", asking, { cancellationSignal: withdrawal.signal })
      .catch(() => undefined);
    if (withdrawal.signal.aborted) return;
    const chosen = answer?.outcome.outcome === "selected" ? answer.outcome.optionId : undefined;
    const decision = asking.options.find(({ optionId }) => optionId === chosen)?.optionId ?? "deny";
    await this.#link.request("approvals.resolve", { id, decision });
  }

  /** An editor that has gone ends the command by itself. */
  #update(update: acp.SessionUpdate): Promise<void> {
    return this.#editor.notify("session/update", { sessionId: this.sessionId, update }).catch(() => {});
  }
}
