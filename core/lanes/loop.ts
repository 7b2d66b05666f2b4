// The run loop: ask the model, do what it calls for, and ask again until it answers. It goes on from whatever the
// transcript holds, so starting a run and resuming one after a crash are the same thing.
import { randomUUID } from "node:crypto";
import type { ChatReply, ToolCallBlock, ToolResult, Usage } from "../../sdk/protocol/conversation.ts";
import { ClawError } from "../../sdk/protocol/error.ts";
import type { Prefix } from "../context/assembler.ts";
import { TOOL_CALL } from "../context/built-in-tools.ts";
import { failedResult, head, interruptedResult, textBlock, textOf, toolCallsOf } from "../context/content.ts";
import { buildHistory, loadRecent } from "../context/history.ts";
import type { Sessions } from "../context/sessions.ts";
import { countedUsage } from "../context/tokens.ts";
import type { Entry, NewEntry } from "../context/transcripts.ts";
import { type Approvals, isAllowed } from "../policy/approvals.ts";
import type { ScrubStream } from "../policy/scrub.ts";
import type { Agent } from "../state/agents.ts";
import type { Database } from "../state/database.ts";
import { digestOf } from "../state/digest.ts";
import { callContextFor } from "./call-context.ts";
import { shownMessages } from "./hook-events.ts";
import { callModel, ModelCallError } from "./model-call.ts";
import type { ModelChoice } from "./model-choice.ts";
import { openCalls } from "./progress.ts";
import { RepeatWatch } from "./repeats.ts";
import { deliveryTags, openingFilter, visibleText } from "./reply-text.ts";
import type { Run, RunEvent, RunOptions } from "./run.ts";
import type { RunControl } from "./run-control.ts";
import type { RunStore } from "./run-store.ts";
import { runToolCall, type ToolServices } from "./tool-call.ts";
import { visibleTo } from "./visibility.ts";

export interface LoopServices extends ToolServices {
  db: Database;
  runs: RunStore;
  sessions: Sessions;
  approvals: Approvals;
}

/** What is settled when a run starts. */
export interface Plan {
  run: Run;
  sessionId: string;
  agent: Agent;
  choice: ModelChoice;
  prefix: Prefix;
  thinking: NonNullable<RunOptions["thinking"]>;
}

export interface LoopWatcher {
  emit(event: RunEvent): void;
  /** Moves the messages that are to steer this run into its transcript. */
  takeSteering(): Entry[];
}

/** What one attempt's deltas pass through before anybody sees them. */
type Filters = Record<"text" | "thinking", ScrubStream<string>> & { opening(delta: string): string };

/** The result of a tool may fill this share of what is left, within these bounds. */
const RESULT_CHARS = { perToken: 2, min: 2000, max: 64_000 };
const MAX_OVERFLOW_RETRIES = 3;
/** A turn is held in memory whole, now and whenever it is loaded again. */
const MAX_IMAGE_CHARS_A_RUN = 64 * 1024 * 1024;
const MAX_PROGRESS_CHARS = 2000;

const newCallId = (): string => `call_${randomUUID().replaceAll("-", "")}`;

export class Loop {
  readonly usage: Usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  readonly #plan: Plan;
  readonly #services: LoopServices;
  readonly #control: RunControl;
  readonly #emit: (event: RunEvent) => void;
  readonly #takeSteering: () => Entry[];
  readonly #entries: Entry[];
  readonly #imageRoom = { chars: MAX_IMAGE_CHARS_A_RUN };
  /** Tokens for the history, and how many of them the last request left unused. */
  #budget: number;
  #unused: number;
  #streamed = "";

