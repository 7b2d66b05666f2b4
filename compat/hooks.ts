// `on`, `registerHook`, and what a memory plugin adds to the prompt.
import { isDeepStrictEqual } from "node:util";
import { describeError, type HookCall, type HookContribution, type HookEvent, type HookResult } from "claw/sdk";
import { HOOK_EVENTS, isHookEvent } from "../sdk/protocol/hook-events.ts";
import { type Foreign, host, lacks, trouble } from "./host.ts";
import { asJson, cut } from "./names.ts";
import { contextOf, writeSessionFile } from "./session.ts";

interface Listener {
  event: HookEvent;
  priority: number;
  timeoutMs?: number | undefined;
  hear(payload: Foreign, context: Foreign): Foreign;
}

/** Events that come at the same moment as one of claw's, and are answered in the same way. */
const SYNONYMS: Record<string, HookEvent> = {
  before_agent_start: "before_prompt_build",
  agent_turn_prepare: "before_prompt_build",
  "gateway:pre-restart": "gateway:shutdown",
};
/** What OpenClaw's events have, and claw's do not. */
const ABSENT_FIELDS: Partial<Record<HookEvent, string[]>> = {
  llm_input: ["systemPrompt", "imagesCount"],
  llm_output: ["lastAssistant"],
  message_received: ["metadata"],
  message_sending: ["metadata"],
  before_reset: ["sessionFile"],
  before_compaction: ["sessionFile"],
  after_compaction: ["sessionFile"],
};
const ADDITIONS = ["prependContext", "prependSystemContext", "appendSystemContext"] as const;
const listeners: Listener[] = [];

function listen(name: string, options: Foreign, hear: Listener["hear"]): void {
  const event = isHookEvent(name) ? name : Object.hasOwn(SYNONYMS, name) && SYNONYMS[name];
  if (!event) {
    lacks(`the hook ${name}`);
    return;
  }
  const priority = Math.max(-1e6, Math.min(1e6, Math.round(Number(options?.priority)) || 0));
  listeners.push({ event, priority, timeoutMs: Math.round(Number(options?.timeoutMs)) || undefined, hear });
  listeners.sort((a, b) => b.priority - a.priority);
}

/** These are the start of a sub-agent's session and the end of its run. */
function onSubagent(name: string, handler: Listener["hear"], options: Foreign): void {
  listen(name === "subagent_ended" ? "agent_end" : "session_start", options, async ({ success, error }, context) => {
    const { sessionKey: childSessionKey, runId, agentId } = context;
    if (!childSessionKey.includes(":subagent:")) return;
    const spawned = { childSessionKey, agentId, runId, mode: "run", threadRequested: false };
    const ending = {
      reason: success ? "subagent-complete" : "subagent-error",
      outcome: success ? "ok" : "error",
      error,
    };
    const ended = { targetSessionKey: childSessionKey, targetKind: "subagent", runId, endedAt: Date.now(), ...ending };
    await handler(name === "subagent_ended" ? ended : spawned, { runId, childSessionKey });
  });
}

export function on(name: string, handler: Listener["hear"], options?: Foreign): void {
  if (name === "subagent_spawned" || name === "subagent_ended") {
    onSubagent(name, handler, options);
    return;
  }
  const tools: string[] | undefined = options?.matcher;
  listen(name, options, (payload, context) =>
    Array.isArray(tools) && !tools.includes(payload.toolName) ? undefined : handler(payload, context),
  );
}

/** Some plugins register a lifecycle hook here, which then gets what `on` would give it. */
export function registerHook(events: string | string[], handler: Listener["hear"], options?: Foreign): void {
  for (const name of [events].flat()) {
    listen(name, options, async (payload, context) => {
      if (name.includes("_")) return handler(payload, context);
      const filesBefore = JSON.stringify(payload.context.bootstrapFiles);
      const inner = { ...context, ...payload.context, workspaceDir: context.workspaceDir, cfg: host.config };
      const event = { ...payload, context: inner, timestamp: new Date(payload.timestamp), messages: [] };
      await handler(event, context);
      const { bootstrapFiles } = event.context;
      return { messages: event.messages, ...(JSON.stringify(bootstrapFiles) !== filesBefore && { bootstrapFiles }) };
    });
  }
}

export function registerPromptSection(build: (facts: Foreign) => string[] | undefined): void {
  listen("before_prompt_build", {}, () => {
    const tools = host.recorded?.tools ?? [];
    return { appendSystemContext: build({ availableTools: new Set(tools.map(({ name }) => name)) })?.join("\n") };
  });
}

