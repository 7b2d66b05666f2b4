// Answers the core's calls with the extension's code.
import type { Claw, Extension, ExtensionFactory, Hook, Provider } from "../extension.ts";
import type { ToolResult } from "../protocol/conversation.ts";
import { ClawError } from "../protocol/error.ts";
import type { GuestMethods } from "../protocol/methods.ts";
import type { Handlers } from "../protocol/peer.ts";
import { channelHandlers } from "./channels.ts";
import { createCall, createClaw, createToolCall } from "./claw.ts";
import { withStacksLogged } from "./console.ts";
import { contextEngineHandlers } from "./context-engine.ts";
import { logged, pick } from "./dispatch.ts";
import { entranceHandlers } from "./entrances.ts";
import { foundToolHandlers } from "./found-tools.ts";
import { taskHandlers } from "./models.ts";
import { outsideAgentHandlers } from "./outside-agents.ts";

/** What an extension's script passes to `__clawLoad`. */
export type Load = (publish: (exported: unknown) => void) => Promise<void>;

function isToolResult(value: unknown): value is ToolResult {
  const { content, isError: _isError, details: _details, ...rest } = Object(value);
  const isBlock = (block: { type?: unknown } | null): boolean => block?.type === "text" || block?.type === "image";
  return Array.isArray(content) && content.every(isBlock) && Object.keys(rest).length === 0;
}

function toToolResult(value: unknown): ToolResult {
  if (typeof value === "string") return { content: [{ type: "text", text: value }] };
  if (typeof value === "object" && isToolResult(value)) return value;
  return { content: [{ type: "text", text: JSON.stringify(value, null, 2) ?? "Done" }], details: value };
}

export function createHandlers(loading: Promise<Load>, connect: Claw["connect"]): Handlers<GuestMethods> {
  let extension: Extension = {};
  const provider = (api: string): Provider => pick(extension.providers, api, "provider");
  return withStacksLogged<Handlers<GuestMethods>>({
    activate: (activation) =>
      logged(async () => {
        let factory: unknown;
        await (await loading)((exported) => {
          factory = exported;
        });
        if (typeof factory !== "function") {
          const remedy = "Write `export default defineExtension((claw) => ({ tools: { … } }))`";
          throw new ClawError("NOT_AN_EXTENSION", "its default export is not a function", remedy);
        }
        extension = (await (factory as ExtensionFactory)(createClaw(activation, connect))) ?? {};
        return { tools: Object.keys(extension.tools ?? {}), providers: Object.keys(extension.providers ?? {}) };
      }),
    tool: (invocation, answering) =>
      logged(async () => {
        const tool = pick(extension.tools, invocation.name, "tool");
        return toToolResult(await tool.call(extension.tools, invocation.args, createToolCall(invocation, answering)));
      }),
    chat: (request, answering) => logged(() => provider(request.endpoint.api).chat(request, answering)),
    listModels: (endpoint, { signal }) => logged(() => provider(endpoint.api).listModels(endpoint, { signal })),
    transcribe: (request, { signal }) =>
      logged(async () => {
        const answer = await provider(request.endpoint.api).transcribe?.(request, { signal });
        return answer ?? { failure: { kind: "invalid", message: "This provider cannot transcribe" } };
      }),
    hook: ({ handle, event, payload, context }, { signal }) =>
      logged(async () => {
        const hook = pick(extension.hooks as Record<string, Hook>, event, "hook");
        const result = await hook.call(extension.hooks, payload as never, createCall(handle, context, signal));
        return typeof result === "object" && result !== null ? result : {};
      }),
    ...channelHandlers((id) => pick(extension.channels, id, "channel")),
    ...taskHandlers(provider),
    ...entranceHandlers(() => extension),
    ...outsideAgentHandlers(() => extension),
    ...foundToolHandlers(() => extension, toToolResult),
    ...contextEngineHandlers(() => extension.contextEngine),
    runEnded: ({ run, note }) =>
      logged(async () => {
        await extension.onRunEnd?.(run, note);
        return null;
      }),
    alarm: ({ name, payload }) =>
      logged(async () => {
        await extension.onAlarm?.(name, payload);
        return null;
      }),
  });
}
