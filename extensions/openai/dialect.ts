// Where servers that speak these APIs differ. OpenAI gets its newest spellings and any other server the oldest, which
// nearly all take; the model's `compat` overrides both.
import { type ChatRequest, fitToolSchema, nearestEffort, supportedEfforts, type ToolDefinition } from "claw/sdk";
import type { ReasoningEffort } from "openai/resources/shared";
import manifest from "./openclaw.plugin.json" with { type: "json" };

const FAMILIES = manifest.contributes.providers[0]?.models ?? [];
/** Other servers apply these models' rules too. */
const MISTRAL_MODEL = /[sx]tral/i;
const COMMON_EFFORTS = ["low", "medium", "high"];

export interface Dialect {
  systemRole: "system" | "developer";
  maxTokensField: "max_tokens" | "max_completion_tokens";
  sendsStore: boolean;
  sendsCacheKey: boolean;
  thinkingFormat: unknown;
  toolCallId: RegExp;
  /** It refuses a user's message right after a tool's, as when a run was stopped. */
  answersEachResult: boolean;
}

export function dialectOf({ endpoint, model: { id, compat, reasoning } }: ChatRequest): Dialect {
  const host = /^https?:\/\/([^/:]+)/.exec(endpoint.baseUrl.toLowerCase())?.[1] ?? "";
  const isOpenAi = /(^|\.)api\.openai\.com$/.test(host);
  const isMistral = host === "api.mistral.ai";
  const refusesMaxTokens = isOpenAi || /^(gpt-[5-9]|o\d)/.test(id);
  const maxTokensField = compat.maxTokensField ?? (refusesMaxTokens ? "max_completion_tokens" : "max_tokens");
  return {
    systemRole: reasoning && (compat.supportsDeveloperRole ?? isOpenAi) ? "developer" : "system",
    maxTokensField: maxTokensField === "max_tokens" ? "max_tokens" : "max_completion_tokens",
    // Responses are stored unless the request says otherwise; completions are not.
    sendsStore: Boolean(compat.supportsStore ?? (isOpenAi || endpoint.api === "openai-responses")),
    sendsCacheKey: Boolean(compat.supportsPromptCacheKey ?? isOpenAi),
    thinkingFormat: compat.thinkingFormat ?? (host === "openrouter.ai" ? "openrouter" : "openai"),
    toolCallId: (compat.requiresMistralToolIds ?? isMistral) ? /^[a-zA-Z0-9]{9}$/ : /^[!-~]{1,40}$/,
    answersEachResult: Boolean(compat.requiresAssistantAfterToolResult ?? (isMistral || MISTRAL_MODEL.test(id))),
  };
}

/** Undefined leaves it to the server. */
export function effortOf({ model, thinking }: ChatRequest): ReasoningEffort | undefined {
  if (!model.reasoning || model.compat.supportsReasoningEffort === false) return undefined;
  const chosen = (model.compat.reasoningEffortMap as Record<string, ReasoningEffort> | undefined)?.[thinking];
  if (chosen) return chosen;
  const efforts = supportedEfforts(model, FAMILIES);
  if (!efforts && thinking === "off") return undefined;
  // Several models do not reason at all unless they are given an effort.
  return nearestEffort(thinking === "adaptive" ? "medium" : thinking, efforts ?? COMMON_EFFORTS) as ReasoningEffort;
}

export function functionsOf({ model, tools }: ChatRequest): ToolDefinition[] {
  if (model.compat.supportsTools === false) return [];
  return tools.map(({ name, description, parameters }) => ({
    name,
    description,
    parameters: fitToolSchema(parameters),
  }));
}