export function describeHooks(): { hooks: HookContribution[]; abilities: string[] } {
  const hooks = [...Map.groupBy(listeners, ({ event }) => event)].map(([event, all]): HookContribution => {
    const timeoutMs = Math.max(event === "agent_end" ? 30_000 : 15_000, ...all.map((each) => each.timeoutMs ?? 0));
    return { event, priority: all[0]?.priority ?? 0, timeoutMs: Math.min(timeoutMs, 120_000) };
  });
  const abilities = hooks.flatMap(({ event }) => [
    HOOK_EVENTS[event] ?? [],
    // Nearly all of these search for what the message is about.
    event === "before_prompt_build" ? "conversation" : [],
    event === "message_sending" || event.startsWith("command") ? "send" : [],
  ]);
  return { hooks, abilities: abilities.flat() };
}

function addText(merged: HookResult, key: (typeof ADDITIONS)[number], text: unknown): void {
  if (typeof text === "string" && text) merged[key] = cut([merged[key], text].filter(Boolean).join("\n\n"), 100_000);
}

/** Only what differs goes back, since a guard that makes a change it may not blocks the call. */
function merge(merged: HookResult, event: HookEvent, result: Foreign, payload: Foreign): void {
  if (event === "before_prompt_build") {
    for (const key of ADDITIONS) addText(merged, key, result[key]);
    addText(merged, "prependContext", result.appendContext);
    addText(merged, "appendSystemContext", result.systemPrompt);
    if (result.systemPrompt)
      trouble("replaces the system prompt in a hook, and claw adds its text to the prompt instead");
    if (result.modelOverride || result.providerOverride) lacks("a hook's choice of model");
  } else if (event === "before_tool_call") {
    if (result.requireApproval) lacks("a hook's `requireApproval`");
    const reason =
      result.blockReason ?? (result.requireApproval && "It wants an approval, which a hook cannot ask for");
    if (result.block || result.requireApproval) Object.assign(merged, { block: true, blockReason: cut(reason, 2000) });
    const params = asJson({ ...payload.params, ...result.params });
    if (!isDeepStrictEqual(params, payload.params)) merged.params = params;
  } else if (event === "message_sending") {
    if (result.cancel) merged.cancel = true;
    if (typeof result.content === "string" && result.content !== payload.content) merged.content = result.content;
  } else if (!event.includes("_")) {
    if (result.messages.length > 0) merged.messages = [...(merged.messages ?? []), ...result.messages.map(String)];
    if (result.bootstrapFiles) merged.bootstrapFiles = result.bootstrapFiles;
  }
}

/** The file is written only for a hook that reads it, and a field that claw never sends is named when it is read. */
function withFieldsOfOpenClaw(event: HookEvent, heard: Foreign): Foreign {
  const missing = (name: string) => () => lacks(`\`${name}\` in the event ${event}`);
  const getters: Record<string, () => unknown> = Object.fromEntries(
    (ABSENT_FIELDS[event] ?? []).map((name) => [name, missing(name)]),
  );
  if (getters.sessionFile && heard.messages)
    getters.sessionFile = () => writeSessionFile(heard.sessionId, heard.messages);
  for (const [name, get] of Object.entries(getters)) Object.defineProperty(heard, name, { get, configurable: true });
  return heard;
}

export async function fireHook(event: HookEvent, payload: Foreign, call: HookCall): Promise<HookResult> {
  const { toolName, toolCallId, port } = payload;
  const context: Foreign = { ...contextOf(call), toolName, toolCallId, port, config: host.config };
  context.trigger = context.sessionKey.includes(":cron:") ? "cron" : "user";
  const { runId, sessionId } = context;
  const heard = withFieldsOfOpenClaw(event, { runId, sessionId, ...structuredClone(payload) });
  const merged: HookResult = {};
  for (const { hear } of listeners.filter((each) => each.event === event)) {
    try {
      const result = await hear(heard, context);
      if (result) merge(merged, event, result, payload);
    } catch (error) {
      trouble(`has a ${event} hook that failed: ${describeError(error)}`);
      // A guard fails closed. After any other, the next one runs.
      if (event === "before_tool_call" || event === "message_sending") throw error;
    }
    if (merged.block || merged.cancel) break;
  }
  return merged;
}
