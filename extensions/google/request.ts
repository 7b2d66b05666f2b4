import {
  type AssistantMessage,
  type ChatRequest,
  type Content,
  fitToolCalls,
  imagesOf,
  isBlank,
  isOwnMessage,
  NO_CONTENT,
  nearestEffort,
  resultText,
  supportedEfforts,
  textOf,
} from "claw/sdk";
import type { Part } from "./client.ts";
import manifest from "./openclaw.plugin.json" with { type: "json" };
import { toGeminiSchema } from "./schema.ts";
import type { Trace } from "./stream.ts";

interface Turn {
  role: "user" | "model";
  parts: Part[];
}

const FAMILIES = manifest.contributes.providers.flatMap(({ models }) => models);
/** Google's own word for a call that the model did not sign, such as another model's. */
const UNSIGNED = "skip_thought_signature_validator";
/** Within what each 2.5 model takes. -1 leaves it to the model. */
const BUDGETS = { off: 0, minimal: 512, low: 2048, medium: 8192, high: 16_384, xhigh: 24_576, adaptive: -1 };
const LEAST_PRO_BUDGET = 128;

const fitName = (name: string): string => name.replace(/^(?![a-zA-Z_])/, "_");

export function toParts(content: Content): Part[] {
  return content.flatMap((block): Part[] => {
    if (block.type === "text") return isBlank(block.text) ? [] : [{ text: block.text }];
    if (block.mimeType === "image/gif") return [{ text: "(A GIF image, which this model does not take)" }];
    return [{ inlineData: { mimeType: block.mimeType, data: block.data } }];
  });
}

function toModelParts(message: AssistantMessage, request: ChatRequest): Part[] {
  const thought = isOwnMessage(message, request)
    ? message.content.find((block) => block.type === "thinking")
    : undefined;
  const trace: Trace = JSON.parse(thought?.signature ?? "{}");
  const checksSignatures = !/gemini-[12]/.test(request.model.id);
  const text = textOf(message.content);
  const calls = message.content
    .filter((block) => block.type === "toolCall")
    .map(({ name, arguments: args }, index) => ({
      functionCall: { id: trace.calls?.[index]?.id, name: fitName(name), args },
      // Of calls made together, only the first is signed.
      thoughtSignature: trace.calls?.[index]?.signature ?? (index === 0 && checksSignatures ? UNSIGNED : undefined),
    }));
  return [...(text ? [{ text, thoughtSignature: trace.text }] : []), ...calls];
}

/** The results of a turn's calls make one turn, with nothing else in it and in the order of the calls. */
function toContents(request: ChatRequest): Turn[] {
  const history = fitToolCalls(request.messages, /./);
  const results = new Map(history.flatMap((each) => (each.role === "toolResult" ? [[each.toolCallId, each]] : [])));
  const turns: Turn[] = [];
  function add(role: Turn["role"], parts: Part[]): void {
    const last = turns.at(-1);
    if (last?.role === role && !last.parts[0]?.functionResponse) last.parts.push(...parts);
    else if (parts.length > 0) turns.push({ role, parts });
  }

  for (const message of history) {
    if (message.role === "user") {
      const parts = toParts(message.content);
      add("user", parts.length > 0 ? parts : [{ text: NO_CONTENT }]);
    }
    if (message.role !== "assistant") continue;
    const parts = toModelParts(message, request);
    const sent = parts.flatMap(({ functionCall }) => functionCall ?? []);
    const answers = message.content.flatMap((block) => (block.type === "toolCall" && results.get(block.id)) || []);
    const responses = answers.map((result, index) => {
      const response = { [result.isError ? "error" : "output"]: resultText(result) };
      return { functionResponse: { id: sent[index]?.id, name: sent[index]?.name ?? "", response } };
    });
    add("model", parts);
    add("user", responses);
    for (const { content, toolName } of answers) {
      const images = toParts(imagesOf(content));
      if (images.length > 0) add("user", [{ text: `From the tool ${toolName}:` }, ...images]);
    }
  }
  return turns;
}

function thinkingConfigOf({ model, thinking }: ChatRequest): object | undefined {
  if (!model.reasoning) return undefined;
  const includeThoughts = thinking !== "off";
  const levels = supportedEfforts(model, FAMILIES);
  if (levels) return { includeThoughts, thinkingLevel: nearestEffort(thinking, levels)?.toUpperCase() };
  const budget = Math.min(BUDGETS[thinking], Math.floor(model.maxTokens / 2));
  // 2.5 Pro cannot do without.
  return { includeThoughts, thinkingBudget: budget === 0 && model.id.includes("pro") ? LEAST_PRO_BUDGET : budget };
}

export function buildRequest(request: ChatRequest): object {
  const { model, system, tools } = request;
  const functionDeclarations = tools.map(({ name, description, parameters }) => ({
    name,
    description,
    parametersJsonSchema: toGeminiSchema(parameters),
  }));
  return {
    ...(!isBlank(system) && { systemInstruction: { parts: [{ text: system }] } }),
    ...(tools.length > 0 && model.compat.supportsTools !== false && { tools: [{ functionDeclarations }] }),
    generationConfig: { maxOutputTokens: model.maxTokens, thinkingConfig: thinkingConfigOf(request) },
    contents: toContents(request),
  };
}
