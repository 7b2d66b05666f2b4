// Calls into a running gateway, each by the path that the gateway's own work takes.
import { randomUUID } from "node:crypto";
import { textBlock, textOf } from "../../core/context/content.ts";
import { canonicalSessionKey } from "../../core/context/sessions/key.ts";
import { receive } from "../../core/gateway/inbound.ts";
import type { Services } from "../../core/gateway/services.ts";
import { callContextFor } from "../../core/lanes/call-context.ts";
import { chooseModel } from "../../core/lanes/models/choice.ts";
import { OWNER, type Run } from "../../core/lanes/run.ts";
import { runToolCall } from "../../core/lanes/tools/tool-call.ts";
import { planRun } from "../../core/lanes/turn/planner.ts";
import type { ChatDelta, Message, ToolResult } from "../protocol/conversation.ts";
import { ClawError } from "../protocol/error.ts";
import type { HookEvent } from "../protocol/hook-events.ts";
import type { HookResult } from "../protocol/hooks.ts";
import type { Manifest } from "../protocol/manifest.ts";
import type { ChatOptions, ChatOutcome, ToolOutcome } from "./types.ts";

/** What a tool gets while the model's context is nearly empty. */
const MAX_RESULT_CHARS = 64_000;

const sessionKeyOf = ({ home }: Services, name: string): string =>
  canonicalSessionKey(home.config.current().config, name);

/** Does the work as a run of the owner's that ends in silence, so that what it starts has a parent. */
function duringRun<T>(services: Services, work: (run: Run & { sessionId: string }) => Promise<T>): Promise<T> {
  const sessionKey = sessionKeyOf(services, "direct-calls");
  const sessionId = services.sessions.touch(sessionKey);
  return new Promise((resolve, reject) => {
    const inbound = { ...OWNER, id: randomUUID(), sessionKey, lane: "command" as const, content: [], options: {} };
    services.runner.answer(inbound, async (run) => {
      await work({ ...run, sessionId }).then(resolve, reject);
      return "";
    });
  });
}

export function callTool(
  services: Services,
  name: string,
  args: Record<string, unknown>,
  { signal, onProgress }: { signal: AbortSignal; onProgress(text: string): void },
): Promise<ToolOutcome> {
  return duringRun(services, async (run) => {
    const { sessionId } = run;
    const { agent, prefix } = await planRun({ ...run, lane: "main", options: {} }, services);
    const call = { type: "toolCall", id: `call_${randomUUID()}`, name, arguments: args } as const;
    const context = { ...callContextFor(agent, run), callId: call.id };
    const room = { maxResultChars: MAX_RESULT_CHARS, imageRoom: { chars: Number.POSITIVE_INFINITY } };
    const request = { call, run, prefix, sessionId, context, signal, onProgress, ...room };
    const { content, isError = false, details } = (await runToolCall(request, services)).message as ToolResult;
    return services.scrubber.value({ text: textOf(content), content, isError, details });
  });
}

export function fireHook(services: Services, id: string, event: HookEvent, payload: object): Promise<HookResult> {
  return duringRun(services, async (run) => {
    const listener = services.hooks.listenersOf(event).find(({ extension }) => extension.id === id);
    if (!listener) {
      const remedy = "List it in the manifest's contributes.hooks, and hold the permission that it needs";
      throw new ClawError("NOT_IMPLEMENTED", `"${id}" does not hear ${event}`, remedy);
    }
    const [type, action] = event.split(/:(.*)/);
    const announcement = action && { type, action, sessionKey: run.sessionKey, timestamp: Date.now(), context: {} };
    return services.hooks.ask(listener, run, { ...announcement, ...payload });
  });
}

export async function chat(
  { host }: Services,
  { id, contributes }: Manifest,
  said: string | Message[],
  { model: named, system = "", tools = [] }: ChatOptions,
): Promise<ChatOutcome> {
  const provider = contributes?.providers?.[0];
  if (!provider) throw new ClawError("NOT_IMPLEMENTED", `"${id}" has no provider`, "List one in contributes.providers");
  const { route, model } = chooseModel(host.catalogue(), named ?? `${provider.id}/${provider.defaultModel ?? ""}`);
  const messages: Message[] = typeof said === "string" ? [{ role: "user", content: [textBlock(said)] }] : said;
  const request = { endpoint: route.endpoint, model, system, messages, tools, cacheKey: "test" };
  const deltas: string[] = [];
  const onItem = ({ type, text }: ChatDelta): unknown => type === "text" && deltas.push(text);
  const answer = await host.call(route.extension.id, "chat", { ...request, thinking: "off" }, { onItem });
  if ("failure" in answer) return { text: "", deltas, failure: answer.failure };
  return { text: textOf(answer.content), deltas, reply: answer };
}

export async function say(
  services: Services,
  text: string,
  { session = "main", model, signal }: { session?: string; model?: string; signal: AbortSignal },
): Promise<string> {
  const message = { id: randomUUID(), from: OWNER, sessionKey: sessionKeyOf(services, session), text, images: [] };
  const { run } = receive({ ...message, options: { model }, whyNotApprove: () => undefined }, services);
  const outcome = (await services.runner.wait(run.id, signal))?.outcome;
  if (outcome?.status === "ok") return outcome.text;
  throw new ClawError("RUN_FAILED", outcome?.text ?? "The gateway stopped before the turn ended");
}