  constructor(plan: Plan, services: LoopServices, control: RunControl, { emit, takeSteering }: LoopWatcher) {
    this.#takeSteering = takeSteering;
    this.#plan = plan;
    this.#services = services;
    this.#control = control;
    this.#emit = emit;
    const { contextWindow, maxTokens } = plan.choice.model;
    this.#budget = contextWindow - maxTokens - plan.prefix.tokens;
    this.#unused = this.#budget;
    const { run } = plan;
    const recent = loadRecent(services.transcripts.backwards(plan.sessionId), this.#budget);
    const shown = recent.filter(({ runId }) => !run.options.withoutHistory || runId === run.id);
    this.#entries = visibleTo(run, shown, services.runs);
  }

  /** This run's entries so far. */
  get entries(): Entry[] {
    return this.#entries.filter(({ runId }) => runId === this.#plan.run.id);
  }

  /** What the model had written of a message that it never finished. */
  get unfinished(): NewEntry | undefined {
    return this.#streamed ? this.#entryFor({ content: [textBlock(this.#streamed)] }) : undefined;
  }

  /** Returns the model's last message without recording it, so that it can commit together with the run's end. */
  async run(): Promise<{ entry: NewEntry; text: string }> {
    const repeats = new RepeatWatch();
    await Promise.all(openCalls(this.entries).map((call) => this.#resume(call)));
    const { tool, args } = this.#plan.run.options.skill ?? {};
    if (tool) return this.#dispatch(tool, args);
    for (;;) {
      const reply = await this.#ask();
      const entry = this.#entryFor(reply);
      const calls = toolCallsOf(reply.content);
      if (calls.length === 0) return { entry, text: this.#replyText(reply) };
      // On disk before any call has an effect, so that a crash can never make one run twice.
      this.#services.db.commit(() => this.#record(entry));
      const results = await this.#callAll(calls);
      const reason = repeats.record(calls, results);
      if (reason) throw new ClawError("RUN_LOOPING", reason);
      this.#entries.push(...this.#takeSteering());
    }
  }

  /** Makes one call in the model's place, unless an earlier attempt did, and answers with its result. */
  async #dispatch(id: string, args: unknown): Promise<{ entry: NewEntry; text: string }> {
    if (this.entries.at(-1)?.message.role !== "toolResult") {
      const call = { type: "toolCall", id: newCallId(), name: TOOL_CALL.name, arguments: { id, args } } as const;
      this.#services.db.commit(() => this.#record({ ...this.#entryFor({ content: [call] }), source: "claw" }));
      await this.#callAll([call]);
    }
    const { message, source } = this.entries.at(-1) as Entry;
    const text = textOf(message.content);
    return { entry: { ...this.#entryFor({ content: [textBlock(text)] }), source }, text };
  }

  #record(entry: NewEntry): Entry {
    const { transcripts, sessions } = this.#services;
    const recorded = transcripts.append(this.#plan.sessionId, this.#plan.run.id, entry);
    if (entry.usage) sessions.addUsage(this.#plan.sessionId, entry.usage);
    this.#entries.push(recorded);
    return recorded;
  }

  #entryFor({ content, usage, stopReason }: Pick<ChatReply, "content"> & Partial<ChatReply>): NewEntry {
    const { route, model } = this.#plan.choice;
    const { api, provider } = route.endpoint;
    const message = { role: "assistant", content, api, provider, model: model.id } as const;
    return { source: `model:${provider}`, message, usage, stopReason };
  }

  #replyText({ content, stopReason }: ChatReply): string {
    const text = textOf(content);
    if (text.trim())
      return visibleText(text) + (stopReason === "length" ? "\n\n[Cut off at the model's output limit.]" : "");
    const why = { refusal: "declined to answer", length: "used up its output limit before it answered" }[
      stopReason as string
    ];
    throw new ClawError(
      "EMPTY_REPLY",
      `The model ${why ?? "gave an empty answer"}`,
      "Try again, or put it another way",
    );
  }

  async #ask(): Promise<ChatReply> {
    const { run, choice, prefix } = this.#plan;
    const takesImages = choice.model.input.includes("image");
    for (let overflows = 0; ; overflows++) {
      const history = buildHistory(this.#entries, run.id, { tokens: this.#budget, takesImages });
      if (history.tokens > this.#budget) {
        const message = `this turn does not fit in its context of ${choice.model.contextWindow} tokens`;
        throw new ModelCallError({ kind: "overflow", message }, choice);
      }
      this.#unused = this.#budget - history.tokens;
      const { hooks } = this.#services;
      const about = { provider: choice.route.endpoint.provider, model: choice.model.id };
      void hooks.observe("llm_input", run, () => ({
        ...about,
        prompt: textOf(this.entries.findLast(({ message }) => message.role === "user")?.message.content ?? []),
        historyMessages: shownMessages(history.messages),
      }));
      try {
        const streamed = await this.#stream(history.messages);
        const reply = this.#accept({ ...streamed, usage: countedUsage(streamed, prefix.tokens + history.tokens) });
        void hooks.observe("llm_output", run, () => ({
          ...about,
          assistantTexts: [textOf(reply.content)],
          usage: reply.usage,
        }));
        return reply;
      } catch (error) {
        if (!(error instanceof ModelCallError) || error.kind !== "overflow" || overflows >= MAX_OVERFLOW_RETRIES)
          throw error;
        // Token counts here are estimates, and a local server's window is often smaller than assumed.
        this.#budget = Math.floor(history.tokens / 2);
      }
    }
  }

  async #stream(messages: Parameters<typeof callModel>[2]["messages"]): Promise<ChatReply> {
    const { choice, prefix, thinking, sessionId } = this.#plan;
    const { host, scrubber } = this.#services;
    const cacheKey = digestOf(sessionId).slice(0, 32);
    const stable = {
      endpoint: choice.route.endpoint,
      model: choice.model,
      system: prefix.system,
      tools: prefix.toolset.listed,
    };
    const freshStreams = (): Filters => ({
      text: scrubber.textStream(),
      thinking: scrubber.textStream(),
      opening: openingFilter(),
    });
    let streams = freshStreams();
    let opening = "";
    const show = (type: "text" | "thinking", scrubbed: string): void => {
      const text = type === "text" ? streams.opening(scrubbed) : scrubbed;
      const isOpening = type === "text" && !this.#streamed;
      if (isOpening) opening += scrubbed;
      if (type === "text") this.#streamed += text;
      if (text) this.#emit({ type, text, replyTo: isOpening ? deliveryTags(opening).replyTo : undefined });
    };
    const reply = await callModel(
      host,
      choice,
      { ...stable, messages, thinking, cacheKey },
      {
        signal: this.#control.signal,
        onAttempt: () => {
          [streams, opening] = [freshStreams(), ""];
          this.#streamed = "";
          this.#emit({ type: "message" });
        },
        onDelta: ({ type, text }) => show(type, streams[type].push(text)),
      },
    );
    for (const type of ["thinking", "text"] as const) show(type, streams[type].end());
    this.#streamed = "";
    return reply;
  }

  /** Counts a reply's usage, and makes its calls' ids unique: some servers number them from zero each time. */
  #accept(reply: ChatReply): ChatReply {
    for (const key of Object.keys(this.usage) as (keyof Usage)[]) this.usage[key] += reply.usage[key];
    const calls = toolCallsOf(reply.content);
    const earlier = calls.length > 0 ? this.#entries.flatMap(({ message }) => toolCallsOf(message.content)) : [];
    const ids = new Set(["", ...earlier.map(({ id }) => id)]);
    for (const call of calls) {
      if (ids.has(call.id)) call.id = newCallId();
      ids.add(call.id);
    }
    return this.#services.scrubber.value(reply);
  }

  /** Waits for all, even after an abort, so that every result that did arrive is kept. */
  async #callAll(calls: ToolCallBlock[]): Promise<ToolResult[]> {
    const settled = await Promise.allSettled(calls.map((call) => this.#call(call, calls.length)));
    return settled.map((outcome) => {
      if (outcome.status === "rejected") throw outcome.reason;
      return outcome.value;
    });
  }

  async #call(call: ToolCallBlock, amongCalls: number): Promise<ToolResult> {
    const { run, agent, prefix, sessionId } = this.#plan;
    const { db, scrubber } = this.#services;
    const { signal, park } = this.#control;
    const named = { name: call.name, toolCallId: call.id };
    // Old turns give way when the context is full, so there is always some room.
    const room = Math.max(this.#unused, this.#budget / 8) / amongCalls;
    const maxResultChars = Math.floor(
      Math.min(Math.max(room * RESULT_CHARS.perToken, RESULT_CHARS.min), RESULT_CHARS.max),
    );
    const context = { ...callContextFor(agent, run), callId: call.id, sessionId, park };
    const onProgress = (line: string): void => {
      // Cut first, as a line may be megabytes long. Holding keeps back a secret that the cut has split.
      const cut = scrubber.textStream({ hold: line.length > MAX_PROGRESS_CHARS });
      const partialResult = { text: cut.push(head(line, MAX_PROGRESS_CHARS)) };
      this.#emit({ type: "tool", event: { ...named, phase: "update", partialResult } });
    };

    this.#emit({ type: "tool", event: { ...named, phase: "start", args: call.arguments } });
    const request = { call, run, prefix, sessionId, context, maxResultChars, signal, onProgress };
    const entry = await runToolCall({ ...request, imageRoom: this.#imageRoom }, this.#services);
    const { content, details, isError = false } = db.commitLazily(() => this.#record(entry)).message as ToolResult;
    this.#emit({ type: "tool", event: { ...named, phase: "result", result: { content, details }, isError } });
    return { content };
  }

  /** A call that was open when the gateway ended runs again only if it stood waiting for the owner, who then allows it. */
  async #resume(call: ToolCallBlock): Promise<void> {
    const { approvals, db } = this.#services;
    const approval = approvals.unusedBy(this.#plan.run.id).find(({ callId }) => callId === call.id);
    if (approval && isAllowed(await this.#control.park(approvals.answerTo(approval.id, this.#control.signal)))) {
      await this.#call(call, 1);
      return;
    }
    const message = approval ? failedResult(call, "The owner did not allow this call.") : interruptedResult(call);
    db.commitLazily(() => this.#record({ source: "claw", message }));
  }
}
